package runtime

// The questions that a call puts to its own person before it goes ahead.

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
)

// Confirm asks the person a question to which only an explicit yes gives nil. Return
// any error that it gives: [ErrDeclined], [ErrCannotAsk], or [ErrInputRequired], after
// which the handler runs again, as for [Ask].
//
// The message is shown as inert text, in a form or else on a page, so it may quote the arguments. The
// answer holds for that message and this call alone, while the session's values and workflow states stay the same.
func Confirm(ctx context.Context, message string) error {
	e := FromContext(ctx)
	if e == nil || e.round == nil {
		return elicit.ErrNotRunning
	}
	verdict, err := e.round.Confirm(cmp.Or(message, "Go ahead?"))
	refusal, isRefusal := errors.AsType[*policy.Refusal](err)
	switch {
	case isRefusal && refusal.Reason == policy.CannotAsk:
		return &publicError{reason: refusal.Reason, text: refusal.Text, cause: ErrCannotAsk}
	case isRefusal:
		return &publicError{reason: refusal.Reason, text: refusal.Text}
	case err != nil:
		return err
	case verdict != policy.OK:
		return notAgreed(verdict)
	}
	e.round.NoteYes()
	return nil
}

// consent returns [AuditEvent.Consent].
func (c *call) consent() string {
	switch {
	case c.round.HasYes() || c.passed != nil && c.passed.hadYes:
		return "confirmed"
	case len(c.waived) > 0:
		return "waived"
	}
	return ""
}

// via returns [AuditEvent.Via].
func (c *call) via() string {
	if c.consent() != "confirmed" {
		return ""
	}
	return cmp.Or(c.round.Earlier().Via, viaForm)
}

// obtain asks for the first thing that a call needs from people. The call holds nothing meanwhile.
func (c *call) obtain(ctx context.Context, n needs) *outcome {
	if refusal := c.checkRepeatable(ctx); refusal != nil {
		return refusal
	}
	switch {
	case n.posted != nil:
		return c.awaitPage(ctx, *n.posted)
	case len(n.answers) > 0:
		return c.askForBefore(ctx, n.answers)
	case n.approval:
		return c.awaitApproval(ctx, n.yes)
	}
	return c.askToConfirm(ctx)
}

// notAgreed returns [ErrDeclined], in words that say whether the person has really said no.
func notAgreed(verdict policy.Reason) error {
	if verdict == policy.Declined {
		return ErrDeclined
	}
	return &publicError{reason: verdict, text: elicit.Explain(verdict), cause: ErrDeclined}
}

// takeAnswer takes in what the person has said to the last round's confirmation, and ends a call that has not had a yes.
func (c *call) takeAnswer(ctx context.Context) *outcome {
	verdict, isNew := c.round.Earlier().TakeAnswer()
	if isNew {
		c.endDoubt(ctx)
	}
	if verdict == "" || verdict == policy.OK {
		return nil
	}
	if refusal := c.spendState(ctx); refusal != nil {
		return refusal
	}
	return c.refuseUnagreed(ctx, verdict)
}

func (c *call) refuseUnagreed(ctx context.Context, verdict policy.Reason) *outcome {
	advice := "Ask the user whether they want it before you try again."
	if verdict == policy.Declined {
		advice = "Do not try it again, or another way, unless they ask."
	}
	return c.refuseWithText(ctx, verdict, fmt.Sprintf("%s was not run: %s. %s", c.tool, elicit.Explain(verdict), advice))
}

// endDoubt stores the person's word that the session's conversation is a new one. If that fails, they are only asked again.
func (c *call) endDoubt(ctx context.Context) {
	view := c.request.view
	change := policy.Change{Kind: policy.NewConversation, Names: view.Catalog.HeededLabels()}
	if _, err := session.NewWriter(view, policy.Named(c.tool.Name)).Commit(ctx, []policy.Change{change}, session.ListChanges{}, false); err != nil {
		c.request.server.log.Warn("a session still inherits labels, although its conversation is new", "error", err)
	}
}

// cause returns why the call needs a yes.
func (c *call) cause() elicit.Cause {
	facts := c.request.view.Facts
	if labels := facts.Doubts(c.tool.Unless); labels != nil {
		return elicit.Cause{Labels: labels, Inherited: true}
	}
	if labels := facts.Doubts(c.tool.Confirm.While); labels != nil {
		return elicit.Cause{Labels: labels, Inherited: true}
	}
	if c.tool.Confirm.Always && c.tool.Forward != "" {
		return elicit.Cause{Labels: c.request.view.Catalog.LabelsOf(facts)}
	}
	return elicit.Cause{Labels: facts.Meets(c.tool.Confirm.While)}
}

// askForBefore ends the round with the questions of the before= method, unless the call could not run anyway.
func (c *call) askForBefore(ctx context.Context, questions mcp.InputRequests) *outcome {
	if refusal := c.checkLimits(ctx); refusal != nil {
		return refusal
	}
	// A form is for the person, but a request for sampling is read by a model.
	for _, question := range questions {
		if question.Sampling == nil {
			continue
		}
		if err := c.label(ctx, c.tool, c.tool.Taints); err != nil {
			return c.refuseIf(ctx, err)
		}
	}
	return c.askFirst(ctx, questions, policy.Asked)
}

// askToConfirm ends the round with the question, unless the call could not run anyway.
func (c *call) askToConfirm(ctx context.Context) *outcome {
	if refusal := c.checkLimits(ctx); refusal != nil {
		return refusal
	}
	cause := c.cause()
	c.round.Earlier().Doubted = cause.Inherited
	questions, err := c.round.About(c.intent, cause)
	if err != nil {
		return c.refuseIf(ctx, err)
	}
	return c.askFirst(ctx, questions, policy.AskedToConfirm)
}

// checkLimits refuses a call that its rate or its budget would refuse, so that nobody is asked about it.
func (c *call) checkLimits(ctx context.Context) *outcome {
	return c.refuseIf(ctx, c.metered().Check(ctx))
}

// askFirst ends the round with questions that come before the handler.
func (c *call) askFirst(ctx context.Context, questions mcp.InputRequests, reason policy.Reason) *outcome {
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
