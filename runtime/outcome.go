package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// outcome is how a round ended.
type outcome struct {
	wire.Outcome
	// succeeded says that the call's grants are to be stored.
	succeeded bool
	reason    policy.Reason
	// obstacle is set if the rule refused the call.
	obstacle *policy.Obstacle
}

// withNotice returns the outcome as a tool error that opens with text.
func (o *outcome) withNotice(reason policy.Reason, text string) *outcome {
	return &outcome{Outcome: o.WithNotice(text), succeeded: o.succeeded, reason: reason}
}

// refuseWithFailure answers with a protocol error a call whose handler does not run.
func (c *call) refuseWithFailure(ctx context.Context, reason policy.Reason, failure *wire.Failure) *outcome {
	return c.refuse(ctx, &outcome{Outcome: wire.Outcome{Failure: failure}, reason: reason})
}

// refuseWithText answers such a call with a tool error, which the model gets to read.
func (c *call) refuseWithText(ctx context.Context, reason policy.Reason, text string) *outcome {
	return c.refuse(ctx, &outcome{Outcome: wire.ToolError(text), reason: reason})
}

// refuseIf turns the error of a step into its refusal. It returns nil for nil.
func (c *call) refuseIf(ctx context.Context, err error) *outcome {
	if refusal, isRefusal := errors.AsType[*policy.Refusal](err); isRefusal {
		return c.refuseWithText(ctx, refusal.Reason, refusal.Text)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, elicit.BadState):
		return c.refuseWithFailure(ctx, policy.BadRequestState, elicit.BadState)
	}
	return c.refuseWithFailure(ctx, policy.StoreFailed, c.request.server.sessions.Failure(err))
}

func (c *call) refuse(ctx context.Context, o *outcome) *outcome {
	var e AuditEvent
	if o.obstacle != nil {
		e = obstacleEvent(*o.obstacle)
	}
	e.Reason, e.Fields = string(o.reason), c.fields.all()
	if c.approval != nil {
		e.Approval = c.approval.ID
	}
	c.request.refuse(ctx, c.in.Kind, c.in.Name, c.tool, e, c.asSent(o).Failure)
	return o
}

// asSent returns an outcome in the form that the call's kind has for it.
func (c *call) asSent(o *outcome) wire.Outcome {
	if c.in.Kind == policy.KindTool {
		return o.Outcome
	}
	return o.AsFailure(o.reason == policy.InvalidArguments)
}

// auditRun records a call whose handler ran.
func (c *call) auditRun(ctx context.Context, o *outcome, took time.Duration) {
	if failure := c.asSent(o).Failure; failure != nil {
		ctx = c.request.describe(ctx, c.tool, failure)
	}
	e := AuditEvent{
		Kind: AuditCall, Reason: string(o.reason), Duration: took,
		Consent: c.consent(), Via: c.via(), Waived: c.waived, Approval: c.round.Approval(),
	}
	if job := c.request.job; job != nil {
		e.Task = job.Ref
	}
	c.audit(ctx, e)
}

// audit sends an event about the call, with the fields that its methods have added.
func (c *call) audit(ctx context.Context, e AuditEvent) {
	e.Tool, e.Fields = c.tool.Name, c.fields.all()
	c.request.sender.audit(ctx, e)
}

// outcomeOf turns what a handler returned into its reply.
func (c *call) outcomeOf(ctx context.Context, output any, err error) *outcome {
	open, own := c.round.Open(), wire.OwnResult(output)
	switch {
	case len(open) > 0 && c.overdue == nil:
		return c.questions(ctx, open, "")
	case c.in.Kind == policy.KindResource && (errors.Is(err, ErrNotFound) || wire.IsNotFound(err)):
		message := fmt.Sprintf("Resource '%s' was not found.", c.in.Name)
		return &outcome{
			Outcome: wire.Outcome{Failure: wire.ResourceNotFound(c.in.Name, message, c.request.message.Modern)}, reason: policy.Failed,
		}
	case err != nil:
		return c.request.failed(ctx, c.tool, err)
	case own.NeedsInput():
		return c.questions(ctx, own.InputRequests, own.RequestState)
	}
	o := &outcome{succeeded: true, reason: policy.OK}
	if own != nil && own.IsError {
		o.succeeded, o.reason = false, policy.Failed
	}
	err = c.contain(func() (err error) {
		reader := c.request.sender.reader()
		o.Outcome, err = wire.OutcomeOf(c.tool, c.in.Name, output, reader)
		c.secretsFor = reader.Used
		return err
	})
	if err != nil {
		// The handler's work is not undone, so a call that succeeded still has.
		c.request.server.log.Error("tool result not sent", "tool", c.tool.Name, "error", err)
		o.reason = policy.InvalidResult
		o.Outcome = wire.ToolError(c.tool.String() + " ran, but its result is not valid and cannot be sent. " +
			"The fault is the server's; do not repeat the call for it.")
	}
	return o
}

// bounded returns the outcome without its result, if that is past the server's limit.
func (c *call) bounded(o *outcome) *outcome {
	if smaller, isCut := o.Within(c.request.server.config.maxResultBytes, c.tool); isCut {
		return &outcome{Outcome: smaller, succeeded: o.succeeded, reason: policy.TooLarge}
	}
	return o
}

// failed returns the outcome of an error from a tool's handler or method.
func (r *request) failed(ctx context.Context, t *policy.Tool, err error) *outcome {
	lack, lacks := errors.AsType[elicit.Unsupported](err)
	if lacks && r.message.Modern {
		return &outcome{Outcome: wire.Outcome{Failure: wire.MissingCapability(lack.Capability, lack.Mode)}, reason: policy.Failed}
	}
	if coded, ok := errors.AsType[wire.CodedError](err); ok {
		return &outcome{Outcome: wire.Outcome{Failure: wire.FailureOf(coded)}, reason: policy.Failed}
	}

	public, isPublic := errors.AsType[*publicError](err)
	if !isPublic && lacks {
		public, isPublic = &publicError{reason: policy.CannotAsk, text: lack.Error()}, true
	}
	if !isPublic && transport.Cancelled(ctx) {
		public, isPublic = &publicError{reason: policy.Cancelled, text: t.String() + " was cancelled."}, true
	}
	if !isPublic {
		public = &publicError{reason: policy.Failed, text: masked(t, err)}
	}
	if !r.server.config.maskErrors {
		return &outcome{Outcome: wire.ToolError(err.Error()), reason: public.reason}
	}
	if !isPublic {
		r.server.logFailure("handler failed", t.Name, err)
	}
	return &outcome{Outcome: wire.ToolError(public.text), reason: public.reason}
}
