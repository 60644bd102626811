package runtime

// taints= and ctx.Taint. A label is stored before the text that it stands for can
// reach the model. If it cannot be stored, that text does not go.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
)

// Taint labels the session at once, as taints= does. Call it before the handler sends
// anything of what it has read. If it returns an error the call fails, and nothing that
// the handler returns or sends from then on reaches the client.
func (e *ExecutionContext) Taint(labels ...string) error {
	l := e.ledger
	err := policy.CheckLabels(labels)
	switch {
	case l.readOnly:
		err = errReadOnly
	case err == nil:
		err = l.taint(e.ctx, labels)
	}
	// A task outlives its session, and labels whichever reads its result.
	if l.job != nil && (err == nil || errors.Is(err, ErrNoSuchSession)) {
		l.job.Label(labels)
		return nil
	}
	if err == nil {
		return nil
	}
	l.withholds.Store(true)
	if e.reporter != nil {
		e.reporter.Close()
	}
	l.fault(fmt.Errorf("taint: %w", err))
	return err
}

// taint stores those of the labels that the session does not carry yet.
func (l *ledger) taint(ctx context.Context, labels []string) error {
	if l.view.facts.Carries(labels) || l.wroteLabels(labels) {
		return nil
	}
	w := l.newWrite([]policy.Change{{Kind: policy.Taint, Names: slices.Clone(labels)}}, news{}, false)
	if err := w.run(ctx); err != nil {
		if !certainlyUnwritten(err) {
			l.view.publish(ctx, l.view.catalog.Varying(), "") // the label may have been stored
		}
		return err
	}
	if !w.applied.Next.Exists() {
		return ErrNoSuchSession
	}
	l.note(w)
	l.audit(ctx, w.applied.Changes, true)
	l.tell(ctx, w)
	return nil
}

func (l *ledger) wroteLabels(labels []string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest != nil && l.view.facts.At(l.latest).Carries(labels)
}

// taint opens the ledger, and stores the labels of taints= through it.
func (c *call) taint(ctx context.Context) *outcome {
	c.openLedger()
	err := c.ledger.taint(ctx, c.tool.Taints)
	switch {
	case errors.Is(err, ErrNoSuchSession):
		return c.notRun(ctx, reasons.UnknownSession, errors.New("its session has ended"))
	case err != nil:
		return c.storeFailed(ctx, err)
	}
	return nil
}
