package runtime

// The first step of a call: what came with it, and the gate that it may open on its way.

import (
	"cmp"
	"context"

	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
)

// admit applies the rule, and checks what else came with the call.
func (c *call) admit(ctx context.Context) *outcome {
	r := c.request
	// The state is opened first, so that a refusal still brings the notes of the earlier rounds.
	badState := c.resumeDialogue(ctx)
	switch {
	case r.toolCall.Mistake != "":
		return c.refuseWithText(ctx, policy.MalformedCall, r.toolCall.Mistake)
	case c.handleLost():
		return c.refuseWithText(ctx, policy.UnknownSession, disclosure.UnknownHandle)
	case r.view.Catalog.Disclosure() == policy.Inline && r.toolCall.Name == disclosure.ListTools:
		return &outcome{Outcome: disclosure.ListVisible(r.view.Catalog, r.view.Facts)}
	}
	if answered := c.followTask(ctx, badState); answered != nil {
		return answered
	}
	if err := cmp.Or(c.findLink(ctx), c.passGate(ctx)); err != nil {
		return c.refuseIf(ctx, err)
	}
	if refusal := c.checkSession(ctx, asRead); refusal != nil {
		return refusal
	}
	if c.origin != nil && disclosure.WaitsForBriefing(c.tool) {
		return c.refuseWithText(ctx, policy.BriefingFirst, disclosure.BriefingFirst(c.tool))
	}
	if !r.toolCall.Wrapped {
		if mismatch := r.message.CheckHeaders(c.tool, c.in.Arguments); mismatch != nil {
			return c.refuseWithFailure(ctx, policy.HeaderMismatch, mismatch)
		}
	}
	if badState != nil {
		return c.refuseWithFailure(ctx, policy.BadRequestState, badState)
	}
	return nil
}

// passGate opens the gate for a call that only the gate keeps out, if the gate
// allows that. It stays open whatever becomes of the call.
func (c *call) passGate(ctx context.Context) error {
	r := c.request
	gates := r.view.Catalog.Gates()
	if len(gates) == 0 || gates[0].Intercept == nil || c.in.Kind != policy.KindTool || !r.view.Name.Exists() {
		return nil
	}
	origin := r.view.Facts
	if origin.Obstacle(c.tool).Reason != policy.Gate || !origin.Visible(gates[0]) {
		return nil
	}
	opened := origin.State.Clone()
	opened.Session.GateOpen = true
	pastGate := r.view.At(ctx, opened)
	if !pastGate.Facts.Visible(c.tool) {
		return nil
	}

	briefing := gates[0].Intercept(ctx, c.tool.Name, c.in.Arguments)
	if err := c.request.view.Begin(ctx); err != nil {
		return err
	}
	changes := r.view.Catalog.WithNote(r.view.Facts.State, gates[0], []policy.Change{{Kind: policy.OpenGate}})
	done, err := session.NewWriter(r.view, c.tool).Commit(ctx, changes, c.listChanges, false)
	if err != nil {
		return err
	}
	c.takeResult(&done, &origin)
	if r.view.Facts.State.Session.GateOpen {
		c.notes.Briefing, c.origin = briefing, &origin
	}
	return nil
}
