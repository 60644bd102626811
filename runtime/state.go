package runtime

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
)

// recordFormat is the version of the stored records. Any new field needs a new
// version: a release that dropped a field it did not know could lift a restriction.
const recordFormat = 1

var errUnreadable = errors.New("the stored record is corrupt or was written by a newer release")

// state is what the store holds for one key. A state that has been stored or
// shared is never changed: an update edits a clone.
type state struct {
	session sessionRecord
	caller  callerRecord
	stored  Records
	// offered remembers the answer of [catalog.offered].
	offered atomic.Pointer[offer]
}

type sessionRecord struct {
	Format int `json:"format"`
	// ID tells apart sessions that follow each other under one name. It is
	// empty when the session does not exist.
	ID string `json:"id"`
	// Revision counts the changes; a session at 0 holds nothing.
	Revision uint64 `json:"revision,omitempty"`
	// ResetAt and HiddenAt are the revisions of the last reset and of each
	// tool's last disappearance. They expose a grant that comes too late.
	ResetAt  uint64              `json:"resetAt,omitempty"`
	HiddenAt map[ToolName]uint64 `json:"hiddenAt,omitempty"`

	// On and Off are the switches that were moved since the last reset, sorted.
	On  []ToolName `json:"on,omitempty"`
	Off []ToolName `json:"off,omitempty"`
	// switches holds the same, for looking up.
	switches map[ToolName]bool
	// Moved lists the switches of transient tools and of their groups, oldest move first.
	Moved  []ToolName                 `json:"moved,omitempty"`
	Roles  set[string]                `json:"roles,omitempty"`
	Values map[string]json.RawMessage `json:"values,omitempty"`
	// States holds the workflows that have moved, by name.
	States   map[string]State `json:"states,omitempty"`
	GateOpen bool             `json:"gateOpen,omitempty"`

	Revoked nameSet `json:"revoked,omitempty"`
	// Locked revokes every tool that is not in Kept.
	Locked bool    `json:"locked,omitempty"`
	Kept   nameSet `json:"kept,omitempty"`

	// Client is set in the record of an Mcp-Session-Id.
	Client profile `json:"client,omitzero"`
}

type callerRecord struct {
	Format  int     `json:"format"`
	Revoked nameSet `json:"revoked,omitempty"`
}

// set is stored as a sorted array. Its members map to true.
type set[T ~string] map[T]bool

// nameSet is a set of tools and groups.
type nameSet = set[ToolName]

func (s set[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(slices.Sorted(maps.Keys(s)))
}

func (s *set[T]) UnmarshalJSON(data []byte) error {
	var names []T
	if err := json.Unmarshal(data, &names); err != nil {
		return err
	}
	s.add(names)
	return nil
}

func (s *set[T]) add(names []T) {
	for _, name := range names {
		put(s, name, true)
	}
}

// covers reports whether the set has the tool, one of its groups, or AllTools.
func (s set[T]) covers(t *tool) bool {
	return len(s) > 0 && (s[T(t.Name)] || s[T(AllTools)] || slices.ContainsFunc(t.Groups, func(group ToolName) bool { return s[T(group)] }))
}

// put sets a key in a map that may still be nil.
func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

func newSessionRecord() sessionRecord {
	return sessionRecord{Format: recordFormat, ID: rand.Text()}
}

// move sets switches. It replaces On and Off, which clones share.
func (s *sessionRecord) move(names []ToolName, on bool) {
	to, from := &s.Off, &s.On
	if on {
		to, from = from, to
	}
	*to = slices.Grow(slices.Clip(*to), len(names)+1)
	left := false
	for _, name := range names {
		if was, moved := s.switches[name]; !moved || was != on {
			put(&s.switches, name, on)
			at, _ := slices.BinarySearch(*to, name)
			*to, left = slices.Insert(*to, at, name), left || moved
		}
	}
	if left {
		*from = slices.DeleteFunc(slices.Clone(*from), func(name ToolName) bool { return s.switches[name] == on })
	}
}

func (s *state) exists() bool { return s.session.ID != "" }

func (s *state) clone() *state {
	c := &state{session: s.session, caller: s.caller, stored: s.stored}
	c.session.HiddenAt = maps.Clone(s.session.HiddenAt)
	c.session.switches = maps.Clone(s.session.switches)
	c.session.Moved = slices.Clone(s.session.Moved)
	c.session.Roles = maps.Clone(s.session.Roles)
	c.session.Values = maps.Clone(s.session.Values)
	c.session.States = maps.Clone(s.session.States)
	c.session.Revoked = maps.Clone(s.session.Revoked)
	c.session.Kept = maps.Clone(s.session.Kept)
	c.caller.Revoked = maps.Clone(s.caller.Revoked)
	return c
}

// encode brings s.stored up to date with the records.
func (s *state) encode() (err error) {
	s.stored = Records{}
	if s.exists() {
		if s.stored.Session, err = json.Marshal(&s.session); err != nil {
			return err
		}
	}
	if len(s.caller.Revoked) > 0 {
		s.caller.Format = recordFormat
		s.stored.Caller, err = json.Marshal(&s.caller)
	}
	return err
}

func decodeState(stored Records) (*state, error) {
	s := &state{stored: stored}
	err := errors.Join(
		decodeRecord(stored.Session, &s.session, &s.session.Format),
		decodeRecord(stored.Caller, &s.caller, &s.caller.Format),
	)
	if err == nil && stored.Session != nil && !s.exists() {
		err = errors.New("it has no id")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	record := &s.session
	record.switches = make(map[ToolName]bool, len(record.On)+len(record.Off))
	for i, name := range slices.Concat(record.On, record.Off) {
		record.switches[name] = i < len(record.On)
	}
	return s, nil
}

func decodeRecord[R sessionRecord | callerRecord](data []byte, record *R, format *int) error {
	if data == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(record)
	switch {
	case *format != recordFormat:
		return fmt.Errorf("its format is %d, not %d", *format, recordFormat)
	case err == nil && decoder.InputOffset() != int64(len(data)):
		return errors.New("it has trailing data")
	}
	return err
}
