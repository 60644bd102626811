package runtime

// A call, from the rule to the reply. Every way to reach a tool, a prompt or a
// resource comes through Invoke. The file reads in the order that things happen,
// and perform names each step.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/approval"
	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/intent"
	"github.com/nitrogen/nitrogen/runtime/internal/limit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// call is one round of an invocation, in which its handler runs at most once.
type call struct {
	request *request
	in      wire.Invocation
	// tool is nil if the server has none of that name.
	tool *policy.Tool
	// origin are the facts before the call opened the gate. It is nil if it did not.
	origin      *policy.Facts
	notes       disclosure.Notes
	listChanges session.ListChanges
	reviewResult
	// allowed is the state in which the rule has last let the call pass, or nil.
	allowed *policy.State
	// changed, if set, says why answers that the call had got no longer count.
	changed string
	// startsJob marks the first round of a task.
	startsJob bool
	// labels are those that the call has stored apart from its handler.
	labels policy.Set[string]
	// charged and taken are what this round has used of its limits and as its approval.
	charged []limit.Charge
	taken   *approval.Request

	// committed are the changes that the handler's run has asked to have stored.
	committed []policy.Change
	// secretsFor are the roles whose secrets its result has. Whoever reads that later needs them too.
	secretsFor []string

	// These four are what the handler reaches through its ExecutionContext.
	writer   session.Writer
	fields   auditFields
	round    elicit.Round
	reporter wire.Reporter
	// ran says that the handler has been called. Middleware may keep it from that.
	ran atomic.Bool
	// verdictOfHandler may be read only if the handler is not overdue.
	verdictOfHandler handlerVerdict
	// overdue is closed when a handler that was given up on returns after all.
	overdue chan struct{}
}

// reviewResult is what the steps before the claim have found out. A task takes it over from its request.
type reviewResult struct {
	// input is the handler's.
	input any
	// reviewed is the state in which the call was last reviewed, and intent is what the call is there.
	// A call that has no guard gets an intent only if it asks.
	reviewed *policy.State
	intent   *intent.Intent
	// approval is the call's request as it was last seen, if it has one.
	approval *approval.Request
	// waived is [AuditEvent.Waived].
	waived []string
	// passed is what the tool's before= method has made of this intent, or nil if it is yet to let it pass.
	passed *prechecked
}

// Invoke implements [wire.Tools].
func (r *request) Invoke(ctx context.Context, in wire.Invocation) wire.Outcome {
	defer r.endTurn()
	c := r.newCall(in, session.ListChanges{})
	c, o := c.followPages(ctx, c.perform(ctx))
	// A client of the initialize era does not repeat its request with the answers, so we do.
	for o.Asks() && !r.message.Modern {
		answers, unanswered := c.collectAnswers(ctx, o)
		if unanswered != nil {
			o = unanswered
			break
		}
		in.MultiRoundTripParams = answers
		c = r.newCall(in, c.listChanges)
		c, o = c.followPages(ctx, c.perform(ctx))
	}
	c.announceAndWait(ctx)

	switch {
	case o.Asks(), o.Task != nil:
		return o.Outcome
	case in.Kind == policy.KindTool:
		sent := c.withNotes(o.Outcome)
		if r.sender.host.ParsesText.Is {
			wire.StructureBareJSON(sent.Result)
		}
		return sent
	}
	return c.asSent(o)
}

func (r *request) newCall(in wire.Invocation, earlier session.ListChanges) *call {
	c := &call{request: r, in: in, listChanges: earlier}
	switch in.Kind {
	case policy.KindTool:
		c.in.Name, c.in.Arguments = r.toolCall.Name, r.toolCall.Arguments
		c.tool = r.view.Catalog.Find(in.Kind, c.in.Name)
		if c.tool != nil && r.toolCall.Wrapped && c.tool.IsAppOnly() {
			c.tool = nil // only the model uses call_tool
		}
	case policy.KindPrompt:
		c.tool = r.view.Catalog.Find(in.Kind, in.Name)
	default:
		c.tool, c.in.Arguments = r.view.Catalog.Resolve(in.Name)
	}
	client := r.askable()
	c.round.Pages = r
	c.reporter.Request, c.reporter.Meta, c.reporter.LogLevel = r.message, in.Meta, client.LogLevel
	if r.job != nil {
		c.reporter.Keep = r.job.Progress
	}
	if r.message.Modern || r.message.Peer != nil {
		c.round.Client = client.Capabilities // otherwise no question could reach it
	}
	return c
}

