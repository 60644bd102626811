package runtime

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

const (
	// claimTTL is how long the claim of a process that died blocks its session.
	claimTTL     = 15 * time.Second
	claimRenewal = claimTTL / 5
	// claimWait is how long a rival waits for the claim.
	claimWait = 10 * time.Second
)

var (
	errBusy      = errors.New("the session is busy")
	errClaimLost = errors.New("the session's claim could not be renewed")
)

// claim takes the session's one claim and renews it until release is called.
// The context that it returns ends if the claim is lost.
func (s *Server) claim(ctx context.Context, key Key) (_ context.Context, release func(), _ error) {
	owner := rand.Text()
	giveUp := time.Now().Add(claimWait)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		taken, err := s.tryClaim(ctx, key, owner)
		if err != nil {
			return nil, nil, err
		}
		if taken {
			break
		}
		if time.Now().After(giveUp) {
			return nil, nil, errBusy
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, nil, errBusy
		}
	}

	ctx, cancel := context.WithCancelCause(ctx)
	released, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		if !s.renew(ctx, key, owner, released) {
			s.log.Error("cancelling an exclusive call", "error", errClaimLost)
			cancel(errClaimLost)
		}
	}()
	return ctx, func() {
		close(released)
		<-stopped
		cancel(nil)
		ctx, cancel := storeContext(ctx)
		defer cancel()
		if err := s.store.Release(ctx, key, owner); err != nil {
			s.log.Error("claim not released; it will expire", "error", err)
		}
	}, nil
}

// renew keeps a claim until released is closed, and reports whether it could.
// It outlasts ctx, because a cancelled handler may still be running.
func (s *Server) renew(ctx context.Context, key Key, owner string, released <-chan struct{}) bool {
	ticker := time.NewTicker(claimRenewal)
	defer ticker.Stop()
	for renewed := time.Now(); ; {
		select {
		case <-released:
			return true
		case <-ticker.C:
		}
		attempt := time.Now()
		if attempt.Sub(renewed) >= claimTTL-storeTimeout {
			return false // it could lapse, and a rival run, before the store answers
		}
		if held, err := s.tryClaim(ctx, key, owner); held {
			renewed = attempt
		} else if err == nil {
			return false
		}
	}
}

func (s *Server) tryClaim(ctx context.Context, key Key, owner string) (bool, error) {
	ctx, cancel := storeContext(ctx)
	defer cancel()
	return s.store.Claim(ctx, key, owner, claimTTL)
}
