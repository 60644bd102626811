package runtime

// A call, from the rule to the reply. Every way to reach a tool, a prompt or a
// resource comes through Invoke. The file reads in the order that things happen.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/approvals"
	"github.com/nitrogen/nitrogen/runtime/internal/budget"
	"github.com/nitrogen/nitrogen/runtime/internal/claim"
	"github.com/nitrogen/nitrogen/runtime/internal/dialogue"
	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// call is one round of an invocation, in which its handler runs at most once.
type call struct {
	request *request
	in      wire.Invocation
	// tool is nil if the server has none of that name.
	tool *policy.Tool
	// origin are the facts before the call opened the gate. It is nil if it did not.
	origin *policy.Facts
	notes  disclosure.Notes
	news   news
	settled
	// charged is what this round has added to budgets, and taken the approval that it has used.
	charged []budget.Charge
	taken   *approvals.Request
	// relayed says that the call waits for a task whose own reports reach its client.
	relayed bool

	// These three are what the handler reaches through its ExecutionContext.
	ledger   ledger
	round    dialogue.Round
	reporter wire.Reporter
	// ran says that the handler has been called. Middleware may keep it from that.
	ran atomic.Bool
	// overdue is closed when a handler that was given up on returns after all.
	overdue chan struct{}
}

// settled is what the steps before the claim have found out. A task takes it over from its request.
type settled struct {
	// input is the handler's.
	input any
	// consulted is the state in which it was settled who must agree to the call, or nil.
	consulted *policy.State
	// consent is [AuditEvent.Consent], and approval the id of the call's request, if it has one.
	consent, approval string
	// spent says that the state of the round before has been used up.
	spent bool
}

// Invoke implements [wire.Tools].
func (r *request) Invoke(ctx context.Context, in wire.Invocation) wire.Outcome {
	c := r.newCall(in, news{})
	o := c.perform(ctx)
	// A client of the initialize era does not repeat its request with the answers, so we do.
	for o.Asks() && !r.message.Modern {
		answers, unanswered := c.collectAnswers(ctx, o)
		if unanswered != nil {
			o = unanswered
			break
		}
		in.MultiRoundTripParams = answers
		c = r.newCall(in, c.news)
		o = c.perform(ctx)
	}
	r.announce(ctx, c.news)

	switch {
	case o.Asks(), o.Task != nil:
		return o.Outcome
	case in.Kind == policy.KindTool:
		return c.notes.AddTo(o.Outcome, r.view.catalog)
	}
	return c.asSent(o)
}

func (r *request) newCall(in wire.Invocation, earlier news) *call {
	c := &call{request: r, in: in, news: earlier}
	switch in.Kind {
	case policy.KindTool:
		c.in.Name, c.in.Arguments = r.toolCall.Name, r.toolCall.Arguments
		c.tool = r.view.catalog.Find(in.Kind, c.in.Name)
	case policy.KindPrompt:
		c.tool = r.view.catalog.Find(in.Kind, in.Name)
	default:
		c.tool, c.in.Arguments = r.view.catalog.Resolve(in.Name)
	}
	client := r.profile()
	c.reporter.Request, c.reporter.Meta, c.reporter.LogLevel = r.message, in.Meta, client.LogLevel
	if r.job != nil {
		c.reporter.Keep = r.job.Progress
	}
	if r.message.Modern || r.message.Peer != nil {
		c.round.Client = client // otherwise no question could reach it
	}
	return c
}

