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
	// name and value belong to a session value; a nil value deletes it.
	name  string
	value json.RawMessage
}

type changeKind string

const (
	changeEnable   changeKind = "enable"
	changeValue    changeKind = "value"
	changeDisable  changeKind = "disable"
	changeReset    changeKind = "reset"
	changeRevoke   changeKind = "revoke"
	changeLockdown changeKind = "lockdown"
)

// grants reports whether the change needs a call that succeeded in time.
// Every other change is a removal, and is kept whatever happens.
func (c change) grants() bool {
	return c.kind == changeEnable || c.kind == changeValue
}

func (c change) apply(s *state) {
	session := &s.session
	switch c.kind {
	case changeEnable, changeDisable:
		for _, name := range c.tools {
			put(&session.Switches, name, c.kind == changeEnable)
		}
	case changeValue:
		if c.value == nil {
			delete(session.Values, c.name)
		} else {
			put(&session.Values, c.name, c.value)
		}
	case changeReset:
		*session = sessionRecord{
			Format: session.Format, ID: session.ID, Revision: session.Revision, ResetAt: session.Revision,
			Revoked: session.Revoked, Locked: session.Locked, Kept: session.Kept,
		}
	case changeRevoke:
		session.Revoked.add(c.tools)
	case changeLockdown:
		if session.Locked {
			maps.DeleteFunc(session.Kept, func(name ToolName, _ bool) bool { return !slices.Contains(c.tools, name) })
		} else {
			session.Locked = true
			session.Kept.add(c.tools)
		}
	}
}

func removals(changes []change) []change {
	return slices.DeleteFunc(slices.Clone(changes), change.grants)
}

// advance returns the state that follows s when the changes are applied in order.
func (s *state) advance(changes []change, tools []*tool) *state {
	next := s.clone()
	if len(changes) == 0 {
		return next
	}
	next.session.Revision++
	for _, c := range changes {
		c.apply(next)
	}
	if next.session.ResetAt == next.session.Revision {
		return next // the reset alone makes every running call late
	}
	for _, t := range tools {
		if s.switchedOn(t) && !next.switchedOn(t) {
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
