// Package claim holds a session's one claim for as long as an exclusive call runs.
package claim

import (
	"context"
	"errors"
	"time"
)

const (
	// TTL is how long the claim of a process that died blocks its session.
	TTL     = 15 * time.Second
	renewal = TTL / 5
	// patience is how long a rival waits for the claim.
	patience = 10 * time.Second
)

var (
	// ErrBusy says that another call has held the claim for too long.
	ErrBusy = errors.New("the session is busy")
	// ErrLost is the cause of a holder's context when its claim may have gone to another.
	ErrLost = errors.New("the session's claim could not be renewed")
)

// Lease is one owner's way to one session's claim in the store.
type Lease struct {
	// Take takes or renews the claim for [TTL]. It returns within Timeout.
	Take    func() (bool, error)
	Timeout time.Duration
	Release func()
	// Lost is called if the claim cannot be kept.
	Lost func()
}

// Hold takes the claim and renews it until release is called. The context that it
// returns ends if the claim is lost.
func (l Lease) Hold(ctx context.Context) (_ context.Context, release func(), _ error) {
	if err := l.await(ctx); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	released, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		if !l.renew(released) {
			l.Lost()
			cancel(ErrLost)
		}
	}()
	return ctx, func() {
		close(released)
		<-stopped
		cancel(nil)
		l.Release()
	}, nil
}

func (l Lease) await(ctx context.Context) error {
	giveUp := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		taken, err := l.Take()
		if taken || err != nil {
			return err
		}
		if time.Now().After(giveUp) {
			return ErrBusy
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ErrBusy
		}
	}
}

// renew keeps the claim until released is closed, and reports whether it could.
// It outlasts the call's context, because a cancelled handler may still be running.
func (l Lease) renew(released <-chan struct{}) bool {
	ticker := time.NewTicker(renewal)
	defer ticker.Stop()
	for renewed := time.Now(); ; {
		select {
		case <-released:
			return true
		case <-ticker.C:
		}
		attempt := time.Now()
		if attempt.Sub(renewed) >= TTL-l.Timeout {
			return false // it could lapse, and a rival run, before the store answers
		}
		held, err := l.Take()
		if held {
			renewed = attempt
		} else if err == nil {
			return false
		}
	}
}
