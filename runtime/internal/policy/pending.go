package policy

import (
	"encoding/json"
	"slices"
	"sync"
)

// Pending holds the changes that a running handler has made, until its call
// commits. It is safe for concurrent use.
type Pending struct {
	mu sync.Mutex
	// changes are in the order made. One that was stored ahead of the commit has no Kind.
	changes []Change
	fault   error
	closed  bool
}

// Add takes a change and returns its place. After Close it takes none, and reports false.
func (p *Pending) Add(change Change) (place int, taken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return 0, false
	}
	p.changes = append(p.changes, change)
	return len(p.changes) - 1, true
}

// Stored takes a change off the list, since it is in the store already.
func (p *Pending) Stored(place int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changes[place] = Change{}
}

// Fault notes that the handler has misused its session, which fails its call.
func (p *Pending) Fault(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault == nil {
		p.fault = err
	}
}

// Close returns the changes that are yet to be stored, and the handler's first fault.
func (p *Pending) Close() ([]Change, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	unstored := slices.DeleteFunc(slices.Clone(p.changes), func(change Change) bool { return change.Kind == "" })
	return unstored, p.fault
}

// Value returns a session value as the changes leave it, or nil.
func (p *Pending) Value(began *State, name string) json.RawMessage {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, change := range slices.Backward(p.changes) {
		switch {
		case change.Kind == Reset:
			return nil
		case change.Kind == SetValue && change.Names[0] == name:
			return change.Value
		}
	}
	return began.Session.Values[name]
}