// perform runs one round. Each step returns the refusal that ends it, or nil.
func (c *call) perform(ctx context.Context) *outcome {
	if refusal := c.admit(ctx); refusal != nil {
		return refusal
	}
	if err := c.bind(); err != nil {
		return c.decline(ctx, reasons.InvalidArguments, err.Error())
	}
	if joined := c.joinTask(ctx); joined != nil {
		return joined
	}
	if refusal := c.consult(ctx); refusal != nil {
		return refusal
	}
	if c.beginsTask() {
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
	for _, step := range [...]func(*call, context.Context) *outcome{(*call).recheck, (*call).pay, (*call).useApproval, (*call).checkLapses, (*call).taint} {
		if refusal := step(c, claimed); refusal != nil {
			c.giveBack(claimed)
			c.release()
			return nil, refusal
		}
	}
	return claimed, nil
}

// giveBack returns what a call that did not run has used up. Its rate is given back at the end of its request.
func (c *call) giveBack(ctx context.Context) {
	c.refundBudgets(ctx)
	c.putApprovalBack(ctx)
}

// release gives up the session's claim, if the call has it, once its handler has returned.
func (c *call) release() {
	if held := c.ledger.claim; held != nil {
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
		c.giveBack(ctx)
		return c.refuseForMiddleware(ctx, o)
	}
	c.request.prepaid = nil // so that it is not given back
	c.auditRun(ctx, o, time.Since(start))
	if o.Asks() {
		return c.sealQuestions(ctx, o)
	}
	return o
}

// refuseForMiddleware ends a round in which middleware has not passed the call on. It may have asked something first.
func (c *call) refuseForMiddleware(ctx context.Context, o *outcome) *outcome {
	o.reason = reasons.Middleware
	c.refuse(ctx, o)
	if !o.Asks() {
		return o
	}
	c.request.refund(ctx)
	return c.sealQuestions(ctx, o)
}

// admit applies the rule, and checks what else came with the call.
func (c *call) admit(ctx context.Context) *outcome {
	r := c.request
	// The state is opened first, so that a refusal still brings the notes of the earlier rounds.
	badState := c.openState(ctx)
	switch {
	case r.toolCall.Mistake != "":
		return c.decline(ctx, reasons.MalformedCall, r.toolCall.Mistake)
	case c.handleLost():
		return c.decline(ctx, reasons.UnknownSession, disclosure.UnknownHandle)
	case r.view.catalog.Disclosure() == policy.Inline && r.toolCall.Name == disclosure.ListTools:
		return &outcome{Outcome: disclosure.ListVisible(r.view.catalog, r.view.facts)}
	}
	if answered := c.followTask(ctx, badState); answered != nil {
		return answered
	}
	if err := c.passGate(ctx); err != nil {
		return c.storeFailed(ctx, err)
	}
	if refusal := c.applyRule(ctx); refusal != nil {
		return refusal
	}
	if c.origin != nil && c.tool.Destructive == wiring.Yes {
		return c.decline(ctx, reasons.BriefingFirst,
			fmt.Sprintf("%s is destructive, so it was not run. Read the briefing above, and repeat the call if it still applies.", c.tool))
	}
	if !r.toolCall.Wrapped {
		if mismatch := r.message.CheckHeaders(c.tool, c.in.Arguments); mismatch != nil {
			return c.reject(ctx, reasons.HeaderMismatch, mismatch)
		}
	}
	if badState != nil {
		return c.reject(ctx, reasons.BadRequestState, badState)
	}
	return nil
}

// handleLost reports whether the call's handle names no session. One that has
// never changed was given to no one, though the client may have worked it out.
func (c *call) handleLost() bool {
	r := c.request
	return r.toolCall.Handle != "" && r.view.facts.State.Session.Revision == 0
}

// passGate opens the gate for a call that only the gate keeps out, if the gate
// allows that. It stays open whatever becomes of the call.
func (c *call) passGate(ctx context.Context) error {
	r := c.request
	gates := r.view.catalog.Gates()
	if len(gates) == 0 || gates[0].Intercept == nil || c.in.Kind != policy.KindTool || !r.view.session.exists() {
		return nil
	}
	origin := r.view.facts
	if origin.Obstacle(c.tool).Reason != reasons.Gate || !origin.Visible(gates[0]) {
		return nil
	}
	opened := origin.State.Clone()
	opened.Session.GateOpen = true
	if !r.view.at(ctx, opened).facts.Visible(c.tool) {
		return nil
	}

	briefing := gates[0].Intercept(ctx, c.tool.Name, c.in.Arguments)
	if err := c.beginSession(ctx); err != nil {
		return err
	}
	changes := r.view.catalog.WithNote(r.view.facts.State, gates[0], []policy.Change{{Kind: policy.OpenGate}})
	opening := ledger{view: r.view, tool: c.tool, baseline: r.view.facts}
	done, err := opening.commit(ctx, changes, c.news, false)
	if err != nil {
		return err
	}
	c.takeReceipt(done, origin)
	if r.view.facts.State.Session.GateOpen {
		c.notes.Briefing, c.origin = briefing, &origin
	}
	return nil
}

func (c *call) applyRule(ctx context.Context) *outcome {
	r := c.request
	catalog, facts := r.view.catalog, r.view.facts
	obstacle := facts.Obstacle(c.tool)
	if obstacle.Reason == "" {
		return nil
	}
	o := &outcome{reason: obstacle.Reason, obstacle: obstacle}
	if catalog.Disclosure() == policy.Static && c.in.Kind == policy.KindTool && c.tool != nil && catalog.Listed(facts, c.tool) {
		o.Outcome = wire.ToolError(disclosure.TooEarly(catalog, facts, c.tool, obstacle))
	} else {
		o.Failure = wire.NotEnabled(c.in.Kind, c.in.Name, r.message.Modern)
	}
	return c.refuse(ctx, o)
}

// consult puts a guarded call to the people who must agree to it. It comes before the
// claim, so that the session is not held while they think.
func (c *call) consult(ctx context.Context) *outcome {
	if !c.tool.MayAsk() {
		return nil
	}
	if refusal := c.recheck(ctx); refusal != nil {
		return refusal
	}
	if refusal := c.precheck(ctx); refusal != nil {
		return refusal
	}
	return c.obtainConsent(ctx)
}

// claim takes the session's claim for an exclusive tool, and reads the session again.
// The context that it returns ends if the claim is lost.
func (c *call) claim(ctx context.Context) (context.Context, *outcome) {
	r := c.request
	if !c.tool.Exclusive || !r.view.session.shared() {
		return ctx, nil
	}
	claimed, held, err := r.server.sessions.Claim(ctx, notify.Key(r.view.session.key))
	if errors.Is(err, claim.ErrBusy) && transport.Cancelled(ctx) {
		return nil, c.decline(ctx, reasons.Cancelled, c.tool.String()+" was cancelled before it ran.")
	}
	if errors.Is(err, claim.ErrBusy) {
		return nil, c.decline(ctx, reasons.SessionBusy, "The session is busy with another call, so this one was not run. Try again when that has finished.")
	}
	if err != nil {
		return nil, c.storeFailed(ctx, err)
	}
	if refusal := r.readAgain(claimed); refusal != nil {
		held.Release()
		return nil, refusal
	}
	c.ledger.claim = held
	return claimed, nil
}

// recheck applies the rule to the session that the handler will run in.
func (c *call) recheck(ctx context.Context) *outcome {
	if len(c.tool.OnSuccess)+len(c.tool.OnFailure) > 0 && !c.request.view.session.exists() {
		return c.notRun(ctx, reasons.NoSession, errNoSession)
	}
	if err := c.beginSession(ctx); err != nil {
		return c.storeFailed(ctx, err)
	}
	if c.handleLost() {
		return c.decline(ctx, reasons.UnknownSession, disclosure.UnknownHandle)
	}
	if refusal := c.applyRule(ctx); refusal != nil {
		return refusal
	}
	if c.consulted != nil && c.consulted != c.request.view.facts.State {
		return c.obtainConsent(ctx) // the session may have been labelled while the call waited
	}
	return nil
}

// checkLapses applies the rule once more if something has lapsed since the session was read.
func (c *call) checkLapses(ctx context.Context) *outcome {
	r := c.request
	present := asOfNow(r.view.catalog, r.view.facts.State)
	if present == r.view.facts.State {
		return nil
	}
	r.view = r.view.at(ctx, present)
	return c.applyRule(ctx)
}

// beginSession makes a named session exist before the handler runs, so that the
// commit can tell if it has ended.
func (c *call) beginSession(ctx context.Context) error {
	r := c.request
	session := r.view.session
	if !session.beginsOnUse() || r.view.facts.State.Exists() {
		return nil
	}
	begun, err := r.server.sessions.update(ctx, session.key, r.view.facts.State, terms.Terms{}, func(current *policy.State) (*policy.State, []notify.Event, error) {
		if current.Exists() {
			return current, nil, nil
		}
		return r.view.begin(current), nil, nil
	})
	if err == nil {
		r.view = r.view.at(ctx, begun)
	}
	return err
}

// openLedger readies the ledger for the handler's changes.
func (c *call) openLedger() {
	r, l := c.request, &c.ledger
	l.view, l.tool, l.baseline, l.job = r.view, c.tool, r.view.facts, r.job
	if r.view.answers == nil {
		return
	}
	l.baseline.Answers = r.recall.Fill(r.view.facts.State, r.view.answers)
	if l.mayMoveConditions() {
		// What cannot be recalled must be asked now, before the handler changes it.
		for _, t := range r.view.catalog.Conditional() {
			l.baseline.Visible(t)
		}
	}
}

// commit ends the handler's run. It stores the changes that the outcome allows,
// and adds to the outcome whatever could not be done.
func (c *call) commit(ctx context.Context, o *outcome) *outcome {
	r := c.request
	c.round.Close()
	c.reporter.Close()
	made, fault := c.ledger.pending.Close()
	if fault != nil {
		o = o.withNotice(reasons.Misused, fmt.Sprintf("%s ran, but failed and granted nothing: %v.", c.tool, fault))
	}
	if c.ledger.withholds.Load() {
		o = &outcome{reason: reasons.Withheld, Outcome: wire.ToolError(c.tool.String() + " ran, but its result is withheld: the session could not be labelled.")}
	}
	var changes []policy.Change
	switch {
	case o.Asks(), !c.mayHaveRun():
		changes = policy.Removals(made)
	case o.succeeded && fault == nil:
		changes = slices.Concat(c.tool.OnSuccess, made)
		if r.view.session.exists() {
			changes = r.view.catalog.WithNote(r.view.facts.State, c.tool, changes)
		}
	default:
		changes = slices.Concat(c.tool.OnFailure, policy.Removals(made))
	}

	// In the initialize era all the rounds are one request, which notifies once.
	lastRound := !o.Asks() || r.message.Modern || r.job != nil
	if len(changes) > 0 {
		c.news.told = r.toldWithReply()
	}
	done, err := c.ledger.commit(ctx, changes, c.news, lastRound)
	c.takeReceipt(done, *cmp.Or(c.origin, &c.ledger.baseline))
	return c.withShortfall(o, changes, done, err)
}

// takeReceipt notes what a commit did, for the reply and the notifications.
func (c *call) takeReceipt(done receipt, origin policy.Facts) {
	r := c.request
	c.news = done.news
	if !done.compared {
		return
	}
	r.view = done.after
	c.notes.NoteChanges(r.view.catalog, origin, r.view.facts)
	r.recall.Keep(r.view.facts.State, r.view.answers)
	if done.wrote && r.server.config.handles && r.view.facts.State.Session.Revision > 0 {
		c.notes.Handle = r.view.session.handle
	}
}
