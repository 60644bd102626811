package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ExecutionContext is the context of one tool call and the handler's way to
// change its session. It is safe for concurrent use until the handler returns.
//
// Changes are stored together when the handler returns, in the order made;
// only revocations are stored at once. If the call fails, its grants are
// dropped and its removals are kept. A change that cannot be made, such as one
// that names an unknown tool, fails the call.
type ExecutionContext struct {
	ctx  context.Context
	call *call
}

type executionKey struct{}

// FromContext returns the execution context that ctx derives from, or nil if
// ctx does not belong to a tool call.
func FromContext(ctx context.Context) *ExecutionContext {
	e, _ := ctx.Value(executionKey{}).(*ExecutionContext)
	return e
}

// Caller returns who made the request, or nil for a guest. Do not change it.
func (e *ExecutionContext) Caller() *Caller { return e.call.request.who }

// Session returns the name by which operators know the session, or "" if the
// request has none.
func (e *ExecutionContext) Session() SessionRef { return e.call.request.key.ref() }

// EnableTools switches tools on if the call succeeds. It never lifts a
// revocation or a requirement.
func (e *ExecutionContext) EnableTools(names ...ToolName) {
	e.move(changeEnable, names)
}

// DisableTools switches tools off, even if the call fails.
func (e *ExecutionContext) DisableTools(names ...ToolName) {
	e.move(changeDisable, names)
}

func (e *ExecutionContext) move(kind changeKind, names []ToolName) {
	catalog := e.call.request.catalog
	tools, err := catalog.expand(names)
	e.record(catalog.switching(kind, tools), err)
}

// GrantRoles gives the session roles if the call succeeds. They count for roles=
// beside those of the caller's credentials, until the session is reset.
func (e *ExecutionContext) GrantRoles(roles ...string) {
	e.record(change{kind: changeRoles, names: slices.Clone(roles)}, nil)
}

// ResetSession returns the session to how it started, even if the call fails.
// Revocations stay.
func (e *ExecutionContext) ResetSession() { e.record(change{kind: changeReset}, nil) }

// RevokeTools takes tools from the session at once and for good: nothing in
// the session brings them back.
func (e *ExecutionContext) RevokeTools(names ...ToolName) {
	tools, err := e.call.request.catalog.revocable(names)
	e.record(change{kind: changeRevoke, tools: tools}, err)
}

// RevokeForCaller is RevokeTools for every session of the caller's identity,
// future ones too. For a guest it revokes for the session, and fails the call.
func (e *ExecutionContext) RevokeForCaller(names ...ToolName) {
	tools, err := e.call.request.catalog.revocable(names)
	if e.Caller() == nil {
		e.record(change{kind: changeRevoke, tools: tools}, errors.New("the request has no verified caller to revoke for"))
	} else {
		e.record(change{kind: changeRevokeCaller, tools: tools}, err)
	}
}

// Lockdown revokes every tool but those named, including tools that a later
// release adds. It does not switch on the ones it keeps.
func (e *ExecutionContext) Lockdown(keep ...ToolName) {
	tools, err := e.call.request.catalog.expand(keep)
	e.record(change{kind: changeLockdown, tools: tools}, err)
}

// Deadline implements [context.Context].
func (e *ExecutionContext) Deadline() (time.Time, bool) { return e.ctx.Deadline() }

// Done implements [context.Context].
func (e *ExecutionContext) Done() <-chan struct{} { return e.ctx.Done() }

// Err implements [context.Context].
func (e *ExecutionContext) Err() error { return e.ctx.Err() }

// Value implements [context.Context]. For session values, see [Value].
func (e *ExecutionContext) Value(key any) any {
	if key == (executionKey{}) {
		return e
	}
	return e.ctx.Value(key)
}

var errNoSession = errors.New("the request has no session to change")

// record takes a change. An error fails the call, but the change is still taken,
// so that one misspelt name does not void a removal.
func (e *ExecutionContext) record(ch change, err error) {
	c := e.call
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.fault(fmt.Errorf("%s: %w", ch.kind, err))
	}
	switch {
	case c.readOnly:
		c.fault(errReadOnly)
	case !c.request.hasSession() && ch.kind != changeRevokeCaller:
		c.fault(errNoSession)
	case c.returned && ch.grants():
		c.server.log.Error("grant ignored: the call is already over", "tool", c.tool.Name, "change", ch.kind)
	case c.returned:
		// A removal counts even from a handler that outlasted its timeout.
		err := c.write(e.ctx, []change{ch}, true)
		if c.changed = 0; err != nil {
			c.server.log.Error("late removal not stored", "tool", c.tool.Name, "error", err)
		}
	case ch.revokes():
		if err := c.write(e.ctx, []change{ch}, false); err != nil {
			c.server.log.Error("revocation not stored yet; the commit will try again", "tool", c.tool.Name, "error", err)
			c.changes = append(c.changes, ch)
		}
	default:
		c.changes = append(c.changes, ch)
	}
}

// fault fails the call for a mistake in its handler.
func (c *call) fault(err error) {
	c.server.log.Error("call failed by its handler's use of the session", "tool", c.tool.Name, "error", err)
	if c.faulted == nil {
		c.faulted = err
	}
}
