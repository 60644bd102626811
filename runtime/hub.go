package runtime

import (
	"context"
	"encoding/json"
	"sync"
)

// event tells the streams of a session, on every server, that its list changed.
type event struct {
	Key Key `json:"key"`
	// Told is the client that got the notification with its reply.
	Told string `json:"told,omitempty"`
	// SessionID is the ID of the session's record.
	SessionID string `json:"id,omitempty"`
	Ended     bool   `json:"ended,omitempty"`
}

func (e *event) encode() []byte {
	if e == nil {
		return nil
	}
	data, _ := json.Marshal(e) // strings and booleans always encode
	return data
}

// hub passes the store's events to this server's open streams.
type hub struct {
	// watchMu is apart from mu because the store may deliver during Watch or stop.
	watchMu      sync.Mutex
	stopWatching func()
	closed       chan struct{}

	mu    sync.RWMutex
	byKey map[Key]map[*stream]struct{}
}

// watch subscribes to the store's events unless the hub already has.
func (h *hub) watch(ctx context.Context, store Store) (err error) {
	ctx, cancel := storeContext(ctx)
	defer cancel()
	h.watchMu.Lock()
	defer h.watchMu.Unlock()
	if h.stopWatching == nil {
		h.stopWatching, err = store.Watch(ctx, h.deliver)
	}
	return err
}

func (h *hub) close() {
	h.watchMu.Lock()
	defer h.watchMu.Unlock()
	select {
	case <-h.closed:
		return
	default:
	}
	if h.stopWatching != nil {
		h.stopWatching()
	}
	h.stopWatching = func() {} // a stream that opens now must not watch again
	close(h.closed)
}

func (h *hub) add(st *stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range st.keys() {
		if h.byKey[key] == nil {
			put(&h.byKey, key, map[*stream]struct{}{})
		}
		h.byKey[key][st] = struct{}{}
	}
}

func (h *hub) remove(st *stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range st.keys() {
		if delete(h.byKey[key], st); len(h.byKey[key]) == 0 {
			delete(h.byKey, key)
		}
	}
}

// deliver never blocks, so a stream that nobody reads holds up no one else.
func (h *hub) deliver(data []byte) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if len(h.byKey) == 0 {
		return
	}
	e := new(event)
	if json.Unmarshal(data, e) != nil {
		// Events were lost, or this one cannot be read: any list may be stale.
		for _, streams := range h.byKey {
			for st := range streams {
				st.markStale()
			}
		}
		return
	}
	for st := range h.byKey[e.Key] {
		select {
		case st.events <- e:
		default:
			st.markStale()
		}
	}
}
