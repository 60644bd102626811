package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nitrogen/nitrogen/runtime/internal/claim"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/tasks"
)

var (
	errNoSession = errors.New("the request has no session to change")
	errReadOnly  = errors.New("a when=, waive=, before= or complete= method cannot change the session")
)

// ledger takes one call's changes to its session, and stores them. It knows nothing
// of the call's connection. It is safe for concurrent use, and holds no lock while
// the store, an audit hook or a when= method runs.
type ledger struct {
	// view is the session as the call found it when it passed the rule.
	view view
	tool *policy.Tool
	// baseline is view.facts, with the when= answers that the client's lists rest on.
	baseline policy.Facts
	// claim is nil unless the call is exclusive.
	claim *claim.Held
	// job is nil unless the call is a task.
	job *tasks.Job
	// readOnly marks the run of a method that is not a handler.
	readOnly bool
	pending  policy.Pending
	// withholds says that a label could not be stored, so nothing of the handler's may be sent.
	withholds atomic.Bool

	mu sync.Mutex
	// latest is the last state that the call wrote, or nil.
	latest *policy.State
	// dropped says why the call's grants cannot be stored, once a write has found that out.
	dropped string
	// selfRevocations counts the call's writes that revoke its own tool.
	selfRevocations int
	// untold are the lists that writes have changed while the handler ran. The commit
	// takes them, and after that each write tells of its own.
	untold    policy.Lists
	committed bool
	// fields are for the call's audit event.
	fields []slog.Attr
}

// record takes a change from the handler. An error fails the call, but the change
// is still taken, so that one misspelt name does not void a removal.
func (l *ledger) record(ctx context.Context, change policy.Change, err error) {
	if err != nil {
		l.fault(fmt.Errorf("%s: %w", change.Kind, err))
	}
	if l.readOnly {
		l.fault(errReadOnly)
		return
	}
	if !l.view.session.exists() && change.Kind != policy.RevokeForCaller {
		l.fault(errNoSession)
		return
	}
	log := l.view.server.log
	place, inTime := l.pending.Add(change)
	switch {
	case inTime && change.Revokes():
		if err := l.storeNow(ctx, change); err != nil {
			log.Error("revocation not stored yet; the commit will try again", "tool", l.tool.Name, "error", err)
			return
		}
		l.pending.Stored(place)
	case inTime:
	case change.Grants():
		log.Error("grant ignored: the call is already over", "tool", l.tool.Name, "change", change.Kind)
	default:
		// A removal counts even from a handler that outlasted its timeout.
		if err := l.storeNow(ctx, change); err != nil {
			log.Error("late removal not stored yet", "tool", l.tool.Name, "error", err)
		}
	}
}

// fault fails the call for a mistake in its handler.
func (l *ledger) fault(err error) {
	l.view.server.log.Error("call failed by its handler's use of the session", "tool", l.tool.Name, "error", err)
	l.pending.Fault(err)
}

// storeNow stores a removal that cannot wait for the commit, or comes after it.
func (l *ledger) storeNow(ctx context.Context, change policy.Change) error {
	w := l.newWrite([]policy.Change{change}, news{}, false)
	err := l.perform(ctx, w)
	l.tell(ctx, w)
	return err
}

// tell sees to it that clients hear of what a write apart from the commit has changed.
func (l *ledger) tell(ctx context.Context, w *write) {
	catalog := l.view.catalog
	before := l.baseline.At(w.before)
	if !l.leaveUntold(catalog.Differ(0, w.commit.Affected, before, l.baseline.At(w.applied.Next))) {
		after := l.view.at(ctx, w.applied.Next)
		after.publish(ctx, catalog.Differ(0, catalog.All(), before, after.facts), "")
	}
}

// leaveUntold leaves changed lists for the commit to tell of. It reports false if it is too late for that.
func (l *ledger) leaveUntold(changed policy.Lists) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.untold |= changed
	return !l.committed
}

// receipt is what a commit did.
type receipt struct {
	// after is the session as the call leaves it.
	after view
	news  news
	// wrote says that the call has stored something, now or while its handler ran.
	wrote bool
	// compared says that after has been compared with the baseline.
	compared bool
	// applied is what the commit stored, and what it left out.
	applied policy.Applied
	// unclaimed says that grants were stored, but the claim had lapsed before that was confirmed.
	unclaimed bool
}

