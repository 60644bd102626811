package runtime

// The one step by which a call looks at its session. Whatever it finds there, it applies the rule to.

import (
	"context"

	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// freshness says how recent a call's view of its session must be.
type freshness int

const (
	// asRead keeps what the request has read, less what has expired since.
	asRead freshness = iota
	// readAgain is for a call that has waited: for a person, or for its session's claim.
	readAgain
)

// checkSession brings the call's view of its session up to date, and applies the rule to it.
// Nothing else reads a session for a call, so no call can go on in one that the rule has not seen.
func (c *call) checkSession(ctx context.Context, fresh freshness) *outcome {
	r := c.request
	if fresh == readAgain {
		// A task outlives the credentials that began it. Those that answer its questions are checked as they do.
		if err := r.sender.caller.check(); err != nil && r.job == nil {
			return c.refuseIf(ctx, policy.NotRun(policy.Authentication, c.tool, err))
		}
		if failure := r.read(ctx); failure != nil {
			return &outcome{Outcome: wire.Outcome{Failure: failure}}
		}
		c.allowed = nil
	}
	if present := session.AsOfNow(r.view.Catalog, r.view.Facts.State); present != r.view.Facts.State {
		r.view = r.view.At(ctx, present)
	}
	if c.round.Task() != "" {
		return nil // the call only passes on a task's questions, and the task checks its own session
	}
	// A session is begun only for a call that the rule allows. Another request may have got there first.
	for c.allowed != r.view.Facts.State {
		if refusal := c.applyRule(ctx); refusal != nil {
			return refusal
		}
		c.allowed = r.view.Facts.State
		if err := r.view.Begin(ctx); err != nil {
			return c.refuseIf(ctx, err)
		}
	}
	return nil
}

func (c *call) applyRule(ctx context.Context) *outcome {
	r := c.request
	if c.handleLost() {
		return c.refuseWithText(ctx, policy.UnknownSession, disclosure.UnknownHandle)
	}
	if obstacle := r.view.Facts.Obstacle(c.tool); obstacle.Reason != "" {
		return c.refuseHidden(ctx, obstacle)
	}
	if len(c.tool.OnSuccess)+len(c.tool.OnFailure) > 0 && !r.view.Name.Exists() {
		return c.refuseIf(ctx, policy.NotRun(policy.NoSession, c.tool, session.ErrNoSession))
	}
	return nil
}

// handleLost reports whether the call's handle names no session. One that has
// never changed was given to no one, though the client may have worked it out.
func (c *call) handleLost() bool {
	r := c.request
	return r.toolCall.Handle != "" && r.view.Facts.State.Session.Revision == 0
}

// refuseHidden answers a call of a tool that is not visible. Only a tool in a fixed list gets a reason.
func (c *call) refuseHidden(ctx context.Context, obstacle policy.Obstacle) *outcome {
	r := c.request
	catalog, facts := r.view.Catalog, r.view.Facts
	o := &outcome{reason: obstacle.Reason, obstacle: &obstacle}
	if o.Failure = r.scopeChallenge(c.tool); o.Failure != nil {
		return c.refuse(ctx, o)
	}
	isListed := catalog.Disclosure() == policy.Static && c.in.Kind == policy.KindTool && c.tool != nil && catalog.Listed(&facts, c.tool)
	if !isListed {
		o.Failure = wire.NotEnabled(c.in.Kind, c.in.Name, r.message.Modern)
		return c.refuse(ctx, o)
	}
	if obstacle.Because != "" {
		if err := c.label(ctx, c.tool, c.tool.Taints); err != nil {
			return c.refuseIf(ctx, err)
		}
	}
	o.Outcome = wire.ToolError(disclosure.TooEarly(catalog, facts, c.tool, obstacle))
	return c.refuse(ctx, o)
}
