package policy

import "slices"

// Debt is removals that the store did not confirm. They hold all the same, and are
// stored as soon as they can be. Replicas of different releases read each other's
// debts, so a member's name and meaning must not change.
type Debt struct {
	ID       string    `json:"id"`
	Removals []Removal `json:"removals"`
	// SessionID is that of the session's record, or "" for whichever there is.
	SessionID string `json:"session,omitempty"`
	// Revision is the session's when the call began. It keeps a debt that is paid
	// twice from taking away what was granted in between.
	Revision uint64 `json:"revision"`
}

// Removal is a [Change] that grants nothing.
type Removal struct {
	Kind  ChangeKind `json:"kind"`
	Tools []Name     `json:"tools,omitempty"`
}

// Pay returns the state with the debt's removals in it. That is s itself if none is left to make.
func (c *Catalog) Pay(s *State, debt Debt) *State {
	var changes []Change
	session := &s.Session
	isItsSession := s.Exists() && (debt.SessionID == "" || debt.SessionID == session.ID)
	for _, removal := range debt.Removals {
		change := Change{Kind: removal.Kind, Tools: removal.Tools}
		switch {
		case change.Kind == RevokeForCaller:
			s = s.Clone()
			change.apply(s)
		case change.Grants() || !isItsSession:
		case change.Revokes():
			changes = append(changes, change)
		case session.ResetAt > debt.Revision:
		case change.Kind == Reset:
			changes = append(changes, change)
		default:
			left := slices.DeleteFunc(slices.Clone(change.Tools), func(name Name) bool { return c.cameBack(s, name, debt.Revision) })
			changes = append(changes, c.switching(Disable, left))
		}
	}
	return s.Advance(changes, c.all)
}

// cameBack reports whether a tool has gone since a revision, and is offered again.
func (c *Catalog) cameBack(s *State, name Name, since uint64) bool {
	t := c.byName[name]
	return t != nil && s.Session.HiddenAt[name] > since && len(t.From) == 0 && s.offers(t)
}
