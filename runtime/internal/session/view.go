package session

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// Host is the sender of a request, as the user's code knows it.
type Host interface {
	// Ask runs a when= method in a view.
	Ask(ctx context.Context, v View, c *policy.Condition) policy.Answer
	// AuditChange records a change by a call of t. confirmed says that the store has it.
	AuditChange(ctx context.Context, t *policy.Tool, change policy.Change, confirmed bool)
}

// View is a session as one caller finds it at one moment. It may outlive its request.
type View struct {
	Sessions *Manager
	Host     Host
	Name     Name
	// Trails are what the request's labels are remembered under. That of a conversation's id comes first.
	Trails  []Trail
	Catalog *policy.Catalog
	Facts   policy.Facts
	// Answers is Facts.Answers. It is nil if no tool has a when= method.
	Answers *Answers
	// Records is all that the last read found, with what was read ahead for the call.
	Records storage.Records
	// HasQueuedRemovals says that the store has yet to take some of the session's removals.
	HasQueuedRemovals bool
	// Local says that the request came on a byte stream, from the user of the process.
	Local bool
}

// The callers that have no identity.
const (
	LocalUser = "stdio"
	Guests    = "guests"
)

// Principal returns who is held to a budget: the digest of a verified caller, [LocalUser] or [Guests].
func (v *View) Principal() string {
	switch {
	case v.Name.Key.Caller != "":
		return v.Name.Key.Caller
	case v.Local:
		return LocalUser
	}
	return Guests
}

// Now returns the time, as package policy takes it.
func Now() policy.Instant { return policy.Instant(time.Now().UnixMilli()) }

// AsOfNow returns the state without what has expired.
func AsOfNow(catalog *policy.Catalog, state *policy.State) *policy.State {
	if state.NextExpiry() == 0 {
		return state // without the cost of reading the clock
	}
	return catalog.AsOf(state, Now())
}

// Of returns the view of what a read has found.
func (v View) Of(ctx context.Context, found Snapshot) View {
	v.Facts.Everyone, v.Records = found.Everyone.Caller.Revoked, found.Records
	v.HasQueuedRemovals = found.HasQueuedRemovals
	return v.At(ctx, found.Session)
}

// At returns the view of another state, in which the when= methods are yet to be asked.
func (v View) At(ctx context.Context, state *policy.State) View {
	v.Facts.State = state
	if len(v.Catalog.Conditional()) > 0 {
		v.Answers = v.newAnswers(ctx)
		v.Facts.Answers = v.Answers
	}
	return v
}

func (v View) newAnswers(ctx context.Context) *Answers {
	v.Answers, v.Facts.Answers = nil, nil // or each view would keep all the earlier ones alive
	// A client that leaves must not make every condition fail.
	return newAnswers(func(c *policy.Condition) policy.Answer { return v.Host.Ask(context.WithoutCancel(ctx), v, c) })
}

// NewSession returns the state with a new session in it.
func (v *View) NewSession(state *policy.State) *policy.State {
	return v.Catalog.Begin(state, rand.Text())
}

// Begin makes a named session exist before a handler runs, so that the commit can tell if it has ended.
func (v *View) Begin(ctx context.Context) error {
	if !v.Name.BeginsOnUse() || v.Facts.State.Exists() {
		return nil
	}
	edit := func(current *policy.State) (*policy.State, []notify.Event, error) {
		if current.Exists() {
			return current, nil, nil
		}
		return v.NewSession(current), nil, nil
	}
	begun, err := v.Sessions.update(ctx, update{key: v.Name.Key, known: v.Facts.State, edit: edit})
	if err == nil {
		*v = v.At(ctx, begun)
	}
	return err
}

// ChangeEvents returns what tells the session's streams of lists that have changed,
// but for the streams of the client with the label told.
func (v *View) ChangeEvents(changed policy.Lists, told string, state *policy.State) []notify.Event {
	if changed == 0 || v.Name.Key == (Key{}) {
		return nil
	}
	return []notify.Event{{Key: v.Name.Key, Changed: changed, Told: told, SessionID: state.Session.ID}}
}

// Publish tells the session's streams of a change that no write has told them of.
func (v *View) Publish(ctx context.Context, changed policy.Lists, told string) {
	if err := v.Sessions.Publish(ctx, v.ChangeEvents(changed, told, v.Facts.State)...); err != nil {
		v.Sessions.Log.Error("streams not told of a change", "error", err)
	}
}

// ListChanges is which of a session's lists a request has changed, and who knows.
type ListChanges struct {
	Changed policy.Lists
	// Published are those of them that the session's streams have been told of.
	Published policy.Lists
	// Told is the label of the client that hears with its reply instead, or "".
	Told string
}

// Announce sends one notification for each list that a request has changed. waiting is the label of
// a client that can hear ahead of its reply, through peer, or "". It returns the lists that only
// streams have been told of.
func (v *View) Announce(ctx context.Context, n ListChanges, waiting string, peer wire.Peer) (toStreams policy.Lists) {
	if n.Published == 0 {
		n.Told = waiting
	}
	v.Publish(ctx, n.Changed&^n.Published, n.Told)
	if n.Told == "" {
		return n.Changed
	}
	err := wire.SendListChanged(peer, n.Changed&v.Catalog.Varying(), "")
	if errors.Is(err, wire.ErrLeft) {
		v.Publish(ctx, n.Changed, "") // the client has just stopped waiting for its task
		return n.Changed
	}
	if err != nil {
		v.Sessions.Log.Error("notification not sent", "error", err)
	}
	return 0
}