// commit stores the call's last changes in one atomic update. earlier is the
// request's news so far. If publish is set, the update carries the news to the
// session's streams. The receipt is good even with an error.
func (l *ledger) commit(ctx context.Context, changes []policy.Change, earlier news, publish bool) (receipt, error) {
	l.mu.Lock()
	l.committed = true
	latest := l.latest
	earlier.changed |= l.untold
	l.mu.Unlock()

	done := receipt{after: l.view, news: earlier, wrote: latest != nil}
	before := cmp.Or(latest, l.view.facts.State)
	after := before
	var err error
	if len(changes) > 0 {
		w := l.newWrite(changes, earlier, publish)
		err = l.perform(ctx, w)
		before, after = w.before, w.applied.Next
		done.news, done.applied = w.news, w.applied
		done.wrote = done.wrote || err == nil
		done.unclaimed = l.claim.Lost() && slices.ContainsFunc(w.applied.Changes, policy.Change.Grants)
	}
	if !done.wrote && after == before && !l.mayMoveConditions() {
		return done, err
	}
	done.after = l.view.at(ctx, after)
	done.compared = true
	catalog := l.view.catalog
	done.news.changed = catalog.Differ(done.news.changed, catalog.Conditional(), l.baseline.At(before), done.after.facts)
	return done, err
}

// mayMoveConditions reports whether the handler could change what a when= method reads.
func (l *ledger) mayMoveConditions() bool {
	return len(l.view.catalog.Conditional()) > 0 && !l.tool.OnlyReads()
}

func (l *ledger) newWrite(changes []policy.Change, earlier news, publish bool) *write {
	began := l.view.facts.State
	w := &write{ledger: l, earlier: earlier, publish: publish}
	if l.tool.For > 0 {
		changes = policy.Lasting(changes, now()+policy.Instant(l.tool.For.Milliseconds()))
	}
	w.commit = policy.Commit{Changes: changes, Affected: l.view.catalog.Affected(changes), Tool: l.tool, Began: began, Roles: l.view.facts.Roles}
	if l.view.session.outlivesSession() {
		w.commit.Begin = l.view.begin
	}
	w.revokesItself = slices.ContainsFunc(changes, func(change policy.Change) bool { return change.RevokesTool(l.tool) })

	l.mu.Lock()
	defer l.mu.Unlock()
	w.known = cmp.Or(l.latest, began)
	w.commit.Dropped = l.dropped
	if l.view.unsettled {
		w.dropForDebts()
	}
	if w.revokesItself {
		l.selfRevocations++ // ahead of the write, which another of the call's own may see
		if l.job != nil {
			l.job.RevokedItself.Store(true)
		}
	}
	return w
}

// perform runs a write and audits it. If it fails, its removals become a debt.
func (l *ledger) perform(ctx context.Context, w *write) error {
	err := w.run(ctx)
	if err == nil {
		l.note(w)
	} else {
		w.fallBack(ctx)
	}
	audited := w.applied.Changes
	if err != nil && !certainlyUnwritten(err) {
		audited = w.commit.Changes // the grants may have landed too
	}
	l.audit(ctx, audited, err == nil)
	return err
}

func (l *ledger) audit(ctx context.Context, changes []policy.Change, confirmed bool) {
	for _, change := range changes {
		if change.Kind == policy.NoteSuccess {
			continue // the call's own event says that
		}
		e := changeEvent(l.tool.Name, change, confirmed)
		if change.Until != 0 {
			e.Duration = l.tool.For
		}
		l.view.audit(ctx, e)
	}
}

func (l *ledger) auditFields() []slog.Attr {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.fields)
}

// otherWriteRevokesTool reports whether the call has revoked its own tool, or is
// doing so now, in any write but the one that asks.
func (l *ledger) otherWriteRevokesTool(thisOneDoes bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if thisOneDoes {
		return l.selfRevocations > 1
	}
	return l.selfRevocations > 0
}

// note keeps what a write found out for the call's later ones.
func (l *ledger) note(w *write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = w.applied.Next
	l.dropped = cmp.Or(l.dropped, w.applied.Dropped)
}