// startOver is the outcome of an attempt that cannot go on from what it knows of the
// session: it has waited for an approver, or it needs a person after all. It holds nothing.
var startOver = new(outcome)

// maxAttempts bounds how often a round starts over. One that waits for a page and then twice for approval needs five.
const maxAttempts = 8

// perform runs one round. Each step returns the refusal that ends it, or nil.
func (c *call) perform(ctx context.Context) *outcome {
	if refusal := c.admit(ctx); refusal != nil {
		return refusal
	}
	input, err := c.bind()
	if err != nil {
		return c.refuseWithText(ctx, policy.InvalidArguments, err.Error())
	}
	c.input = input
	for range maxAttempts {
		if o := c.attempt(ctx); o != startOver {
			return o
		}
		if refusal := c.checkSession(ctx, readAgain); refusal != nil {
			return refusal
		}
	}
	return c.refuseIf(ctx, policy.NotRun(policy.SessionUnsteady, c.tool, "what it would do keeps changing before it can run; try again"))
}

// attempt takes a valid call through its guards to its handler. People are asked
// before the claim is taken, so that the session is not held while they think.
func (c *call) attempt(ctx context.Context) *outcome {
	needed, o := c.review(ctx)
	switch {
	case o != nil:
		return o
	case needed.any():
		return c.obtain(ctx, needed)
	case c.beginsTask():
		return c.startTask(ctx)
	}
	ctx, refusal := c.prepare(ctx)
	if refusal != nil {
		return refusal
	}
	return c.run(ctx)
}

// prepare takes all that the handler's run needs. If it refuses the call, it has taken nothing.
func (c *call) prepare(ctx context.Context) (context.Context, *outcome) {
	claimed, refusal := c.claim(ctx)
	if refusal != nil {
		return nil, refusal
	}
	steps := [...]func(*call, context.Context) *outcome{
		(*call).reviewUnderClaim, (*call).charge, (*call).useApproval, (*call).storeKey, (*call).checkTime, (*call).taint,
	}
	for _, step := range steps {
		if refusal := step(c, claimed); refusal != nil {
			c.refund(claimed)
			c.release()
			c.writer.Claim = nil
			return nil, refusal
		}
	}
	return claimed, nil
}

// refund returns what a call that did not run has used up.
func (c *call) refund(ctx context.Context) {
	c.metered().Refund(ctx, c.charged)
	c.charged = nil
	c.putApprovalBack(ctx)
	c.request.turn.Free(ctx)
}

// refundBudgetsIfNothingDone takes a handler at its word. A round that asks stays counted, since the next takes its place.
func (c *call) refundBudgetsIfNothingDone(ctx context.Context, o *outcome) {
	if c.overdue == nil && c.verdictOfHandler == handlerDidNothing && !o.Asks() {
		c.metered().RefundBudgets(ctx, c.charged)
	}
}

// release gives up the session's claim, if the call has it, once its handler has returned.
func (c *call) release() {
	if held := c.writer.Claim; held != nil {
		c.afterHandler(held.Release)
	}
}

// run runs the handler of a call that has been prepared, and commits its changes.
func (c *call) run(ctx context.Context) *outcome {
	defer c.release()
	start := time.Now()
	output, err := c.invoke(ctx, c.input)
	o := c.commit(ctx, c.bounded(c.outcomeOf(ctx, output, err)))
	if !c.mayHaveRun() {
		c.refund(ctx)
		return c.refuseForMiddleware(ctx, o)
	}
	c.rememberLinks(ctx, o)
	c.refundBudgetsIfNothingDone(ctx, o)
	c.finishKey(ctx, o)
	c.auditRun(ctx, o, time.Since(start))
	if o.Asks() {
		return c.sealQuestions(ctx, o)
	}
	return o
}

// refuseForMiddleware ends a round in which middleware has not passed the call on. It may have asked something first.
func (c *call) refuseForMiddleware(ctx context.Context, o *outcome) *outcome {
	o.reason = policy.Middleware
	c.refuse(ctx, o)
	if !o.Asks() {
		return o
	}
	return c.sealQuestions(ctx, o)
}

// claim takes the session's claim for an exclusive tool. The context that it returns ends if the claim is lost.
func (c *call) claim(ctx context.Context) (context.Context, *outcome) {
	r := c.request
	if !c.tool.Exclusive || !r.view.Name.Shared() {
		return ctx, nil
	}
	claimed, held, err := r.server.sessions.Claim(ctx, r.view.Name.Key)
	if errors.Is(err, storage.ErrBusy) && transport.Cancelled(ctx) {
		return nil, c.refuseWithText(ctx, policy.Cancelled, c.tool.String()+" was cancelled before it ran.")
	}
	if errors.Is(err, storage.ErrBusy) {
		return nil, c.refuseWithText(ctx, policy.SessionBusy,
			"The session is busy with another call, so this one was not run. Try again when that has finished.")
	}
	if err != nil {
		return nil, c.refuseIf(ctx, err)
	}
	c.writer.Claim = held
	return claimed, nil
}

