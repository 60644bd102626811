package runtime

// approval=: a call runs only when a second person has agreed to it.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/approvals"
	"github.com/nitrogen/nitrogen/runtime/internal/identity"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
)

// Approval is a call that waits for a second person.
type Approval struct {
	ID   string
	Tool ToolName
	// Caller and Client are who asked. Role is what the approver's credentials must hold.
	Caller Identity
	Client string
	Role   string
	// Arguments are as the handler will get them. They are the model's words: escape them before you show them.
	Arguments json.RawMessage
	// Summary names the caller, the tool and all of the arguments, as one line of inert text.
	Summary string
	Expires time.Time
}

// ErrNoSuchApproval is the error for a request that has lapsed, has been decided, or is not the approver's to decide.
var ErrNoSuchApproval = approvals.ErrGone

func approvalOf(o approvals.Open) Approval {
	return Approval{
		ID: o.ID, Tool: o.Tool, Caller: Identity(o.Asker), Client: o.Client, Role: o.Role,
		Arguments: o.Arguments, Summary: o.Summary, Expires: o.Expires,
	}
}

func (c *Caller) asApprover() approvals.Approver {
	return approvals.Approver{Identity: identity.Identity(c.Identity), Roles: c.Roles}
}

// Approvals returns the requests that a verified caller may decide, oldest first: those
// of other identities that ask for one of the roles in its credentials.
func (s *Server) Approvals(ctx context.Context, approver *Caller) (all []Approval, _ error) {
	if err := approver.check(); err != nil || approver == nil || len(approver.Roles) == 0 {
		return nil, err
	}
	waiting, err := s.approvals.Waiting(ctx, approver.asApprover())
	for _, o := range waiting {
		all = append(all, approvalOf(o))
	}
	return all, err
}

// Decide approves or denies one of the requests that [Server.Approvals] gives the approver,
// whom you must have verified.
func (s *Server) Decide(ctx context.Context, approver *Caller, id string, approve bool) error {
	if err := approver.check(); err != nil || approver == nil {
		return cmp.Or(err, errors.New("a guest cannot approve"))
	}
	status := approvals.Denied
	if approve {
		status = approvals.Approved
	}
	decided, err := s.approvals.Decide(ctx, approver.asApprover(), id, status)
	if decided.ID == "" {
		return err
	}
	e := approvalEvent(decided, string(status))
	e.Approver = approver.Identity
	if err != nil {
		e.Reason += ": unconfirmed"
	}
	s.audit(ctx, e)
	return err
}

func approvalEvent(o approvals.Open, reason string) AuditEvent {
	return AuditEvent{Kind: AuditApproval, Reason: reason, Approval: o.ID, Tool: o.Tool, Caller: Identity(o.Asker), Client: o.Client, Names: []string{o.Role}}
}

// postApproval is [approvals.Config.Post].
func (s *Server) postApproval(ctx context.Context, t *policy.Tool, o approvals.Open) {
	s.audit(ctx, approvalEvent(o, "requested"))
	for _, hook := range s.config.approvalHooks {
		if err := s.contain(t, func() error { return hook(ctx, approvalOf(o)) }); err != nil {
			s.logFailure("approval hook failed; the request stands", t.Name, err)
		}
	}
}

// awaitApproval makes the call's request, or finds it, and waits for the decision.
// needsYes says that the caller's own person has yet to confirm the call.
func (c *call) awaitApproval(ctx context.Context, needsYes bool) *outcome {
	r, role := c.request, c.tool.Approval.Role
	var asker identity.Identity
	if r.sender.caller != nil {
		asker = identity.Identity(r.sender.caller.Identity)
	}
	about, err := approvals.Describe(asker, r.sender.Owner.Client, c.tool, c.in.Arguments)
	if err != nil {
		return c.stop(ctx, err)
	}
	open, err := r.server.approvals.Find(ctx, about, role)
	switch {
	case err != nil:
		return c.stop(ctx, approvals.Explain(c.tool, err))
	case open != nil && open.Confirmed:
		c.round.Earlier.Confirmed, c.consent = true, confirmed // a request runs once, so its yes does too
	case needsYes:
		return c.askToConfirm(ctx)
	}
	if refusal := c.checkLimits(ctx); refusal != nil {
		return refusal
	}
	if refusal := c.spendState(ctx); refusal != nil {
		return refusal
	}
	id, err := r.server.approvals.Submit(ctx, c.tool, about, open, c.round.Earlier.Confirmed)
	if err = cmp.Or(err, r.server.hub.Watch(ctx)); err != nil {
		return c.stop(ctx, approvals.Explain(c.tool, err))
	}

	decided, err := r.server.approvals.Await(ctx, id, r.server.config.taskWait)
	if err != nil {
		return c.stop(ctx, approvals.Explain(c.tool, err))
	}
	c.approval = decided.ID
	switch {
	case decided.Status == approvals.Waiting || transport.Cancelled(ctx):
		return c.refuse(ctx, &outcome{Outcome: decided.StillWaiting(c.tool), reason: reasons.AwaitingApproval})
	case decided.Status == approvals.Denied:
		return c.stop(ctx, r.server.approvals.TellDenied(ctx, c.tool, decided.ID))
	}
	// The rule is applied again, to the session as it is after the wait.
	if err := r.sender.caller.check(); err != nil {
		return c.stop(ctx, reasons.NotRun(reasons.Authentication, c.tool, err))
	}
	return r.readAgain(ctx)
}

// useApproval takes the call's approval, so that no other call can.
func (c *call) useApproval(ctx context.Context) *outcome {
	if c.approval == "" {
		return nil
	}
	desk := c.request.server.approvals
	taken, err := desk.Take(ctx, c.approval)
	if err != nil {
		return c.stop(ctx, approvals.Explain(c.tool, err))
	}
	c.taken = &taken
	approver, err := desk.Decider(ctx, taken)
	if err != nil {
		return c.stop(ctx, err)
	}
	c.round.Earlier.Approval, c.round.Earlier.ApprovalExpires = taken.ID, taken.Expires
	c.request.sender.audit(ctx, AuditEvent{Kind: AuditApproval, Reason: "used", Approval: taken.ID, Approver: Identity(approver), Tool: c.tool.Name})
	return nil
}

// putApprovalBack undoes useApproval for a call that did not run after all.
func (c *call) putApprovalBack(ctx context.Context) {
	if c.taken == nil {
		return
	}
	c.round.Earlier.Approval = ""
	if err := c.request.server.approvals.PutBack(ctx, *c.taken); err != nil {
		c.request.server.log.Warn("a refused call has used up its approval", "tool", c.tool.Name, "error", err)
		return
	}
	c.request.sender.audit(ctx, AuditEvent{Kind: AuditApproval, Reason: "given back", Approval: c.taken.ID, Tool: c.tool.Name})
}
