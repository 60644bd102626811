package faulttest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nitrogen/nitrogen/runtime"
)

var errLink = errors.New("the link to the store failed")

// fault is what is wrong with one replica's way to the store.
type fault uint16

const (
	readsRefused fault = 1 << iota
	writesRefused
	// answersLost has a write land and report failure. writesLate has it report failure and land later.
	answersLost
	writesLate
	// writesSlow holds each write for a moment, in which another can overtake it.
	writesSlow
	// paused stops each operation on its way, as a stopped process would.
	paused
	// mute loses the events that the replica publishes, and deaf those sent to it.
	mute
	deaf
	faultKinds = iota
	// someWritesRefused and someAnswersLost strike every third write, and so the middle of a call that makes several.
	someWritesRefused fault = 1 << iota
	someAnswersLost
)

// link is one replica's way to the shared store.
type link struct {
	runtime.Store

	mu      sync.Mutex
	faults  fault
	resumed chan struct{}
	late    []func()
	writes  int
	deliver func([]byte)
}

// set replaces the faults. Whatever those that end have held back then happens.
func (l *link) set(faults fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ended, begun := l.faults&^faults, faults&^l.faults
	l.faults = faults
	if begun&paused != 0 {
		l.resumed = make(chan struct{})
	}
	if ended&paused != 0 {
		close(l.resumed)
	}
	if ended&deaf != 0 {
		go l.deliver(nil)
	}
	if ended&writesLate != 0 {
		for _, land := range l.late {
			go land()
		}
		l.late = nil
	}
}

func (l *link) has(faults fault) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.faults&faults != 0
}

// countFaults notes what stands in the way of a write that the replica is about to make.
func (l *link) countFaults(tally map[string]int, what string) {
	switch {
	case l.has(readsRefused | paused):
	case l.has(writesRefused):
		tally[what+", writes refused"]++
	case l.has(answersLost):
		tally[what+", answers lost"]++
	}
}

// cross waits out a pause. It ignores the operation's deadline, as a stopped process does.
func (l *link) cross() {
	l.mu.Lock()
	resumed := l.resumed
	l.mu.Unlock()
	if resumed != nil {
		<-resumed
	}
}

func (l *link) Load(ctx context.Context, r runtime.Read) (runtime.Loaded, error) {
	l.cross()
	writes := r.Spend != nil
	if l.has(readsRefused) || writes && l.has(writesRefused) {
		return runtime.Loaded{}, errLink
	}
	loaded, err := l.Store.Load(ctx, r)
	if writes && l.has(answersLost) {
		return runtime.Loaded{}, errLink
	}
	return loaded, err
}

func (l *link) Swap(ctx context.Context, u runtime.Update) (runtime.Records, bool, error) {
	l.cross()
	if l.has(writesSlow) {
		<-time.After(10 * time.Millisecond)
	}
	isStruck := l.countWrite()%3 == 0
	if l.has(writesRefused) || isStruck && l.has(someWritesRefused) || l.delays(ctx, u) {
		return runtime.Records{}, false, errLink
	}
	current, swapped, err := l.Store.Swap(ctx, u)
	if l.has(answersLost) || isStruck && l.has(someAnswersLost) {
		return runtime.Records{}, false, errLink
	}
	return current, swapped, err
}

func (l *link) countWrite() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes++
	return l.writes
}

func (l *link) delays(ctx context.Context, u runtime.Update) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.faults&writesLate == 0 {
		return false
	}
	l.late = append(l.late, func() { _, _, _ = l.Store.Swap(ctx, u) }) // nobody waits for the answer
	return true
}

func (l *link) Claim(ctx context.Context, key runtime.Key, owner string, ttl time.Duration) (bool, error) {
	l.cross()
	if l.has(writesRefused) {
		return false, errLink
	}
	return l.Store.Claim(ctx, key, owner, ttl)
}

func (l *link) Release(ctx context.Context, key runtime.Key, owner string) error {
	l.cross()
	if l.has(writesRefused) {
		return errLink
	}
	return l.Store.Release(ctx, key, owner)
}

func (l *link) Publish(ctx context.Context, event []byte) error {
	l.cross()
	if l.has(mute) {
		return nil
	}
	return l.Store.Publish(ctx, event)
}

func (l *link) Watch(ctx context.Context, deliver func([]byte)) (func(), error) {
	l.mu.Lock()
	l.deliver = deliver
	l.mu.Unlock()
	return l.Store.Watch(ctx, func(event []byte) {
		if !l.has(deaf) {
			deliver(event)
		}
	})
}
