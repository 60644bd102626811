package runtime

import (
	"context"
	"errors"
	"hash/crc32"
	"sync"
	"time"
)

const (
	// storeTimeout bounds one operation on the store.
	storeTimeout = 3 * time.Second
	// contentionTimeout bounds an update that keeps losing to others.
	contentionTimeout = 10 * time.Second
)

func (s *Server) load(ctx context.Context, r Read) (Loaded, error) {
	ctx, cancel := s.bounded(ctx)
	defer cancel()
	return s.store.Load(ctx, r)
}

// begin creates the session unless it exists.
func (s *Server) begin(ctx context.Context, key Key, known *state) (*state, error) {
	return s.update(ctx, key, known, func(current *state) (*state, events, error) {
		if current.exists() {
			return current, nil, nil
		}
		next := current.clone()
		next.session = newSessionRecord()
		return next, nil, nil
	})
}

// end deletes a session without decoding it, so that it works on a corrupt one,
// and tells the streams of every client but told. It reports whether there was one.
func (s *Server) end(ctx context.Context, key Key, told string) (bool, error) {
	found, err := s.load(ctx, Read{Keys: []Key{key}})
	if err != nil {
		return false, err
	}
	ended := events{{Key: key, Changed: allLists, Told: told, Ended: true}}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	for old := found.Records[0]; old.Session != nil; {
		var swapped bool
		old, swapped, err = s.store.Swap(ctx, Update{Key: key, Old: old, New: Records{Caller: old.Caller}, Event: ended.encode()})
		if swapped || err != nil {
			return swapped, err
		}
	}
	return false, nil
}

// update stores the state that edit makes of the current one, atomically, and
// publishes edit's events with it. It starts from known and runs edit again
// whenever the store holds something newer. An edit that returns its argument
// only publishes. The update is not cancelled with ctx.
func (s *Server) update(ctx context.Context, key Key, known *state, edit func(current *state) (*state, events, error)) (*state, error) {
	start := time.Now()
	for attempt, current := 0, known; ; attempt++ {
		next, e, err := edit(current)
		if err != nil {
			return nil, err
		}
		if next == current {
			return next, s.publish(ctx, e...)
		}
		stored, swapped, err := s.swap(ctx, key, current, next, e)
		if swapped {
			s.states.keep(key, next)
		}
		if swapped || err != nil {
			return next, err
		}
		if attempt == 0 {
			// Retrying in turn keeps n rival requests at about 3n writes, not n².
			unlock := s.contended.lock(key)
			defer unlock()
		}
		if time.Since(start) > contentionTimeout {
			return nil, errors.New("too many concurrent changes to one session")
		}
		if current, err = decodeState(stored); err != nil {
			return nil, err
		}
	}
}

func (s *Server) swap(ctx context.Context, key Key, current, next *state, e events) (Records, bool, error) {
	if err := next.encode(); err != nil {
		return Records{}, false, err
	}
	ctx, cancel := s.bounded(ctx)
	defer cancel()
	return s.store.Swap(ctx, Update{
		Key: key, Old: current.stored, New: next.stored,
		TTL: s.ttl, Disposable: next.session.Revision == 0, Event: e.encode(),
	})
}

func (s *Server) publish(ctx context.Context, all ...event) error {
	if len(all) == 0 {
		return nil
	}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	return s.store.Publish(ctx, events(all).encode())
}

// storeContext bounds a store operation and shields it from a client that leaves.
func storeContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
}

// bounded is storeContext for the operations of every request. It saves the timer
// where the store never waits.
func (s *Server) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, local := s.store.(*memoryStore); local {
		return ctx, func() {}
	}
	return storeContext(ctx)
}

// keyLocks is a fixed set of locks that keys share.
type keyLocks [256]sync.Mutex

func (l *keyLocks) lock(key Key) (unlock func()) {
	mu := &l[crc32.ChecksumIEEE([]byte(key.Caller+key.Session))%uint32(len(l))]
	mu.Lock()
	return mu.Unlock
}
