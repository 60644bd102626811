package session

// A label is stored before the text that it stands for can reach the model. If it cannot be
// stored, that text does not go.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
)

// TaintFromCode is Taint for ctx.Taint. After an error, nothing of the handler's may be sent.
func (wr *Writer) TaintFromCode(ctx context.Context, labels []string) error {
	err := policy.CheckLabels(labels)
	switch {
	case !wr.MayTaint():
		err = errReadOnly
	case err == nil:
		err = wr.Taint(ctx, labels)
	}
	// A task outlives its session, and labels whichever reads its result.
	if wr.Task != nil && (err == nil || errors.Is(err, ErrNoSuchSession)) {
		wr.Task.Label(labels)
		return nil
	}
	if err != nil {
		wr.withholds.Store(true)
		wr.Fail(fmt.Errorf("taint: %w", err))
	}
	return err
}

// Withholds reports whether TaintFromCode has failed.
func (wr *Writer) Withholds() bool { return wr.withholds.Load() }

// MayTaint reports whether the writer's code may label the session.
func (wr *Writer) MayTaint() bool { return !wr.ReadOnly || wr.MaySend }

// Labels returns those that the session had after the writer's last write, or nil if it has made none.
func (wr *Writer) Labels() policy.Set[string] {
	wr.mu.Lock()
	defer wr.mu.Unlock()
	if wr.latest == nil {
		return nil
	}
	return wr.latest.Session.Labels
}

// Taint stores labels for the conversation and then for the session, unless each has them.
func (wr *Writer) Taint(ctx context.Context, labels []string) error {
	if len(labels) == 0 || wr.wroteLabels(labels) {
		return nil
	}
	if err := wr.View.remember(ctx, labels); err != nil || wr.View.SessionHas(labels) {
		return err
	}
	change := policy.Change{Kind: policy.Taint, Names: slices.Clone(labels), Conversation: wr.View.ConversationRef()}
	w := wr.newWrite([]policy.Change{change}, ListChanges{}, false)
	if err := w.run(ctx); err != nil {
		if !storage.NothingWritten(err) {
			wr.View.Publish(ctx, wr.View.Catalog.VaryingForAny(), "") // the label may have been stored
		}
		return err
	}
	if !w.applied.Next.Exists() {
		return ErrNoSuchSession
	}
	wr.note(w)
	wr.mu.Lock()
	wr.tainted = wr.tainted.With(labels...)
	wr.mu.Unlock()
	wr.audit(ctx, w.applied.Changes, true)
	wr.tell(ctx, w)
	return nil
}

// SessionHas reports whether the session needs no write to have labels from the request's conversation.
func (v *View) SessionHas(labels []string) bool {
	session, ref := &v.Facts.State.Session, v.ConversationRef()
	return v.Facts.EveryLabel || session.Labels.HasAll(labels) && (ref == "" || slices.Contains(session.Conversations, ref))
}

func (wr *Writer) wroteLabels(labels []string) bool {
	wr.mu.Lock()
	defer wr.mu.Unlock()
	return wr.tainted.HasAll(labels)
}
