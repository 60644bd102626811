package memory

import (
	"maps"
	"slices"
	"time"
)

// Rates counts calls against limits. The zero value is empty.
type Rates[Key comparable] struct {
	logs map[Key][]countedCall
	// swept is when logs was last cleared of idle entries, and left how many stayed.
	swept time.Time
	left  int
}

type countedCall struct {
	id      string
	expires time.Time
}

// Limit allows Calls in any span of Window.
type Limit struct {
	Calls  int
	Window time.Duration
}

// HasRoomFor reports whether a call under key can be counted with at most capacity keys in use.
func (r *Rates[Key]) HasRoomFor(key Key, capacity int, now time.Time) bool {
	if r.logs[key] != nil {
		return true
	}
	full := len(r.logs) >= capacity
	if len(r.logs) > 2*r.left || full && now.Sub(r.swept) >= time.Second {
		maps.DeleteFunc(r.logs, func(_ Key, log []countedCall) bool { return !now.Before(log[len(log)-1].expires) })
		r.swept, r.left = now, len(r.logs)
	}
	return len(r.logs) < capacity
}

// Spend counts the call with an id, or returns the time until one fits.
func (r *Rates[Key]) Spend(key Key, id string, limit Limit, now time.Time) time.Duration {
	log := r.logs[key]
	for len(log) > 0 && !now.Before(log[0].expires) {
		log = log[1:]
	}
	if len(log) >= limit.Calls {
		return log[len(log)-limit.Calls].expires.Sub(now)
	}
	if r.logs == nil {
		r.logs = map[Key][]countedCall{}
	}
	r.logs[key] = append(log, countedCall{id, now.Add(limit.Window)})
	return 0
}

// Refund forgets a call that was counted.
func (r *Rates[Key]) Refund(key Key, id string) {
	log := slices.DeleteFunc(r.logs[key], func(c countedCall) bool { return c.id == id })
	if len(log) == 0 {
		delete(r.logs, key)
		return
	}
	r.logs[key] = log
}

// Clear forgets all the calls under a key.
func (r *Rates[Key]) Clear(key Key) { delete(r.logs, key) }
