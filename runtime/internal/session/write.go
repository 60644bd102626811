package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// write is one atomic update of a session by a call's [Writer].
type write struct {
	writer *Writer
	commit policy.Commit
	// known is the state that the store is likeliest to hold.
	known         *policy.State
	revokesItself bool
	// earlier is the request's news so far. If publish is set, the update carries
	// the news to the session's streams.
	earlier ListChanges
	publish bool

	// These say what the last attempt did, or would have done.
	before      *policy.State
	applied     policy.Applied
	listChanges ListChanges
}

// run applies the changes to whatever the store holds now. A store that has no room
// for them all still gets the removals and the workflow's move.
func (w *write) run(ctx context.Context) error {
	err := w.runUnlessRevoked(ctx)
	if errors.Is(err, kv.ErrFull) && w.commit.Shrink() {
		return w.runUnlessRevoked(ctx)
	}
	return err
}

// runUnlessRevoked makes sure that no grant is stored for a tool that has been revoked for everyone meanwhile.
func (w *write) runUnlessRevoked(ctx context.Context) error {
	v := &w.writer.View
	u := update{key: v.Name.Key, known: w.known, edit: w.edit, essential: w.commit.Restricts()}
	if slices.ContainsFunc(w.commit.Changes, policy.Change.Grants) {
		if err := w.heedEveryone(ctx, &u); err != nil {
			return err
		}
	}
	_, err := v.Sessions.update(ctx, u)
	return err
}

// heedEveryone makes an update depend on the revocations for everyone:
// those that are stored, and those that are queued.
func (w *write) heedEveryone(ctx context.Context, u *update) error {
	v := &w.writer.View
	m := v.Sessions
	var queued policy.Set[policy.Name]
	if m.queue.len() > 0 {
		found, err := m.Read(ctx, Query{Session: v.Name.Key})
		if err != nil {
			return err
		}
		w.known, u.known, queued = found.Session, found.Session, found.Everyone.Caller.Revoked
		if found.HasQueuedRemovals {
			w.dropGrants()
		}
	}
	u.also = v.Records.Select(callerKey(notify.Everyone))
	u.withAlso = func(current storage.Records) ([]kv.Write, error) {
		everyone, err := m.stateIn(current, notify.Everyone)
		if err == nil {
			w.commit.Everyone = everyone.Caller.Revoked.With(queued...)
		}
		return nil, err
	}
	return nil
}

// dropGrants leaves out the grants, since the session has queued removals that would be stored on top of them.
func (w *write) dropGrants() {
	w.commit.Changes = w.commit.Retryable()
	w.commit.Dropped = cmp.Or(w.commit.Dropped, "the session store has yet to take an earlier removal")
}

// edit is the write's [update.edit].
func (w *write) edit(current *policy.State) (*policy.State, []notify.Event, error) {
	wr := w.writer
	w.commit.RevokedItself = wr.otherWriteRevokesTool(w.revokesItself)
	w.commit.ClaimLost = wr.Claim.Lost() || wr.Task != nil && wr.Task.Lost()
	w.take(current, w.commit.Apply(current))

	next := w.applied.Next
	events := w.callerEvents()
	if w.publish {
		w.listChanges.Published = w.listChanges.Changed
		events = append(events, wr.View.ChangeEvents(w.listChanges.Changed, w.earlier.Told, next)...)
	}
	return next, events, nil
}

// take notes a step from one state to another, and the lists that it changes.
func (w *write) take(before *policy.State, applied policy.Applied) {
	catalog, facts := w.writer.View.Catalog, w.writer.View.Facts
	w.before, w.applied, w.listChanges = before, applied, w.earlier
	// when= methods are the user's code, and are asked after the write instead.
	compared := catalog.Unconditional(w.commit.Affected)
	w.listChanges.Changed = catalog.Differ(w.earlier.Changed, compared, facts.At(before), facts.At(applied.Next))
}

// callerEvents tells the caller's other sessions of a revocation for all of them.
func (w *write) callerEvents() []notify.Event {
	v, next := &w.writer.View, w.applied.Next
	if len(next.Caller.Revoked) <= len(w.before.Caller.Revoked) {
		return nil
	}
	flipped := v.Catalog.Flipped(w.before, next, (*policy.State).RevokedForCaller)
	return []notify.Event{{Key: notify.Key{Caller: v.Name.Key.Caller}, Flipped: flipped, Except: v.Name.Key}}
}

// queueRemovals makes the removals of a write that has failed hold all the same.
func (w *write) queueRemovals(ctx context.Context) {
	v := &w.writer.View
	removals := policy.Removals(w.commit.Retryable())
	w.take(w.known, policy.Applied{Next: w.known.Advance(removals, w.commit.Affected), Changes: removals})
	v.Sessions.queueRemovals(ctx, v.Name.Key, v.Name.BeginsOnUse(), removals)
}

// ExplainIncomplete logs whatever a commit of the changes could not do, and returns what its reply must
// say of that. err is the commit's. The reason is empty if it did everything.
func (wr *Writer) ExplainIncomplete(changes []policy.Change, done *CommitResult, err error) (_ policy.Reason, notice string) {
	if err == nil && len(changes) == 0 {
		return "", ""
	}
	log, tool := wr.View.Sessions.Log, wr.Tool.String()
	switch {
	case err != nil:
		log.Error("session not updated after a call", "tool", wr.Tool.Name, "error", err)
		text := tool + " ran, but the session may not have been updated: the session store failed."
		if storage.NothingWritten(err) {
			text = tool + " ran, but the session was not updated: the session store failed."
		}
		if len(done.applied.Changes) > 0 {
			text += " What the call takes away is gone all the same."
		}
		return policy.NotUpdated, text
	case done.unclaimed:
		log.Error("changes stored as the claim expired", "tool", wr.Tool.Name)
		return policy.NotUpdated, tool + " ran, but lost the session's claim, so another call may overwrite its changes."
	case done.applied.Dropped == "" || !slices.ContainsFunc(changes, policy.Change.Grants):
		return "", ""
	}
	log.Warn("grants dropped", "tool", wr.Tool.Name, "reason", done.applied.Dropped)
	if done.applied.Moved() {
		return policy.GrantsDropped, tool + " ran and its workflow has moved on, but its other grants were dropped: " + done.applied.Dropped + "."
	}
	return policy.GrantsDropped, tool + " ran, but its grants were dropped: " + done.applied.Dropped + "."
}
