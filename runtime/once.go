package runtime

// once=: a repeat of a call with the same key does not run.

import (
	"context"
	"errors"
	"strconv"

	"github.com/nitrogen/nitrogen/runtime/internal/once"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// awaitTurn waits for any other call with the same key, and answers a repeat. It returns nil for a call that goes on.
func (c *call) awaitTurn(ctx context.Context) *outcome {
	r := c.request
	if c.tool.Once == "" {
		return nil
	}
	if r.turn == nil {
		if c.repeatsRunningTask(ctx) {
			return nil
		}
		turn, err := once.Await(ctx, c.intent, &r.view, r.server.config.taskWait)
		if err != nil {
			return c.refuseIf(ctx, err)
		}
		r.turn = turn
		if turn.Waited() {
			return startOver
		}
	}
	if !r.turn.IsRepeat() {
		return nil
	}
	first, err := r.turn.Replay(ctx, c.intent, r.place(r.view.Facts.State), r.sender.roles())
	if err == nil {
		err = c.label(ctx, c.tool, first.Labels)
	}
	if err != nil {
		return c.refuseIf(ctx, err)
	}
	return c.refuse(ctx, &outcome{Outcome: wire.Outcome{Result: first.Result}, reason: policy.Replayed})
}

// repeatsRunningTask reports whether the call is about to join a task, which has the turn.
func (c *call) repeatsRunningTask(ctx context.Context) bool {
	if !c.beginsTask() {
		return false
	}
	id, _ := c.request.server.tasks.Find(ctx, c.asTask()) // joinTask gets the same error
	return id != ""
}

// place returns a secret that tells the request's session from every other, and from itself
// before a reset. On a byte stream with no session it stands for the connection. Otherwise it is empty.
func (r *request) place(state *policy.State) string {
	switch session := &state.Session; {
	case session.ID != "":
		return seal.Digest(r.view.Name.Key.Session, session.ID, strconv.FormatUint(session.ResetAt, 10))
	case r.sender.local != nil:
		return r.sender.local.own.Handle
	}
	return ""
}

// storeKey stores the key of a call that is about to run.
func (c *call) storeKey(ctx context.Context) *outcome {
	turn := c.request.turn
	if c.tool.Once == "" {
		return nil
	}
	if turn == nil {
		return startOver // the task that it was to join has ended
	}
	err := turn.Start(ctx, c.intent)
	if errors.Is(err, once.ErrTaken) {
		return startOver
	}
	return c.refuseIf(ctx, err)
}

// finishKey stores what became of a call whose handler may have run. Where that is not known, its key stays as it is.
func (c *call) finishKey(ctx context.Context, o *outcome) {
	r := c.request
	switch {
	case r.turn == nil || c.overdue != nil:
	case o.Asks(), c.verdictOfHandler == handlerFailed, c.verdictOfHandler == handlerDidNothing:
		r.turn.Free(ctx)
	case c.verdictOfHandler == handlerSucceeded:
		result := once.Result{Result: o.Result, Roles: c.secretsFor, Labels: c.writer.Labels().With(c.writer.View.Facts.State.Session.Labels...)}
		began := c.writer.View.Facts.State
		if !began.Exists() {
			began = r.view.Facts.State // the call has begun the session, so no other has changed it
		}
		// Other calls may have changed the session meanwhile. The result is not for what they have left.
		left := c.intent.Fingerprint.In(began.Advance(c.committed, nil), r.view.Catalog)
		r.turn.Finish(ctx, c.intent, result, left, r.place(began))
	}
}

// endTurn lets the next call with the same key go on.
func (r *request) endTurn() {
	r.turn.End()
	r.turn = nil
}
