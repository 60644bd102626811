package runtime

import (
	"context"
	"encoding/json"
	"sync"
)

// event is news for the streams, on every server, of a session, of a caller or
// of everyone.
type event struct {
	Key Key `json:"key"`
	// Changed are those of their lists that have changed.
	Changed lists `json:"changed,omitempty"`
	// Told is the client that got the notification with its reply.
	Told string `json:"told,omitempty"`
	// SessionID is the ID of the session's record.
	SessionID string `json:"id,omitempty"`
	Ended     bool   `json:"ended,omitempty"`
	// Flipped are tools whose revocation came or went. Only each stream can tell
	// if that changes its list. Those of the session Except hear of it another way.
	Flipped []ToolName `json:"flipped,omitempty"`
	Except  Key        `json:"except,omitzero"`
	// Updated is the digest of the URI of a resource that has changed.
	Updated string `json:"updated,omitempty"`
	// Reread says that the client's profile has changed.
	Reread bool `json:"reread,omitempty"`
	// Answer is for the call that waits at Mailbox, not for streams.
	Mailbox string `json:"mailbox,omitempty"`
	Answer  string `json:"answer,omitempty"`

	// was and now are set in the event, for this server alone, of a new catalog.
	was, now *catalog
}

// events are published together.
type events []event

func (all events) encode() []byte {
	if len(all) == 0 {
		return nil
	}
	data, _ := json.Marshal(all) // strings and booleans always encode
	return data
}

// hub passes the store's events to this server's open streams.
type hub struct {
	// watching is a lock, apart from mu because the store may deliver during
	// Watch or stop. It is a channel so that waiting for it can time out.
	watching     chan struct{}
	stopWatching func()
	closed       chan struct{}

	mu        sync.RWMutex
	byKey     map[Key]map[*stream]struct{}
	mailboxes map[string]chan string
}

func newHub() *hub { return &hub{watching: make(chan struct{}, 1), closed: make(chan struct{})} }

// watch subscribes to the store's events unless the hub already has.
func (h *hub) watch(ctx context.Context, store Store) (err error) {
	ctx, cancel := storeContext(ctx)
	defer cancel()
	select {
	case h.watching <- struct{}{}:
		defer func() { <-h.watching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if h.stopWatching == nil {
		h.stopWatching, err = store.Watch(ctx, h.deliver)
	}
	return err
}

func (h *hub) close() {
	h.watching <- struct{}{}
	defer func() { <-h.watching }()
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
	for _, key := range st.keys {
		if h.byKey[key] == nil {
			put(&h.byKey, key, map[*stream]struct{}{})
		}
		h.byKey[key][st] = struct{}{}
	}
}

func (h *hub) remove(st *stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range st.keys {
		if delete(h.byKey[key], st); len(h.byKey[key]) == 0 {
			delete(h.byKey, key)
		}
	}
	if len(h.byKey) == 0 {
		h.byKey = nil // a map keeps the room of its largest size
	}
}

// deliver never blocks, so a stream that nobody reads holds up no one else.
func (h *hub) deliver(data []byte) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if len(h.byKey)+len(h.mailboxes) == 0 {
		return
	}
	var all events
	if json.Unmarshal(data, &all) != nil {
		// Events were lost, or these cannot be read: any list may be stale.
		for st := range h.byKey[everyoneKey] {
			st.markStale()
		}
		return
	}
	for i := range all {
		h.offer(&all[i])
	}
}

// deliverHere is deliver for an event that does not go through the store.
func (h *hub) deliverHere(e *event) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	h.offer(e)
}

func (h *hub) offer(e *event) {
	select {
	case h.mailboxes[e.Mailbox] <- e.Answer:
	default:
	}
	for st := range h.byKey[e.Key] {
		st.offer(e)
	}
}

// await opens a mailbox for one answer.
func (h *hub) await(mailbox string) (_ <-chan string, stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	arrived := make(chan string, 1)
	put(&h.mailboxes, mailbox, arrived)
	return arrived, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.mailboxes, mailbox)
	}
}
