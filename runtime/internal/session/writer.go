package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
)

var (
	// ErrNoSession is the fault of a change in a request that has no session.
	ErrNoSession = errors.New("the request has no session to change")
	errReadOnly  = errors.New("a when=, waive=, before=, describe= or complete= method cannot change the session")
)

// Writer holds one call's changes. It knows nothing of the call's connection. It is safe for
// concurrent use, and holds no lock while the store, an audit hook or a when= method runs.
type Writer struct {
	// View is the session as the call found it when it passed the rule.
	View View
	Tool *policy.Tool
	// Claim is nil unless the call is exclusive, and Task unless it runs as one.
	Claim *storage.Claim
	Task  Task
	// ReadOnly marks the run of a method that is not a handler. MaySend says that what
	// it returns may be sent, so that it may label the session all the same.
	ReadOnly, MaySend bool
	Pending           policy.Pending

	// listedAnswers are the when= answers that the client's lists rest on, if those are not the view's.
	listedAnswers policy.Answers
	// withholds says that a label could not be stored, so nothing of the handler's may be sent.
	withholds atomic.Bool

	mu sync.Mutex
	// latest is the last state that the call wrote, or nil.
	latest *policy.State
	// tainted are the labels that it has stored.
	tainted policy.Set[string]
	// dropped says why the call's grants cannot be stored, once a write has found that out.
	dropped string
	// selfRevocations counts the call's writes that revoke its own tool.
	selfRevocations int
	// untold are the lists that writes have changed while the handler ran. The commit
	// takes them, and after that each write tells of its own.
	untold    policy.Lists
	committed bool
}

// Task is what a [Writer] needs of the task that its call runs as.
type Task interface {
	// Lost reports whether the task may have been recorded as failed.
	Lost() bool
	// Label adds labels to whatever the task says from now on.
	Label(labels []string)
	// NoteOwnRevocation says that the handler is revoking its own tool, which must not stop the task.
	NoteOwnRevocation(kind policy.ChangeKind)
}

// NewWriter returns a writer for changes that the server itself makes on behalf of a tool.
func NewWriter(view View, t *policy.Tool) *Writer {
	return &Writer{View: view, Tool: t}
}

// Baseline returns View.Facts, with the when= answers that the client's lists rest on.
func (wr *Writer) Baseline() *policy.Facts {
	facts := wr.View.Facts
	facts.Answers = cmp.Or(wr.listedAnswers, facts.Answers)
	return &facts
}

// Open readies the writer for a handler. recall has what the when= methods last told the session.
func (wr *Writer) Open(view *View, t *policy.Tool, recall CachedAnswers) {
	wr.View, wr.Tool = *view, t
	if view.Answers == nil {
		return
	}
	wr.listedAnswers = recall.Fill(view.Facts.State, view.Answers)
	if wr.mayMoveConditions() {
		// What cannot be recalled must be asked now, before the handler changes it.
		baseline := wr.Baseline()
		for _, conditional := range view.Catalog.Conditional() {
			baseline.Visible(conditional)
		}
	}
}

// Record takes a change from the handler. An error fails the call, but the change
// is still taken, so that one misspelt name does not void a removal.
func (wr *Writer) Record(ctx context.Context, change policy.Change, err error) {
	if err != nil {
		wr.Fail(fmt.Errorf("%s: %w", change.Kind, err))
	}
	if wr.ReadOnly {
		wr.Fail(errReadOnly)
		return
	}
	if !wr.View.Name.Exists() && change.Kind != policy.RevokeForCaller {
		wr.Fail(ErrNoSession)
		return
	}
	log := wr.View.Sessions.Log
	place, inTime := wr.Pending.Add(change)
	switch {
	case inTime && change.Revokes():
		if err := wr.storeNow(ctx, change); err != nil {
			log.Error("revocation not stored yet; the commit will try again", "tool", wr.Tool.Name, "error", err)
			return
		}
		wr.Pending.Stored(place)
	case inTime:
	case change.Grants():
		log.Error("grant ignored: the call is already over", "tool", wr.Tool.Name, "change", change.Kind)
	default:
		// A removal counts even from a handler that outlasted its timeout.
		if err := wr.storeNow(ctx, change); err != nil {
			log.Error("late removal not stored yet", "tool", wr.Tool.Name, "error", err)
		}
	}
}

// Fail fails the call for a mistake in its handler.
func (wr *Writer) Fail(err error) {
	wr.View.Sessions.Log.Error("call failed by its handler's use of the session", "tool", wr.Tool.Name, "error", err)
	wr.Pending.Fault(err)
}

// storeNow stores a removal that cannot wait for the commit, or comes after it.
func (wr *Writer) storeNow(ctx context.Context, change policy.Change) error {
	w := wr.newWrite([]policy.Change{change}, ListChanges{}, false)
	err := wr.perform(ctx, w)
	wr.tell(ctx, w)
	return err
}

// tell sees to it that clients hear of what a write apart from the commit has changed.
func (wr *Writer) tell(ctx context.Context, w *write) {
	catalog := wr.View.Catalog
	before := wr.Baseline().At(w.before)
	if !wr.leaveUntold(catalog.Differ(0, w.commit.Affected, before, wr.Baseline().At(w.applied.Next))) {
		after := wr.View.At(ctx, w.applied.Next)
		after.Publish(ctx, catalog.Differ(0, catalog.All(), before, after.Facts), "")
	}
}

// leaveUntold leaves changed lists for the commit to tell of. It reports false if it is too late for that.
func (wr *Writer) leaveUntold(changed policy.Lists) bool {
	wr.mu.Lock()
	defer wr.mu.Unlock()
	wr.untold |= changed
	return !wr.committed
}

