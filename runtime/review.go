package runtime

// What a call is, and whose word it needs: before=, describe= and the waivers. Nothing here asks or
// waits for a person, so a call can be reviewed again while it holds its session's claim.

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/auth"
	"github.com/nitrogen/nitrogen/runtime/internal/intent"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/question"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// needs is what a call must get from people before it can run.
type needs struct {
	// answers are to the questions of its before= method. Until it has them, the rest is not known.
	answers       mcp.InputRequests
	yes, approval bool
	// posted is its question on a page, if it has one. Until that is answered, the rest is not known either.
	posted *question.Question
}

func (n needs) any() bool { return len(n.answers) > 0 || n.yes || n.approval || n.posted != nil }

// review holds the call to its guards, in the session as checkSession has last seen it.
// An outcome ends the call: it is a refusal, an earlier result, or the task that the call has joined.
func (c *call) review(ctx context.Context) (needs, *outcome) {
	c.reviewed = c.request.view.Facts.State
	open, err := c.request.openQuestions(ctx)
	if err != nil {
		return needs{}, c.refuseIf(ctx, err)
	}
	if !c.tool.IsGuarded() && c.round.IsFirst() && len(open) == 0 {
		return needs{}, nil
	}
	if refusal := c.takeAnswer(ctx); refusal != nil {
		return needs{}, refusal
	}
	if refusal := c.identify(ctx); refusal != nil {
		return needs{}, refusal
	}
	// A call that has got further by itself does not go back to a question of an earlier repeat.
	if earlier := c.round.Earlier(); earlier.Round == 0 || earlier.Link {
		if posted := c.questionAmong(open); posted != nil {
			return needs{posted: posted}, nil
		}
	}
	if answered := c.awaitTurn(ctx); answered != nil {
		return needs{}, answered
	}
	if questions, refusal := c.precheck(ctx); refusal != nil || len(questions) > 0 {
		return needs{answers: questions}, refusal
	}
	if joined := c.joinTask(ctx); joined != nil {
		return needs{}, joined
	}
	if refusal := c.describe(ctx); refusal != nil {
		return needs{}, refusal
	}
	return c.unmetGuards(ctx), nil
}

// identify works out the call's intent. Whatever people have said of another is forgotten.
func (c *call) identify(ctx context.Context) *outcome {
	var err error
	if c.intent, err = c.intentOf(c.input); err != nil {
		return c.refuseIf(ctx, policy.NotRun(policy.InvalidArguments, c.tool, err))
	}
	earlier := c.round.Earlier()
	was, now := earlier.For, c.intent.Fingerprint
	change := now.ChangeFrom(was.Undescribed())
	if change == "" {
		return nil
	}
	c.forgetAnswers(change)
	earlier.For = now
	if now.Received != was.Received {
		earlier.Unpaid, earlier.Charged = true, nil // an earlier round has paid for other arguments
	}
	if c.request.job != nil && now.OfTask() != was.OfTask() {
		return c.retarget(ctx)
	}
	return nil
}

func (c *call) intentOf(input any) (made *intent.Intent, _ error) {
	r := c.request
	from := intent.Source{Client: r.sender.Owner.Client, Tool: c.tool, Sent: c.in.Arguments, State: c.reviewed, Catalog: r.view.Catalog}
	if r.sender.caller != nil {
		from.Caller = auth.Identity(r.sender.caller.Identity)
	}
	// Any other tool is identified only once it has asked, when its handler may have changed the input.
	if c.tool.IsGuarded() && c.tool.Handler.Raw == nil {
		from.Input = input
	}
	err := c.contain(func() (err error) {
		made, err = intent.New(from)
		return err
	})
	return made, err
}

// checkRepeatable refuses a call whose arguments decode differently each
// time. No yes could be for the run that follows it.
func (c *call) checkRepeatable(ctx context.Context) *outcome {
	if c.intent.Fingerprint.Received == "" {
		return nil
	}
	again, err := withOwnInput(ctx, c, func(_ context.Context, input any) (*intent.Intent, error) { return c.intentOf(input) })
	if err == nil && again.Fingerprint.Received == c.intent.Fingerprint.Received {
		return nil
	}
	c.request.server.log.Error(
		"a guarded tool's input decodes differently each time; set defaults that vary in its handler", "tool", c.tool.Name)
	return c.refuseIf(ctx, policy.NotRun(policy.InvalidArguments, c.tool,
		"it gives its arguments other values each time, so nobody can agree to them; pass every argument, or tell the server's author"))
}

// forgetAnswers makes the call ask anew. change says why, if anyone had been asked.
func (c *call) forgetAnswers(change string) {
	earlier := c.round.Earlier()
	if earlier.Round > 0 || earlier.Confirmed || earlier.Request != "" {
		c.changed = change
	}
	earlier.ForgetAnswers()
	c.approval, c.passed = nil, nil
}

// prechecked is what is left of a run of a before= method that has let the call pass.
type prechecked struct {
	fields []slog.Attr
	hadYes bool
}

