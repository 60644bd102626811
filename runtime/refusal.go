package runtime

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/observe"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// describeRefusal returns the context of a refusal's audit event. t may be nil.
func (r *request) describeRefusal(ctx context.Context, kind policy.Kind, t *policy.Tool, reason reasons.Reason) context.Context {
	return observe.With(ctx, observe.Request{Message: r.message, Known: t != nil, Code: r.refusalCode(kind, t, reason)})
}

// refusalCode returns the JSON-RPC code that a refusal is answered with, or 0 for
// a tool error. A test in package telemetry holds it to the real replies.
func (r *request) refusalCode(kind policy.Kind, t *policy.Tool, reason reasons.Reason) int {
	switch reason {
	case reasons.NoSuchTool, reasons.Revoked, reasons.SwitchedOff, reasons.WrongState,
		reasons.Gate, reasons.RoleMissing, reasons.ScopeMissing, reasons.ConditionNotMet, reasons.Assertion:
		catalog := r.view.catalog
		if catalog.Disclosure() == policy.Static && kind == policy.KindTool && t != nil && catalog.Listed(r.view.facts, t) {
			return 0
		}
		return wire.NotEnabled(kind, "", r.message.Modern).Code
	case reasons.StoreFailed:
		return mcp.INTERNAL_ERROR
	case reasons.HeaderMismatch:
		return mcp.HEADER_MISMATCH
	case reasons.BadRequestState:
		return mcp.INVALID_PARAMS
	}
	switch {
	case kind == policy.KindTool:
		return 0
	case reason == reasons.InvalidArguments:
		return mcp.INVALID_PARAMS
	}
	return mcp.INTERNAL_ERROR
}
