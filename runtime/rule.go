package runtime

import (
	"cmp"
	"slices"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// facts are all that the visibility rule may look at.
type facts struct {
	*state
	// who is nil for a guest.
	who *Caller
	// everyone holds the tools that are revoked for the whole server.
	everyone nameSet
	// holds gives the answer of a when= method.
	holds func(*condition) bool
}

// barrier is what keeps a tool from being visible. It is for the audit log and
// for hints; a refusal never gives it away.
type barrier string

const (
	barrierNone      barrier = ""
	barrierUnknown   barrier = "no such tool"
	barrierRevoked   barrier = "revoked"
	barrierOff       barrier = "switched off"
	barrierState     barrier = "wrong workflow state"
	barrierGate      barrier = "gate"
	barrierRole      barrier = "role missing"
	barrierScope     barrier = "scope missing"
	barrierCondition barrier = "condition not met"
)

// barrier is the visibility rule. Listing, calling and notifying all use it.
// Conditions come last, since they alone cost anything.
func (f facts) barrier(t *tool) barrier {
	switch {
	case t == nil:
		return barrierUnknown
	case f.revoked(t) || f.everyone.covers(t):
		return barrierRevoked
	case !f.switchedOn(t):
		return barrierOff
	case !f.inStateFor(t):
		return barrierState
	case !f.pastGateFor(t):
		return barrierGate
	case !anyOfEach(t.Roles, func(role string) bool { return f.who.hasRole(role) || f.session.Roles[role] }):
		return barrierRole
	case !all(t.Scopes, f.who.hasScope):
		return barrierScope
	case t.when != nil && !f.holds(t.when):
		return barrierCondition
	}
	return barrierNone
}

func (f facts) visible(t *tool) bool { return f.barrier(t) == barrierNone }

func (s *state) switchedOn(t *tool) bool {
	if on, moved := s.session.switches[s.switchOf(t)]; moved {
		return on
	}
	return !t.Hidden
}

// switchOf returns the name under which a tool's switch was last moved. A
// transient tool may have been away when its group's was.
func (s *state) switchOf(t *tool) ToolName {
	if t.transient {
		for _, name := range slices.Backward(s.session.Moved) {
			if name == t.Name || slices.Contains(t.Groups, name) {
				return name
			}
		}
	}
	return t.Name
}

func (s *state) stateOf(w wiring.Workflow) State { return cmp.Or(s.session.States[w.Name], w.Start) }

func (s *state) inStateFor(t *tool) bool {
	return len(t.From) == 0 || slices.Contains(t.From, s.stateOf(t.Workflow))
}

// pastGateFor holds for a gate while it is shut, and for other tools once it is open.
func (s *state) pastGateFor(t *tool) bool { return !t.gated || s.session.GateOpen != t.Gate }

// offers is the part of the rule that a call can take away without a reset.
func (s *state) offers(t *tool) bool { return s.switchedOn(t) && s.inStateFor(t) && s.pastGateFor(t) }

func (s *state) revoked(t *tool) bool { return s.session.revokes(t) || s.caller.Revoked.covers(t) }

func (s *sessionRecord) revokes(t *tool) bool {
	return s.Locked && !s.Kept.covers(t) || s.Revoked.covers(t)
}

func all[T any](items []T, holds func(T) bool) bool {
	for _, item := range items {
		if !holds(item) {
			return false
		}
	}
	return true
}

func anyOfEach(lists [][]string, holds func(string) bool) bool {
	return all(lists, func(list []string) bool { return slices.ContainsFunc(list, holds) })
}
