package runtime

// approval=: a call runs only when a second person has agreed to it.

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/nitrogen/nitrogen/runtime/internal/approval"
	"github.com/nitrogen/nitrogen/runtime/internal/auth"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
)

// awaitApproval makes the call's request, or finds it, and waits for the decision. needsYes says that
// the caller's own person has yet to confirm the call. Once it is approved, the call starts over.
func (c *call) awaitApproval(ctx context.Context, needsYes bool) *outcome {
	approvals, earlier := c.request.server.approvals, c.round.Earlier()
	if err := approvals.Check(c.intent); err != nil {
		return c.refuseIf(ctx, err)
	}
	found, err := approvals.Find(ctx, c.intent, c.request.view.Records)
	if err != nil {
		return c.refuseIf(ctx, approval.Explain(c.tool, err))
	}
	if earlier.Request != "" && (found.Request == nil || found.ID != earlier.Request) {
		c.forgetAnswers("the request for approval that you agreed to has ended")
		return startOver
	}
	if needsYes && (found.Request == nil || !found.Confirmed) {
		return c.askToConfirm(ctx)
	}
	request, refusal := c.submit(ctx, found)
	if refusal != nil {
		return refusal
	}
	earlier.Request, earlier.Confirmed = request.ID, earlier.Confirmed || needsYes // a request runs once, so its yes does too

	wait := c.request.waitLeft()
	if server := c.request.server; found.Request == nil && server.linkTo(request.ID) != "" && len(server.config.approvalHooks) == 0 {
		wait = 0 // no approver knows of it until the asker has its link
	}
	decided, err := approvals.Await(ctx, request, wait)
	if err != nil {
		return c.refuseIf(ctx, approval.Explain(c.tool, err))
	}
	c.approval = &decided
	switch {
	case decided.Status == approval.Waiting || transport.Cancelled(ctx):
		return c.refuse(ctx, &outcome{Outcome: decided.StillWaiting(c.tool, found.WhyNotEarlier, c.request.server.linkTo(decided.ID)), reason: policy.AwaitingApproval})
	case decided.Status == approval.Denied:
		return c.refuseIf(ctx, approvals.TellDenied(ctx, c.tool, decided))
	case decided.Status == approval.Withdrawn:
		return c.refuseIf(ctx, approval.TellWithdrawn(c.tool, decided.ID))
	}
	return startOver
}

// submit makes the call's request if none was found, and returns it. Whatever the
// person has answered in this call belongs to that request from now on.
func (c *call) submit(ctx context.Context, found approval.Found) (request approval.Request, refusal *outcome) {
	r, earlier := c.request, c.round.Earlier()
	if refusal := c.checkLimits(ctx); refusal != nil {
		return request, refusal
	}
	if refusal := c.spendState(ctx); refusal != nil {
		return request, refusal
	}
	application := approval.Application{
		Intent: c.intent, Labels: c.labelsOfWords(),
		Confirmed: earlier.Confirmed, Answers: earlier.Answers, Announce: c.announceRequest,
	}
	var err error
	if found.Request != nil && earlier.Round > 0 {
		err = r.server.approvals.AddAnswers(ctx, application, *found.Request)
	}
	if err == nil {
		request, err = r.server.approvals.Submit(ctx, application, found)
	}
	if err := cmp.Or(err, r.server.hub.Watch(ctx)); err != nil {
		return request, c.refuseIf(ctx, approval.Explain(c.tool, err))
	}
	return request, nil
}

// announceRequest tells the audit log and the approval hooks of a new request.
func (c *call) announceRequest(ctx context.Context, request approval.Described) {
	server := c.request.server
	e := approvalEvent(request, "requested")
	e.Fields = c.fields.all()
	server.audit(ctx, e)
	for _, hook := range server.config.approvalHooks {
		if err := server.contain(c.tool, func() error { return hook(ctx, server.approvalOf(request)) }); err != nil {
			server.logFailure("approval hook failed; the request stands", c.tool.Name, err)
		}
	}
}

// recallAnswers takes over what the person answered when the call's request was made, if it has one,
// so that a repeat does not ask again. It reports whether there was anything to take.
func (c *call) recallAnswers(ctx context.Context) (recalled bool, _ error) {
	approvals, earlier := c.request.server.approvals, c.round.Earlier()
	if !c.tool.NeedsApproval() || c.intent.Caller.Subject == "" || earlier.Request != "" {
		return false, nil
	}
	// The description is part of the request. Its error comes up again if before= lets the call pass.
	described := *c.intent
	description, _ := c.description(ctx)
	described.Describe(description)
	found, err := approvals.Find(ctx, &described, c.request.view.Records)
	if err != nil || found.Request == nil {
		return false, approval.Explain(c.tool, err)
	}
	answers, err := approvals.AnswersOf(ctx, *found.Request)
	if len(answers) == 0 {
		return false, err
	}
	maps.Copy(answers, earlier.Answers)
	earlier.Answers, earlier.Request = answers, found.ID
	return true, nil
}

// useApproval takes the call's approval, so that no other call can. In each later
// round it makes sure that the approver's word still counts.
func (c *call) useApproval(ctx context.Context) *outcome {
	if used := c.round.Approval(); used != "" {
		return c.checkApprover(ctx, used, c.round.Earlier().Approver)
	}
	if c.approval == nil {
		return nil
	}
	approvals, earlier := c.request.server.approvals, c.round.Earlier()
	taken, err := approvals.Take(ctx, *c.approval, approval.Approved)
	if err != nil {
		return c.refuseIf(ctx, approval.Explain(c.tool, err))
	}
	c.taken = &taken
	approver, err := approvals.ApproverOf(ctx, taken)
	if err != nil {
		return c.refuseIf(ctx, approval.Explain(c.tool, err))
	}
	if refusal := c.checkApprover(ctx, taken.ID, approver); refusal != nil {
		return refusal
	}
	earlier.Approval, earlier.ApprovalExpires, earlier.Approver = taken.ID, taken.Expires, approver
	c.audit(ctx, AuditEvent{Kind: AuditApproval, Reason: "used", Approval: taken.ID, Approver: Identity(approver.Identity)})
	return nil
}

// checkApprover refuses a call whose approver has been revoked since they agreed. The approval is then gone.
func (c *call) checkApprover(ctx context.Context, id string, approver auth.Approver) *outcome {
	err := c.request.server.approvals.CheckStanding(ctx, approver, c.tool)
	if !errors.Is(err, approval.ErrRevoked) {
		return c.refuseIf(ctx, err)
	}
	c.taken = nil
	c.audit(ctx, AuditEvent{Kind: AuditApproval, Reason: "void", Approval: id, Approver: Identity(approver.Identity)})
	return c.refuseIf(ctx, policy.NotRun(policy.ApproverRevoked, c.tool,
		"whoever approved request "+id+" has since been revoked, so that does not count; a repeat of the call makes a new request"))
}

// putApprovalBack undoes useApproval for a call that did not run after all.
func (c *call) putApprovalBack(ctx context.Context) {
	if c.taken == nil {
		return
	}
	taken := *c.taken
	c.taken, c.round.Earlier().Approval = nil, ""
	if err := c.request.server.approvals.PutBack(ctx, taken); err != nil {
		c.request.server.log.Warn("a refused call has used up its approval", "tool", c.tool.Name, "error", err)
		return
	}
	c.audit(ctx, AuditEvent{Kind: AuditApproval, Reason: "given back", Approval: taken.ID})
}
