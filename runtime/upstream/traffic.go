package upstream

import "sync"

// traffic knows which calls are a reason to keep a link whose listings fail. A
// server that takes one request at a time may be busy with a call that was running
// when it fell silent. Later calls say nothing, or retries would keep a hung server for ever.
type traffic struct {
	mu sync.Mutex
	// Calls are numbered from 1, and last is the latest.
	last    uint64
	running map[uint64]struct{}
	// firstLate is the first call to begin after a listing failed, or 0 if the server has answered since.
	firstLate uint64
}

// begin counts a call until end.
func (t *traffic) begin() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running == nil {
		t.running = map[uint64]struct{}{}
	}
	t.last++
	call := t.last
	t.running[call] = struct{}{}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, call)
	}
}

// answered notes that the server has replied to something.
func (t *traffic) answered() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.firstLate = 0
}

// listingFailed reports whether a call is running that the server may be busy with.
func (t *traffic) listingFailed() (busy bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.firstLate == 0 {
		t.firstLate = t.last + 1
	}
	for call := range t.running {
		if call < t.firstLate {
			return true
		}
	}
	return false
}
