package runtime

import "slices"

// facts are all that the visibility rule may look at.
type facts struct {
	*state
}

// visible is the visibility rule. Listing, calling and notifying all use it.
func (f facts) visible(t *tool) bool {
	return !f.revoked(t) && f.offered(t)
}

// offered is the rule apart from revocations.
func (f facts) offered(t *tool) bool {
	return f.switchedOn(t)
}

func (s *state) switchedOn(t *tool) bool {
	if on, moved := s.session.Switches[t.Name]; moved {
		return on
	}
	return !t.Hidden
}

func (s *state) revoked(t *tool) bool {
	return s.session.Locked && !s.session.Kept[t.Name] || s.session.Revoked.covers(t) || s.caller.Revoked.covers(t)
}

func (s nameSet) covers(t *tool) bool {
	return len(s) > 0 && (s[t.Name] || slices.ContainsFunc(t.Groups, func(group ToolName) bool { return s[group] }))
}
