package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// State is what the store holds for one key. A state that has been stored or
// shared is never changed: an update edits a clone.
type State struct {
	Session SessionRecord
	Caller  CallerRecord
	// Stored is what it was decoded from, or was written as. A clone keeps that of its original.
	Stored Encoded

	offered atomic.Pointer[offer]
	expired atomic.Pointer[expired]
}

// NoState is the state of a key for which nothing is stored.
var NoState = new(State)

// SessionRecord is one session. docs/architecture.md describes its members.
type SessionRecord struct {
	header
	// ID tells apart sessions that follow each other under one name. It is empty
	// when the session does not exist.
	ID string `json:"id"`
	// Revision counts the changes; a session at 0 holds nothing.
	Revision uint64 `json:"revision,omitempty"`
	// ResetAt and HiddenAt are the revisions of the last reset and of each tool's
	// last disappearance. They expose a grant that comes too late.
	ResetAt  uint64          `json:"resetAt,omitempty"`
	HiddenAt map[Name]uint64 `json:"hiddenAt,omitempty"`

	// On and Off are the switches that were moved since the last reset.
	On  Set[Name] `json:"on,omitempty"`
	Off Set[Name] `json:"off,omitempty"`
	// Moved lists the switches of transient tools and of their groups, oldest move first.
	Moved  []Name                     `json:"moved,omitempty"`
	Roles  Set[string]                `json:"roles,omitempty"`
	Values map[string]json.RawMessage `json:"values,omitempty"`
	// States holds the workflows that have moved, by name.
	States   map[string]wiring.State `json:"states,omitempty"`
	GateOpen bool                    `json:"gateOpen,omitempty"`
	// Succeeded is what assertions are held to. The map is shared, so it is replaced, never changed.
	Succeeded map[Name]bool `json:"succeeded,omitempty"`
	// Expiries are sorted by time. The slice is shared, so it is replaced, never changed.
	Expiries []Expiry `json:"lapses,omitempty"`

	Labels Set[string] `json:"labels,omitempty"`
	// Conversations are the refs of the last few that have got labels in the session. The slice is replaced, never changed.
	Conversations []string `json:"conversations,omitempty"`
	// Settled are the labels that the session does not inherit, since the person or an operator has said so.
	Settled Set[string] `json:"settled,omitempty"`

	Revoked Set[Name] `json:"revoked,omitempty"`
	// Locked revokes every tool that is not in Kept.
	Locked bool      `json:"locked,omitempty"`
	Kept   Set[Name] `json:"kept,omitempty"`

	// Client is set in the record of an Mcp-Session-Id.
	Client Profile `json:"client,omitzero"`
	// HandleOnly says that the id has ended, and only the session's handle still names it.
	HandleOnly bool `json:"handleOnly,omitempty"`
}

// CallerRecord is what all the sessions of one identity share.
type CallerRecord struct {
	header
	Revoked Set[Name] `json:"revoked,omitempty"`
}

// Profile is what a client has said of itself. In the initialize era it says so
// once, and any replica may need it; later it says so with each request.
type Profile struct {
	Capabilities
	// LogLevel is the least that it wants to hear, if it has said.
	LogLevel string `json:"logLevel,omitempty"`
	// Subscriptions are URIs. The slice is shared, so it is replaced, never changed.
	Subscriptions []string `json:"subscriptions,omitempty"`

	// Name is the client's. The other two are set only by an initialize, and Extensions has only names.
	Name       string   `json:"name,omitempty"`
	Version    string   `json:"version,omitempty"`
	Extensions []string `json:"extensions,omitempty"`
}

// Capabilities say what a client can be asked and sent.
type Capabilities struct {
	Forms           bool `json:"forms,omitempty"`
	URLs            bool `json:"urls,omitempty"`
	Sampling        bool `json:"sampling,omitempty"`
	Roots           bool `json:"roots,omitempty"`
	SamplingTools   bool `json:"samplingTools,omitempty"`
	SamplingContext bool `json:"samplingContext,omitempty"`
	// Early says that its protocol version is before 2025-11-25.
	Early bool `json:"early,omitempty"`
	// Tasks says that it has the tasks extension, which no protocol session can use.
	Tasks bool `json:"-"`
}

// Exists reports whether there is a session.
func (s *State) Exists() bool { return s.Session.ID != "" }

// Clone returns a state to edit. It shares the sets and slices, which are only ever replaced.
func (s *State) Clone() *State {
	c := &State{Session: s.Session, Caller: s.Caller, Stored: s.Stored}
	c.Session.HiddenAt = maps.Clone(s.Session.HiddenAt)
	c.Session.Values = maps.Clone(s.Session.Values)
	c.Session.States = maps.Clone(s.Session.States)
	return c
}

// MaxValueBytes bounds the names and encoded values of one session together.
const MaxValueBytes = 64 << 10

// ErrValuesTooLarge is the error of values past [MaxValueBytes].
var ErrValuesTooLarge = fmt.Errorf("the session's values would exceed %d bytes", MaxValueBytes)

func (s *State) valuesFit() bool {
	size := 0
	for name, value := range s.Session.Values {
		size += len(name) + len(value)
	}
	return size <= MaxValueBytes
}
