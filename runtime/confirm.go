package runtime

// before=, confirm and waive=: who is asked about a call before its handler runs.

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/dialogue"
	"github.com/nitrogen/nitrogen/runtime/internal/inert"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
)

// Confirm asks the person a question to which only an explicit yes gives nil. Return
// any error that it gives: [ErrDeclined], [ErrCannotAsk], or [ErrInputRequired], after
// which the handler runs again, as for [Ask].
//
// The message is shown as one line of inert text, so it may quote the arguments. The
// answer holds for that message and this call alone.
func Confirm(ctx context.Context, message string) error {
	e := FromContext(ctx)
	if e == nil || e.round == nil {
		return dialogue.ErrNotRunning
	}
	question, err := dialogue.Confirmation(inert.Text(message))
	if err != nil {
		return &publicError{reason: reasons.TooLongToShow, text: err.Error()}
	}
	key := e.round.NextKey(dialogue.ConfirmKey)
	answers, err := e.Input(mcp.InputRequests{key: question})
	switch {
	case errors.Is(err, ErrCannotAsk):
		return &publicError{reason: reasons.CannotAsk, text: dialogue.CannotConfirm, cause: ErrCannotAsk}
	case err != nil:
		return err
	case !dialogue.IsYes(answers[key]):
		return ErrDeclined
	}
	return nil
}

// The values of [AuditEvent.Consent].
const (
	confirmed = "confirmed"
	waived    = "waived"
)

// precheck runs the tool's before= method, which may refuse the call or ask about it.
func (c *call) precheck(ctx context.Context) *outcome {
	if c.tool.Before == nil {
		return nil
	}
	r := c.request
	reading := r.sender.reading(ctx, r.view, c.tool)
	reading.round = &c.round
	err := c.contain(func() error { return c.tool.Before(reading, c.input) })
	_, fault := reading.ledger.Pending.Close()
	c.round.Restart()
	if open := c.round.Open(); len(open) > 0 && fault == nil {
		if refusal := c.checkLimits(ctx); refusal != nil {
			return refusal
		}
		return c.askFirst(ctx, open, reasons.Asked)
	}
	if err = cmp.Or(fault, err); err != nil {
		o := r.failed(ctx, c.tool, err)
		o.reason = reasons.Precheck
		return c.refuse(ctx, o)
	}
	return nil
}

// obtainConsent lets a call go on if it needs nobody's word, has it, or is waived. Otherwise it asks.
func (c *call) obtainConsent(ctx context.Context) *outcome {
	facts, earlier := c.request.view.Facts, &c.round.Earlier
	c.consulted, c.consent = facts.State, ""
	if earlier.Refused() {
		if refusal := c.spendState(ctx); refusal != nil {
			return refusal
		}
		return c.decline(ctx, reasons.Declined, fmt.Sprintf("%s was not run: the user declined. Do not try it again, or another way, unless they ask.", c.tool))
	}
	if earlier.Confirmed {
		c.consent = confirmed
	}
	needsYes := facts.MustConfirm(c.tool) && !earlier.Confirmed
	needsApproval := c.tool.Approval.Role != "" && c.approval == "" && earlier.Approval == ""
	switch {
	case !needsYes && !needsApproval:
		return nil
	case c.isWaived(ctx):
		c.consent = waived
		return nil
	case needsApproval:
		return c.awaitApproval(ctx, needsYes)
	}
	return c.askToConfirm(ctx)
}

// isWaived asks the tool's waive= method. Whatever goes wrong in it waives nothing.
func (c *call) isWaived(ctx context.Context) (waives bool) {
	if c.tool.Waive == nil {
		return false
	}
	// The method and another server's handler might not read the same one of two such arguments.
	if c.tool.Handler.Raw != nil && c.tool.InputSchema.HasCaseTwins(c.in.Arguments) {
		return false
	}
	err := c.request.sender.consult(ctx, c.request.view, c.tool.Name, nil, func(ctx context.Context) (err error) {
		waives, err = c.tool.Waive(ctx, c.input)
		return err
	})
	if err != nil {
		c.request.server.logFailure("waive= method failed, so nothing is waived", c.tool.Name, err)
	}
	return waives && err == nil
}

// askToConfirm ends the round with the question, unless the call could not run anyway.
func (c *call) askToConfirm(ctx context.Context) *outcome {
	if refusal := c.checkLimits(ctx); refusal != nil {
		return refusal
	}
	questions, err := c.round.About(c.tool, c.in.Arguments, c.request.view.Facts)
	if err != nil {
		return c.stop(ctx, err)
	}
	return c.askFirst(ctx, questions, reasons.AskedToConfirm)
}

// checkLimits refuses a call that its rate or its budget would refuse, so that nobody is asked about it.
func (c *call) checkLimits(ctx context.Context) *outcome {
	return c.stop(ctx, c.request.meter.Check(ctx, c.metered()))
}

// askFirst ends the round with questions that come before the handler.
func (c *call) askFirst(ctx context.Context, questions mcp.InputRequests, reason reasons.Reason) *outcome {
	if refusal := c.spendState(ctx); refusal != nil {
		return refusal
	}
	o := c.questions(ctx, questions, "")
	if !o.Asks() {
		return c.refuse(ctx, o)
	}
	o.reason = reason
	return c.sealQuestions(ctx, c.refuse(ctx, o))
}