// precheck runs the tool's before= method, which may refuse the call or have questions about it.
// It may have effects, such as using up a code, so it runs once in a round unless the intent changes.
func (c *call) precheck(ctx context.Context) (mcp.InputRequests, *outcome) {
	// The other methods are about to run again, and add their fields again.
	if c.passed != nil {
		c.fields.set(c.passed.fields)
		return nil, nil
	}
	c.fields.set(nil)
	if c.tool.Before == nil {
		return nil, nil
	}
	guess, err := c.metered().ChargeGuess(ctx)
	if err != nil {
		return nil, c.refuseIf(ctx, err)
	}
	questions, err := c.runBefore(ctx)
	if err == nil || len(questions) > 0 {
		c.metered().Refund(ctx, guess)
	}
	if len(questions) > 0 {
		recalled, errRecall := c.recallAnswers(ctx)
		if errRecall != nil {
			return nil, c.refuseIf(ctx, errRecall)
		}
		if recalled {
			return c.precheck(ctx)
		}
		return questions, nil
	}
	if err != nil {
		return nil, c.refuseForMethod(ctx, policy.Precheck, err)
	}
	c.passed = &prechecked{fields: c.fields.all(), hadYes: c.round.HasYes()}
	return nil, nil
}

func (c *call) runBefore(ctx context.Context) (mcp.InputRequests, error) {
	c.round.Reset()
	defer c.round.Restart()
	method := c.speaking(ctx)
	method.round = &c.round
	err := c.contain(func() error {
		input, err := c.bind()
		if err != nil {
			return err
		}
		return c.tool.Before(method, input)
	})
	if fault := c.endSpeaking(ctx, method); fault != nil {
		return nil, fault
	}
	return c.round.Open(), err
}

// describe adds the words of the tool's describe= method to the intent.
// A yes or an approval for other words is forgotten.
func (c *call) describe(ctx context.Context) *outcome {
	description, err := c.description(ctx)
	if err != nil {
		return c.refuseForMethod(ctx, policy.Undescribed, err)
	}
	c.intent.Describe(description)

	earlier, now := c.round.Earlier(), c.intent.Fingerprint
	change := now.ChangeFrom(earlier.For)
	earlier.For = now
	if change == "" || !earlier.Confirmed && earlier.Approval == "" && c.approval == nil {
		return nil
	}
	c.forgetAnswers(change)
	return startOver // before= may have gone by an answer that is now forgotten
}

func (c *call) description(ctx context.Context) (description string, _ error) {
	if c.tool.Describe == nil {
		return "", nil
	}
	method := c.speaking(ctx)
	err := method.consult(func() (err error) {
		description, err = withOwnInput(method, c, c.tool.Describe)
		return err
	})
	return description, cmp.Or(c.endSpeaking(ctx, method), err)
}

// refuseForMethod ends the call with the error of a before= or describe= method. Its text may
// quote what the tool reads, so the session gets the tool's labels first.
func (c *call) refuseForMethod(ctx context.Context, reason policy.Reason, err error) *outcome {
	if err := c.label(ctx, c.tool, c.tool.Taints); err != nil {
		return c.refuseIf(ctx, err)
	}
	o := c.request.failed(ctx, c.tool, err)
	o.reason = reason
	return c.refuse(ctx, o)
}

// unmetGuards returns which of confirm and approval= the call has neither met nor had waived.
func (c *call) unmetGuards(ctx context.Context) needs {
	earlier := c.round.Earlier()
	n := needs{
		yes:      c.request.view.Facts.MustConfirm(c.tool) && !earlier.Confirmed,
		approval: c.tool.NeedsApproval() && c.approval == nil && earlier.Approval == "",
	}
	c.waived = nil
	if n.yes && c.isWaived(ctx, c.tool.WaiveConfirm) {
		n.yes = false
		c.waived = append(c.waived, "confirm")
	}
	// No waiver was written for a tool that its label hides.
	if c.request.view.Facts.Doubts(c.tool.Unless) != nil && !earlier.Confirmed {
		n.yes, c.waived = true, nil
	}
	// Answers that were given for a request let the call run only as that request, and so only once.
	if n.approval && earlier.Request == "" && c.isWaived(ctx, c.tool.WaiveApproval) {
		n.approval = false
		c.waived = append(c.waived, "approval")
	}
	return n
}

// isWaived asks a waive= method, which may be nil. Whatever goes wrong in it waives nothing.
func (c *call) isWaived(ctx context.Context, waiver wiring.Waiver) (waives bool) {
	if waiver == nil {
		return false
	}
	// The method and another server's handler might not read the same one of two such arguments.
	if c.tool.Handler.Raw != nil && c.tool.InputSchema.HasCaseTwins(c.in.Arguments) {
		return false
	}
	r := c.request
	method := r.sender.reading(ctx, r.view, c.tool)
	method.fields = &c.fields
	err := method.consult(func() (err error) {
		waives, err = withOwnInput(method, c, waiver)
		return err
	})
	if err != nil {
		r.server.logFailure("waive= method failed, so nothing is waived", c.tool.Name, err)
	}
	return waives && err == nil
}
