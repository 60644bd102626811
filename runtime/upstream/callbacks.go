package upstream

import (
	"sync"
)

// callbacks holds a function from each server that serves a controller.
type callbacks[F any] struct {
	mu  sync.Mutex
	set map[*F]struct{}
}

func (c *callbacks[F]) add(f F) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.set == nil {
		c.set = map[*F]struct{}{}
	}
	c.set[&f] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.set, &f)
	}
}

// all returns a copy, so that the functions run without the lock.
func (c *callbacks[F]) all() (functions []F) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.set {
		functions = append(functions, *f)
	}
	return functions
}
