package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Facts are all that the visibility rule may look at.
type Facts struct {
	State *State
	// Everyone holds the tools that are revoked for the whole server.
	Everyone Set[Name]
	// Roles and Scopes are those of the caller's credentials.
	Roles, Scopes []string
	// Answers may be nil if no tool has a condition.
	Answers Answers
}

// Answers gives the answers of when= methods.
type Answers interface{ Holds(*Condition) bool }

// At returns the facts with another state, and the same answers.
func (f Facts) At(state *State) Facts {
	f.State = state
	return f
}

// Barrier is the visibility rule. It returns what keeps a tool from being visible,
// or "" if nothing does. Listing, calling and notifying all use it.
func (f Facts) Barrier(t *Tool) reasons.Reason {
	switch {
	case t == nil:
		return reasons.NoSuchTool
	case f.State.Revoked(t) || f.Everyone.Covers(t):
		return reasons.Revoked
	case !f.State.SwitchedOn(t):
		return reasons.SwitchedOff
	case !f.State.InStateFor(t):
		return reasons.WrongState
	case !f.State.PastGateFor(t):
		return reasons.Gate
	case !f.hasRoles(t, f.State.Session.Roles):
		return reasons.RoleMissing
	case !f.hasScopes(t):
		return reasons.ScopeMissing
	case t.Condition != nil && !f.Answers.Holds(t.Condition): // late, since it alone costs anything
		return reasons.ConditionNotMet
	case f.State.Unmet(t) != "": // last, so that it means that nothing else would have stopped the call
		return reasons.Assertion
	}
	return ""
}

// Visible reports whether the tool can be called.
func (f Facts) Visible(t *Tool) bool { return f.Barrier(t) == "" }

// hasRoles reports whether each of the tool's lists has a role that is in the
// credentials or was granted.
func (f Facts) hasRoles(t *Tool, granted Set[string]) bool {
	for _, choices := range t.Roles {
		held := slices.ContainsFunc(choices, func(role string) bool { return slices.Contains(f.Roles, role) || granted.Has(role) })
		if !held {
			return false
		}
	}
	return true
}

func (f Facts) hasScopes(t *Tool) bool {
	for _, scope := range t.Scopes {
		if !slices.Contains(f.Scopes, scope) {
			return false
		}
	}
	return true
}

// Revoked reports whether the tool is revoked for the session or for its caller.
func (s *State) Revoked(t *Tool) bool { return s.RevokedForSession(t) || s.RevokedForCaller(t) }

// RevokedForSession reports whether the session's own record revokes the tool.
func (s *State) RevokedForSession(t *Tool) bool {
	return s.Session.Locked && !s.Session.Kept.Covers(t) || s.Session.Revoked.Covers(t)
}

// RevokedForCaller reports whether the caller's record revokes the tool.
func (s *State) RevokedForCaller(t *Tool) bool { return s.Caller.Revoked.Covers(t) }

// SwitchedOn reports whether the tool's switch is on.
func (s *State) SwitchedOn(t *Tool) bool {
	name := s.switchOf(t)
	return !s.Session.Off.Has(name) && (!t.Hidden || s.Session.On.Has(name))
}

// switchOf returns the name under which a tool's switch was last moved. A
// transient tool may have been away when its group's was.
func (s *State) switchOf(t *Tool) Name {
	if t.transient {
		for _, name := range slices.Backward(s.Session.Moved) {
			if name == t.Name || slices.Contains(t.Groups, name) {
				return name
			}
		}
	}
	return t.Name
}

// InStateFor reports whether the tool's workflow is in one of its from= states.
func (s *State) InStateFor(t *Tool) bool {
	return len(t.From) == 0 || slices.Contains(t.From, s.stateOf(t.Workflow))
}

// PastGateFor holds for a gate while it is shut, and for other tools once it is open.
func (s *State) PastGateFor(t *Tool) bool { return !t.gated || s.Session.GateOpen != t.Gate }

// offers is the part of the rule that a call can take away without a reset or a revocation.
func (s *State) offers(t *Tool) bool { return s.SwitchedOn(t) && s.InStateFor(t) && s.PastGateFor(t) }

func (s *State) stateOf(w wiring.Workflow) wiring.State {
	return cmp.Or(s.Session.States[w.Name], w.Start)
}

func workflowOf(state wiring.State) string {
	name, _, _ := strings.Cut(string(state), ":")
	return name
}

// InState reports whether a session's workflow is in the given state.
func (c *Catalog) InState(s *State, state wiring.State) bool {
	return s.stateOf(c.workflows[workflowOf(state)]) == state
}

// States returns the state of each of a session's workflows, by the workflow's name.
func (c *Catalog) States(s *State) (states []wiring.State) {
	for _, name := range slices.Sorted(maps.Keys(c.workflows)) {
		states = append(states, s.stateOf(c.workflows[name]))
	}
	return states
}
