package policy

import "cmp"

// Commit is changes that a call wants stored, with what decides whether its
// grants still count.
type Commit struct {
	Changes []Change
	// Affected are the tools on which the changes could bear.
	Affected []*Tool
	// Tool is the tool that was called, and Began the state in which the rule allowed it.
	Tool  *Tool
	Began *State
	// RevokedItself says that another write of the same call has revoked Tool.
	RevokedItself bool
	// Dropped, if set, is why an earlier write found that the call can grant nothing.
	Dropped string
	// Begin is set if the session's name outlives it. Should the session have
	// ended, the removals then go to a new one that Begin makes.
	Begin func(*State) *State
}

// Applied is what a [Commit] makes of a state.
type Applied struct {
	Next *State
	// Changes are those that were applied.
	Changes []Change
	// Dropped says why the grants were left out, or is "".
	Dropped string
}

// Apply applies the changes to what the store holds now. It leaves out the grants
// if the call has been overtaken, or if its values do not fit.
func (c *Commit) Apply(current *State) Applied {
	dropped := cmp.Or(c.Dropped, c.overtaken(current))
	if dropped == "" {
		next := c.advance(current, c.Changes)
		if next.valuesFit() {
			return Applied{Next: next, Changes: c.Changes}
		}
		dropped = ErrValuesTooLarge.Error()
	}
	removals := Removals(c.Changes)
	return Applied{Next: c.advance(current, removals), Changes: removals, Dropped: dropped}
}

// overtaken says what has happened since the call began that forbids its grants, or returns "".
func (c *Commit) overtaken(current *State) string {
	now, began := &current.Session, &c.Began.Session
	switch {
	case now.ID != began.ID:
		return "the session ended or expired while it was running"
	case now.ResetAt > began.Revision:
		return "the session was reset while it was running"
	case now.HiddenAt[c.Tool.Name] > began.Revision, current.Revoked(c.Tool) && !c.RevokedItself:
		return "the tool was withdrawn while it was running"
	}
	return ""
}

func (c *Commit) advance(current *State, changes []Change) *State {
	if !current.Exists() && c.Begin != nil && len(changes) > 0 {
		current = c.Begin(current)
	}
	return current.Advance(changes, c.Affected)
}