// Allowed returns what to commit of the changes that a handler has made, with those of its directive.
// finished is false for a round that asks, or whose handler has not run.
func (wr *Writer) Allowed(made []policy.Change, finished, succeeded bool) []policy.Change {
	switch {
	case !finished:
		return policy.Removals(made)
	case !succeeded:
		return slices.Concat(wr.Tool.OnFailure, policy.Removals(made))
	}
	changes := slices.Concat(wr.Tool.OnSuccess, made)
	if !wr.View.Name.Exists() {
		return changes
	}
	return wr.View.Catalog.WithNote(wr.View.Facts.State, wr.Tool, changes)
}

// CommitResult is what a commit did.
type CommitResult struct {
	// After is the session as the call leaves it.
	After       View
	ListChanges ListChanges
	// Wrote says that the call has stored something, now or while its handler ran.
	Wrote bool
	// Compared says that After has been compared with the baseline.
	Compared bool

	// applied is what the commit stored, and what it left out.
	applied policy.Applied
	// unclaimed says that grants were stored, but the claim had expired before that was confirmed.
	unclaimed bool
}

// Commit stores the call's last changes in one atomic update. earlier is the
// request's news so far. If publish is set, the update carries the news to the
// session's streams. The result is good even with an error.
func (wr *Writer) Commit(ctx context.Context, changes []policy.Change, earlier ListChanges, publish bool) (CommitResult, error) {
	wr.mu.Lock()
	wr.committed = true
	latest := wr.latest
	earlier.Changed |= wr.untold
	wr.mu.Unlock()

	done := CommitResult{After: wr.View, ListChanges: earlier, Wrote: latest != nil}
	before := cmp.Or(latest, wr.View.Facts.State)
	after := before
	var err error
	if len(changes) > 0 {
		w := wr.newWrite(changes, earlier, publish)
		err = wr.perform(ctx, w)
		before, after = w.before, w.applied.Next
		done.ListChanges, done.applied = w.listChanges, w.applied
		done.Wrote = done.Wrote || err == nil
		done.unclaimed = wr.Claim.Lost() && slices.ContainsFunc(w.applied.Changes, policy.Change.Grants)
	}
	if !done.Wrote && after == before && !wr.mayMoveConditions() {
		return done, err
	}
	done.After = wr.View.At(ctx, after)
	done.Compared = true
	catalog := wr.View.Catalog
	done.ListChanges.Changed = catalog.Differ(done.ListChanges.Changed, catalog.Conditional(), wr.Baseline().At(before), done.After.Facts)
	return done, err
}

// mayMoveConditions reports whether the handler could change what a when= method reads.
func (wr *Writer) mayMoveConditions() bool {
	return len(wr.View.Catalog.Conditional()) > 0 && !wr.Tool.OnlyReads()
}

func (wr *Writer) newWrite(changes []policy.Change, earlier ListChanges, publish bool) *write {
	began := wr.View.Facts.State
	w := &write{writer: wr, earlier: earlier, publish: publish}
	if wr.Tool.For > 0 {
		changes = policy.Expiring(changes, Now()+policy.Instant(wr.Tool.For.Milliseconds()))
	}
	w.commit = policy.Commit{
		Changes: changes, Affected: wr.View.Catalog.Affected(changes), Tool: wr.Tool, Began: began, Roles: wr.View.Facts.Roles,
	}
	if wr.View.Name.OutlivesSession() {
		w.commit.Begin = wr.View.NewSession
	}
	w.revokesItself = slices.ContainsFunc(changes, func(change policy.Change) bool { return change.RevokesTool(wr.Tool) })

	wr.mu.Lock()
	defer wr.mu.Unlock()
	w.known = cmp.Or(wr.latest, began)
	w.commit.Dropped = wr.dropped
	if wr.View.HasQueuedRemovals {
		w.dropGrants()
	}
	if w.revokesItself {
		wr.selfRevocations++ // ahead of the write, which another of the call's own may see
	}
	for _, change := range changes {
		if wr.Task != nil && change.RevokesTool(wr.Tool) {
			wr.Task.NoteOwnRevocation(change.Kind)
		}
	}
	return w
}

// perform runs a write and audits it. If it fails, its removals are queued.
func (wr *Writer) perform(ctx context.Context, w *write) error {
	err := w.run(ctx)
	if err == nil {
		wr.note(w)
	} else {
		w.queueRemovals(ctx)
	}
	audited := w.applied.Changes
	if err != nil && !storage.NothingWritten(err) {
		audited = w.commit.Changes // the grants may have landed too
	}
	wr.audit(ctx, audited, err == nil)
	return err
}

func (wr *Writer) audit(ctx context.Context, changes []policy.Change, confirmed bool) {
	for _, change := range changes {
		if change.Kind != policy.NoteSuccess { // the call's own event says that
			wr.View.Host.AuditChange(ctx, wr.Tool, change, confirmed)
		}
	}
}

// otherWriteRevokesTool reports whether the call has revoked its own tool, or is
// doing so now, in any write but the one that asks.
func (wr *Writer) otherWriteRevokesTool(thisOneDoes bool) bool {
	wr.mu.Lock()
	defer wr.mu.Unlock()
	if thisOneDoes {
		return wr.selfRevocations > 1
	}
	return wr.selfRevocations > 0
}

// note keeps what a write found out for the call's later ones.
func (wr *Writer) note(w *write) {
	wr.mu.Lock()
	defer wr.mu.Unlock()
	wr.latest = w.applied.Next
	wr.dropped = cmp.Or(wr.dropped, w.applied.Dropped)
}