// reviewUnderClaim holds a call that has waited for the claim to the session as the calls ahead of it have left it.
func (c *call) reviewUnderClaim(ctx context.Context) *outcome {
	if c.writer.Claim == nil {
		return nil
	}
	if refusal := c.checkSession(ctx, readAgain); refusal != nil {
		return refusal
	}
	needed, refusal := c.review(ctx)
	if refusal != nil {
		return refusal
	}
	if needed.any() {
		return startOver
	}
	return nil
}

// checkTime refuses a call for which the steps before have taken too long: its task has been
// stopped, its approval has expired, or something that the rule needs has.
func (c *call) checkTime(ctx context.Context) *outcome {
	r := c.request
	switch {
	case r.job.Stopped():
		return c.refuseWithText(ctx, policy.Cancelled, c.tool.String()+" was stopped before it ran.")
	case c.round.Approval() != "" && !time.Now().Before(c.round.Earlier().ApprovalExpires):
		return c.refuseIf(ctx, approval.Explain(c.tool, approval.ErrGone))
	}
	return c.checkSession(ctx, asRead)
}

// charge uses up what the round costs: the state of the round before, and the call's part of its rate and its budgets.
func (c *call) charge(ctx context.Context) *outcome {
	if refusal := c.spendState(ctx); refusal != nil {
		return refusal
	}
	var err error
	c.charged, err = c.metered().Charge(ctx)
	return c.refuseIf(ctx, err)
}

func (c *call) metered() limit.Call {
	r := c.request
	return limit.Call{Meter: r.server.meter, Tool: c.tool, Intent: c.intent, View: &r.view, Round: &c.round}
}

// taint opens the writer, and stores the labels of taints= through it.
func (c *call) taint(ctx context.Context) *outcome {
	r := c.request
	c.writer.Task = r.task()
	c.writer.Open(&r.view, c.tool, r.cachedAnswers)
	err := c.writer.Taint(ctx, c.tool.Taints)
	if errors.Is(err, ErrNoSuchSession) {
		err = policy.NotRun(policy.UnknownSession, c.tool, "its session has ended")
	}
	return c.refuseIf(ctx, err)
}

// commit ends the handler's run. It stores the changes that the outcome allows,
// and adds to the outcome whatever could not be done.
func (c *call) commit(ctx context.Context, o *outcome) *outcome {
	r := c.request
	c.round.Close()
	c.reporter.Close()
	made, fault := c.writer.Pending.Close()
	if fault != nil {
		o = o.withNotice(policy.Misused, fmt.Sprintf("%s ran, but failed and granted nothing: %v.", c.tool, fault))
	}
	if c.writer.Withholds() {
		o = &outcome{
			reason: policy.Withheld, Outcome: wire.ToolError(c.tool.String() + " ran, but its result is withheld: the session could not be labelled."),
		}
	}
	changes := c.writer.Allowed(made, c.mayHaveRun() && !o.Asks(), o.succeeded && fault == nil)

	// In the initialize era all the rounds are one request, which notifies once.
	lastRound := !o.Asks() || r.message.Modern || r.job != nil
	if len(changes) > 0 {
		c.listChanges.Told = r.toldWithReply()
	}
	done, err := c.writer.Commit(ctx, changes, c.listChanges, lastRound)
	c.committed = changes
	c.takeResult(&done, cmp.Or(c.origin, c.writer.Baseline()))
	if reason, notice := c.writer.ExplainIncomplete(changes, &done, err); reason != "" {
		return o.withNotice(reason, notice)
	}
	return o
}

// takeResult notes what a commit did, for the reply and the notifications.
func (c *call) takeResult(done *session.CommitResult, origin *policy.Facts) {
	r := c.request
	c.listChanges = done.ListChanges
	if !done.Compared {
		return
	}
	r.view = done.After
	c.notes.NoteChanges(r.view.Catalog, r.sender.host, *origin, r.view.Facts)
	r.cachedAnswers.Keep(r.view.Facts.State, r.view.Answers)
	if done.Wrote && r.server.config.handles && r.view.Facts.State.Session.Revision > 0 {
		c.notes.Handle = r.view.Name.Handle
	}
}
