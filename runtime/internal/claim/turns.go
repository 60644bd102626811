package claim

import (
	"context"
	"sync"
)

// Turns lets the goroutines of one process take turns at a key. Unlike a claim, a
// turn is not stored, and protects nothing: it only keeps rivals from wasting work.
type Turns[Key comparable] struct {
	mu     sync.Mutex
	queues map[Key]*queue
}

type queue struct {
	// held has a value while someone's turn lasts.
	held    chan struct{}
	members int
}

// Await waits for a turn, or for ctx to end.
func (t *Turns[Key]) Await(ctx context.Context, key Key) (end func(), _ error) {
	q := t.join(key)
	select {
	case q.held <- struct{}{}:
		return func() {
			<-q.held
			t.leave(key, q)
		}, nil
	case <-ctx.Done():
		t.leave(key, q)
		return nil, context.Cause(ctx)
	}
}

func (t *Turns[Key]) join(key Key) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[Key]*queue{}
	}
	if t.queues[key] == nil {
		t.queues[key] = &queue{held: make(chan struct{}, 1)}
	}
	t.queues[key].members++
	return t.queues[key]
}

func (t *Turns[Key]) leave(key Key, q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q.members--
	if q.members == 0 {
		delete(t.queues, key)
	}
}
