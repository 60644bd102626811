package runtime

// confirm and waive=: the person is asked about a call before its handler runs.

import (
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
		return &publicError{reason: reasons.CannotAsk, text: cannotConfirm, cause: ErrCannotAsk}
	case err != nil:
		return err
	case !dialogue.IsYes(answers[key]):
		return ErrDeclined
	}
	return nil
}

const cannotConfirm = "the user must confirm it, and this client cannot ask them"

// The values of [AuditEvent.Consent].
const (
	confirmed = "confirmed"
	waived    = "waived"
)

// confirm lets a call go on if it needs no yes, has one, or is waived. Otherwise it asks.
func (c *call) confirm(ctx context.Context) *outcome {
	earlier := &c.round.Earlier
	switch {
	case earlier.Refused():
		if refusal := c.spendState(ctx); refusal != nil {
			return refusal
		}
		return c.decline(ctx, reasons.Declined, fmt.Sprintf("%s was not run: the user declined. Do not try it again, or another way, unless they ask.", c.tool))
	case earlier.Confirmed:
		c.consent = confirmed
	case !c.request.view.facts.MustConfirm(c.tool):
		c.consent = ""
	case c.isWaived(ctx):
		c.consent = waived
	default:
		return c.askToConfirm(ctx)
	}
	return nil
}

// isWaived asks the tool's waive= method. Whatever goes wrong in it waives nothing.
func (c *call) isWaived(ctx context.Context) (waives bool) {
	if c.tool.Waive == nil {
		return false
	}
	err := c.request.view.consult(ctx, c.tool.Name, nil, func(ctx context.Context) (err error) {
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
	arguments, err := c.tool.InputSchema.Effective(c.in.Arguments)
	if err != nil {
		return c.notRun(ctx, reasons.InvalidArguments, err)
	}
	question, err := dialogue.Confirmation(dialogue.Describe(c.tool, arguments, c.request.view.facts.Meets(c.tool.Confirm.While)))
	if err != nil {
		return c.notRun(ctx, reasons.TooLongToShow, err)
	}
	questions := mcp.InputRequests{dialogue.ConfirmKey: question}
	if c.round.CanAsk(questions) != nil {
		return c.notRun(ctx, reasons.CannotAsk, errors.New(cannotConfirm))
	}
	if refusal := c.spendState(ctx); refusal != nil {
		return refusal
	}
	o := c.questions(ctx, questions, "")
	if !o.Asks() {
		return c.refuse(ctx, o)
	}
	o.reason = reasons.AskedToConfirm
	return c.sealQuestions(ctx, c.refuse(ctx, o))
}
