package notify

import (
	"context"
	"time"
)

// Bell returns a channel that has a value after any event with one of the keys, and after
// events may have been lost. It is for whoever waits on a record, and must then read it again.
func (h *Hub) Bell(keys ...Key) (_ <-chan struct{}, stop func()) {
	bell := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range keys {
		if h.bells[key] == nil {
			h.bells[key] = map[chan struct{}]struct{}{}
		}
		h.bells[key][bell] = struct{}{}
	}
	return bell, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, key := range keys {
			delete(h.bells[key], bell)
			if len(h.bells[key]) == 0 {
				delete(h.bells, key)
			}
		}
	}
}

func (h *Hub) ring(key Key) {
	for bell := range h.bells[key] {
		select {
		case bell <- struct{}{}:
		default:
		}
	}
}

// Until calls done at once, after each event with the key, and at each interval in case one
// is lost. It returns when done says true, the wait is over or ctx has ended.
func (h *Hub) Until(ctx context.Context, key Key, wait, interval time.Duration, done func() bool) {
	bell, stop := h.Bell(key)
	defer stop()
	over, ticker := time.NewTimer(wait), time.NewTicker(interval)
	defer over.Stop()
	defer ticker.Stop()
	for !done() {
		select {
		case <-bell:
		case <-ticker.C:
		case <-over.C:
			done()
			return
		case <-ctx.Done():
			return
		}
	}
}
