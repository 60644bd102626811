package policy

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Commit is changes that a call wants stored, with what decides whether its
// grants still count.
type Commit struct {
	Changes []Change
	// Affected are the tools on which the changes could bear.
	Affected []*Tool
	// Tool is the tool that was called, and Began the state in which the rule allowed it.
	Tool  *Tool
	Began *State
	// Roles are those of the caller's credentials.
	Roles []string
	// Everyone holds the tools that are now revoked for the whole server.
	Everyone Set[Name]
	// RevokedItself says that another write of the same call has revoked Tool.
	RevokedItself bool
	// ClaimLost says that the call is exclusive, and a rival may have run meanwhile.
	ClaimLost bool
	// Dropped, if set, is why the call is already known to grant nothing.
	Dropped string
	// Begin is set if the session's name outlives it. Should the session have
	// ended, the removals then go to a new one that Begin makes.
	Begin func(*State) *State

	// shrunk says that grants have been taken out of Changes for want of room.
	shrunk bool
}

// Applied is what a [Commit] makes of a state.
type Applied struct {
	Next *State
	// Changes are those that were applied.
	Changes []Change
	// Dropped says why grants were left out, or is "".
	Dropped string
}

// Moved reports whether a workflow's move is among the changes that were applied.
func (a Applied) Moved() bool { return slices.ContainsFunc(a.Changes, isMove) }

// Apply applies the changes to what the store holds now. It leaves out the grants
// if the call has been overtaken, and all but the workflow's move if its values do not fit.
func (c *Commit) Apply(current *State) Applied {
	if dropped := cmp.Or(c.Dropped, c.overtaken(current)); dropped != "" {
		return c.apply(current, Removals(c.Changes), dropped)
	}
	if c.shrunk {
		return c.apply(current, c.Changes, "the session store is full")
	}
	whole := c.apply(current, c.Changes, "")
	if whole.Next.valuesFit() {
		return whole
	}
	return c.apply(current, essentials(c.Changes), ErrValuesTooLarge.Error())
}

func (c *Commit) apply(current *State, changes []Change, dropped string) Applied {
	if !current.Exists() && c.Begin != nil && len(changes) > 0 {
		current = c.Begin(current)
	}
	return Applied{Next: current.Advance(changes, c.Affected), Changes: changes, Dropped: dropped}
}

// overtaken says what has happened since the call began that forbids its grants, or returns "".
func (c *Commit) overtaken(current *State) string {
	now, began, workflow := &current.Session, &c.Began.Session, c.Tool.Workflow
	switch {
	case now.ID != began.ID:
		return "the session ended or expired while it was running"
	case now.ResetAt > began.Revision:
		return "the session was reset while it was running"
	case now.HiddenAt[c.Tool.Name] > began.Revision, current.Revoked(c.Tool) && !c.RevokedItself, c.Everyone.Covers(c.Tool):
		return "the tool was withdrawn while it was running"
	case c.lostRole(current):
		return "the role that it needs expired while it was running"
	case c.ClaimLost:
		return "it lost the session's claim while it was running"
	case c.Tool.Exclusive && current.stateOf(workflow) != c.Began.stateOf(workflow):
		return "its workflow moved while it was running" // by a call that had lost the claim, and did not know
	}
	return ""
}

func (c *Commit) lostRole(current *State) bool {
	return hasRoles(c.Tool.Roles, c.Roles, c.Began.Session.Roles) && !hasRoles(c.Tool.Roles, c.Roles, current.Session.Roles)
}

// essentials returns the changes that are stored even when there is no room: the
// removals, and a workflow's move, so that a step which has run is not offered again.
// The note of its success and the gate go with the move, as nitrogen check takes them to.
func essentials(changes []Change) []Change {
	if !slices.ContainsFunc(changes, isMove) {
		return Removals(changes)
	}
	return slices.DeleteFunc(slices.Clone(changes), needsRoom)
}

func isMove(change Change) bool { return change.Kind == Transition }

func needsRoom(change Change) bool {
	return change.Grants() && change.Kind != Transition && change.Kind != NoteSuccess && change.Kind != OpenGate
}

// Restricts reports whether a store that is full should still take the commit.
func (c *Commit) Restricts() bool {
	return c.Began.Exists() && !slices.ContainsFunc(c.Changes, needsRoom)
}

// Shrink leaves only the essentials, for a store that is full. It reports whether that is worth another attempt.
func (c *Commit) Shrink() bool {
	left := Removals(c.Retryable())
	if slices.ContainsFunc(c.Changes, isMove) {
		left = essentials(c.Changes)
	}
	if !c.Began.Exists() || c.Restricts() || len(left) == 0 {
		return false
	}
	c.Changes, c.shrunk = left, true
	return true
}

// Retryable returns the changes for a commit whose grants the store did not take. A
// tool like login, which switches itself off as it opens others, stays on: the
// session would otherwise be left with no way in. A destructive tool never does.
func (c *Commit) Retryable() []Change {
	opens := slices.ContainsFunc(c.Changes, func(change Change) bool {
		return change.Kind == Enable || change.Kind == GrantRoles || change.Kind == OpenGate
	})
	if !opens || c.Tool.Destructive == wiring.Yes {
		return c.Changes
	}
	var changes []Change
	for _, change := range c.Changes {
		if change.Kind == Disable {
			change.Tools = slices.DeleteFunc(slices.Clone(change.Tools), func(name Name) bool { return name == c.Tool.Name })
		}
		if change.Kind != Disable || len(change.Tools) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

// QueuedRemovals are removals that the store did not confirm. They hold
// all the same, and are stored as soon as they can be.
type QueuedRemovals struct {
	ID       string    `json:"id"`
	Removals []Removal `json:"removals"`
	// Begins says that the session's name outlives it. Should the session have ended,
	// the removals go to a new one, as those of a [Commit] do.
	Begins bool `json:"begins,omitempty"`
}

// Removal is a [Change] that grants nothing.
type Removal struct {
	Kind  ChangeKind `json:"kind"`
	Tools []Name     `json:"tools,omitempty"`
	Until Instant    `json:"until,omitempty"`
}

// ApplyQueued returns the state with the removals in it.
func (c *Catalog) ApplyQueued(s *State, queued QueuedRemovals) *State {
	var changes []Change
	for _, removal := range queued.Removals {
		change := Change{Kind: removal.Kind, Tools: removal.Tools}
		switch {
		case change.Kind == RevokeForCaller:
			s = s.Clone()
			change.apply(s)
		case change.Kind == Disable:
			change = c.switching(Disable, change.Tools)
			change.Until = removal.Until
			changes = append(changes, change)
		case !change.Grants():
			changes = append(changes, change)
		}
	}
	if !s.Exists() && queued.Begins && len(changes) > 0 {
		s = c.Begin(s, queued.ID)
	}
	return s.Advance(changes, c.all)
}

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
