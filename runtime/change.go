package runtime

import (
	"encoding/json"
	"maps"
	"slices"
)

// change is one step of what a call does to its session. It is pure, so it can
// be applied again when another request got to the store first.
type change struct {
	kind  changeKind
	tools []ToolName
	// transient are those of tools whose switches have an order.
	transient []ToolName
	// names are the roles, or the one session value or state, that the change is about.
	names []string
	// value is the session value; nil deletes it.
	value json.RawMessage
}

// changeKind is also the Reason of the change's audit event.
type changeKind string

const (
	changeEnable        changeKind = "enable"
	changeRoles         changeKind = "grant roles"
	changeValue         changeKind = "value"
	changeState         changeKind = "transition"
	changeGate          changeKind = "open gate"
	changeRestore       changeKind = "restore"
	changeRestoreCaller changeKind = "restore for all sessions"

	changeDisable      changeKind = "disable"
	changeReset        changeKind = "reset"
	changeRevoke       changeKind = "revoke"
	changeRevokeCaller changeKind = "revoke for all sessions"
	changeLockdown     changeKind = "lockdown"
)

// grants reports whether the change needs a call that succeeded in time.
// Every other change is a removal, and is kept whatever happens.
func (c change) grants() bool {
	return c.kind != changeDisable && c.kind != changeReset && !c.revokes()
}

func (c change) revokes() bool {
	return c.kind == changeRevoke || c.kind == changeRevokeCaller || c.kind == changeLockdown
}

func (c change) apply(s *state) {
	session := &s.session
	switch c.kind {
	case changeEnable, changeDisable:
		session.move(c.tools, c.kind == changeEnable)
		session.Moved = append(slices.DeleteFunc(session.Moved, func(name ToolName) bool { return slices.Contains(c.transient, name) }), c.transient...)
	case changeRoles:
		session.Roles.add(c.names)
	case changeValue:
		if c.value == nil {
			delete(session.Values, c.names[0])
		} else {
			put(&session.Values, c.names[0], c.value)
		}
	case changeState:
		to := State(c.names[0])
		put(&session.States, workflowOf(to), to)
	case changeGate:
		session.GateOpen = true
	case changeReset:
		*session = sessionRecord{
			Format: session.Format, ID: session.ID, Revision: session.Revision, ResetAt: session.Revision,
			Revoked: session.Revoked, Locked: session.Locked, Kept: session.Kept, Client: session.Client,
		}
	case changeRevoke:
		session.Revoked.add(c.tools)
	case changeRevokeCaller:
		s.caller.Revoked.add(c.tools)
	case changeRestoreCaller:
		maps.DeleteFunc(s.caller.Revoked, c.lifts)
	case changeRestore:
		maps.DeleteFunc(session.Revoked, c.lifts)
		if session.Locked = session.Locked && !c.lifts(AllTools, true); session.Locked {
			session.Kept.add(c.tools)
		} else {
			session.Kept = nil
		}
	case changeLockdown:
		if session.Locked {
			maps.DeleteFunc(session.Kept, func(name ToolName, _ bool) bool { return !slices.Contains(c.tools, name) })
		} else {
			session.Locked = true
			session.Kept.add(c.tools)
		}
	}
}

func (c change) lifts(name ToolName, _ bool) bool {
	return slices.Contains(c.tools, name) || slices.Contains(c.tools, AllTools)
}

func removals(changes []change) []change {
	return slices.DeleteFunc(slices.Clone(changes), change.grants)
}

// advance returns the state that follows s when the changes are applied in order.
func (s *state) advance(changes []change, tools []*tool) *state {
	if len(changes) == 0 {
		return s
	}
	next := s.clone()
	next.session.Revision++
	for _, c := range changes {
		c.apply(next)
	}
	if !s.exists() {
		next.session = s.session // only the caller's record is left to change
		return next
	}
	if next.session.ResetAt == next.session.Revision {
		return next // the reset alone makes every running call late
	}
	for _, t := range tools {
		if s.offers(t) && !next.offers(t) {
			put(&next.session.HiddenAt, t.Name, next.session.Revision)
		}
	}
	return next
}

// overtaken says why a call of t that last saw the state seen may grant nothing
// now that the store holds s. It returns "" if the call is still in time.
func (s *state) overtaken(seen *state, t *tool) string {
	switch {
	case s.session.ID != seen.session.ID:
		return "the session ended or expired"
	case s.session.ResetAt > seen.session.Revision:
		return "the session was reset"
	case s.session.HiddenAt[t.Name] > seen.session.Revision, s.revoked(t) && !seen.revoked(t):
		return "the tool was withdrawn"
	}
	return ""
}
