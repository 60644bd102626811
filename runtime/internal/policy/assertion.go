package policy

// An assertion says that a tool comes only after others have succeeded. A session
// has an entry for each name that the server's assertions had when it began, which
// is true once that tool, or one of that group, has succeeded.

import (
	"fmt"
	"maps"
	"slices"
)

// linkAssertions checks the names that a tool asserts, and adds them to the catalogue.
func (c *Catalog) linkAssertions(t *Tool) error {
	for _, name := range t.After {
		if members, err := c.expand([]Name{name}); err == nil && len(members) == 0 {
			return fmt.Errorf("it is asserted to come after %q, which is absent, so it could never run", name)
		}
		put(&c.asserted, name, append(c.asserted[name], t.Name))
	}
	if _, err := c.expand(t.After); err != nil {
		return fmt.Errorf("it is asserted to come after another, but %w; pass its controller to WithControllers", err)
	}
	return nil
}

// Begin returns the state with a new session in it, in which nothing has succeeded.
func (c *Catalog) Begin(s *State, id string) *State {
	begun := &State{Session: SessionRecord{ID: id}, Caller: s.Caller, Stored: s.Stored}
	for name := range c.asserted {
		put(&begun.Session.Succeeded, name, false)
	}
	return begun
}

// Awaits reports whether the session has yet to see the success of a tool or a group
// that an assertion names. A session that began before the assertion was made has no
// entry for it. It may well have seen the success, so it is not held to it.
func (s *State) Awaits(name Name) bool {
	succeeded, noted := s.Session.Succeeded[name]
	return !s.Exists() || noted && !succeeded
}

// Unmet returns the first of the tool's assertions that a call would break, or "".
func (s *State) Unmet(t *Tool) Name {
	if i := slices.IndexFunc(t.After, s.Awaits); i >= 0 {
		return t.After[i]
	}
	return ""
}

// WithNote returns the changes of a call that succeeded, and after them the note of
// its success. It leaves out a note that would cost a write and say nothing new.
//
// The session decides what is noted, so a replica whose own code lacks an assertion
// still notes for those that have it.
func (c *Catalog) WithNote(s *State, t *Tool, changes []Change) []Change {
	if len(c.asserted) == 0 && len(s.Session.Succeeded) == 0 {
		return changes
	}
	note, isNews := Change{Kind: NoteSuccess}, false
	for _, name := range slices.Concat([]Name{t.Name}, t.Groups) {
		if _, noted := s.Session.Succeeded[name]; noted || !s.Exists() && c.asserted[name] != nil {
			note.Names = append(note.Names, string(name))
			note.Tools = append(note.Tools, c.asserted[name]...)
			isNews = isNews || s.Awaits(name)
		}
	}
	if note.Names == nil || !isNews && len(changes) == 0 {
		return changes
	}
	return append(changes, note)
}

func (r *SessionRecord) noteSuccess(names []string) {
	r.Succeeded = maps.Clone(r.Succeeded)
	for _, name := range names {
		if _, noted := r.Succeeded[Name(name)]; noted {
			r.Succeeded[Name(name)] = true
		}
	}
}

// forgetSuccesses follows a reset, unless the same call has granted something. Those
// grants may rest on what succeeded before, as nitrogen check takes them to.
func (s *State) forgetSuccesses(changes []Change, tools []*Tool) {
	r := &s.Session
	isGranted := func(t *Tool) bool { return t.Hidden && s.SwitchedOn(t) }
	if r.GateOpen || len(r.States) > 0 || len(r.Roles) > 0 || slices.ContainsFunc(tools, isGranted) {
		return
	}
	r.Succeeded = maps.Clone(r.Succeeded)
	for name := range r.Succeeded {
		r.Succeeded[name] = false
	}
	if own := changes[len(changes)-1]; own.Kind == NoteSuccess {
		r.noteSuccess(own.Names)
	}
}
