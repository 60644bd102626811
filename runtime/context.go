package runtime

import (
	"context"
	"errors"
	"fmt"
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

// EnableTools switches tools on if the call succeeds. It never lifts a
// revocation or a requirement.
func (e *ExecutionContext) EnableTools(names ...ToolName) {
	tools, err := e.call.server.catalog.expand(names)
	e.call.record(change{kind: changeEnable, tools: tools}, err)
}

// DisableTools switches tools off, even if the call fails.
func (e *ExecutionContext) DisableTools(names ...ToolName) {
	tools, err := e.call.server.catalog.expand(names)
	e.call.record(change{kind: changeDisable, tools: tools}, err)
}

// ResetSession returns the session to how it started, even if the call fails.
// Revocations stay.
func (e *ExecutionContext) ResetSession() {
	e.call.record(change{kind: changeReset}, nil)
}

// RevokeTools takes tools from the session at once and for good: nothing in
// the session brings them back.
func (e *ExecutionContext) RevokeTools(names ...ToolName) {
	tools, err := e.call.server.catalog.revocable(names)
	e.call.revoke(e.ctx, change{kind: changeRevoke, tools: tools}, err)
}

// Lockdown revokes every tool but those named, including tools that a later
// release adds. It does not switch on the ones it keeps.
func (e *ExecutionContext) Lockdown(keep ...ToolName) {
	tools, err := e.call.server.catalog.expand(keep)
	e.call.revoke(e.ctx, change{kind: changeLockdown, tools: tools}, err)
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

// record queues a change for the commit; err, if any, fails the call.
func (c *call) record(ch change, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accepts(ch, err) {
		c.changes = append(c.changes, ch)
	}
}

// revoke stores a change at once. If the store fails, the commit tries again.
func (c *call) revoke(ctx context.Context, ch change, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.accepts(ch, err) {
		return
	}
	if err := c.write(ctx, []change{ch}, false); err != nil {
		c.server.log.Error("revocation not stored yet", "tool", c.tool.Name, "error", err)
		c.changes = append(c.changes, ch)
	}
}

// accepts reports whether the call can take a change. A change that came with
// an error is still taken, so that one misspelt name does not void a removal.
func (c *call) accepts(ch change, err error) bool {
	if c.returned {
		c.server.log.Error("session change ignored: the handler has already returned", "tool", c.tool.Name, "change", ch.kind)
		return false
	}
	if !c.request.hasSession() {
		c.fault(errNoSession)
		return false
	}
	if err != nil {
		c.fault(fmt.Errorf("%s: %w", ch.kind, err))
	}
	return true
}

// fault fails the call for a mistake in its handler.
func (c *call) fault(err error) {
	c.server.log.Error("call failed by its handler's use of the session", "tool", c.tool.Name, "error", err)
	if c.faulted == nil {
		c.faulted = err
	}
}
