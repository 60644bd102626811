package runtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/projection"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// ExecutionContext is the context of one tool call and the handler's way to
// change its session. It is safe for concurrent use until the handler returns.
//
// Changes are stored together when the handler returns, in the order made;
// only labels and revocations are stored at once. If the call fails, its grants are
// dropped and its removals are kept. A change that cannot be made, such as one
// that names an unknown tool, fails the call.
type ExecutionContext struct {
	ctx    context.Context
	sender *sender
	writer *session.Writer
	// fields is nil in a method that runs for no call, such as that of when=.
	fields *auditFields
	// round is set in a handler and a before= method, and reporter in a handler and a complete= method.
	round    *elicit.Round
	reporter *wire.Reporter
	// consented says that the call has come this far on a yes, an approval or a waiver.
	consented bool
}

type executionKey struct{}

// FromContext returns the execution context that ctx derives from, or nil if
// ctx does not belong to a tool call.
func FromContext(ctx context.Context) *ExecutionContext {
	e, _ := ctx.Value(executionKey{}).(*ExecutionContext)
	return e
}

// Caller returns who made the request, or nil for a guest. Do not change it.
func (e *ExecutionContext) Caller() *Caller { return e.sender.caller }

// Client is what a client says of itself. Nothing verifies it, so never grant anything by it.
type Client struct {
	Name, Version string
	// Capabilities lacks the experimental ones, and the settings of extensions, in the initialize era over HTTP.
	Capabilities mcp.ClientCapabilities
}

// Client returns what the client has said of itself, or nothing if it has not.
func (e *ExecutionContext) Client() Client {
	r := e.sender.request
	if r == nil {
		return Client{}
	}
	said := wire.ClientInfo(r.message, r.Session())
	return Client{Name: said.ClientInfo.Name, Version: said.ClientInfo.Version, Capabilities: said.Capabilities}
}

// Header returns the headers of the HTTP request, or nil on a byte stream. Do not change them.
func (e *ExecutionContext) Header() http.Header { return e.sender.header }

// Server returns the server that the call came to.
func (e *ExecutionContext) Server() *Server { return e.sender.server }

// Session returns the name by which operators know the session, or "" if the
// request has none.
func (e *ExecutionContext) Session() SessionRef { return refOf(e.sender.Session.Key) }

// EnableTools switches tools on if the call succeeds. It never lifts a
// revocation or a requirement.
func (e *ExecutionContext) EnableTools(names ...ToolName) { e.change(policy.Enable, names) }

// DisableTools switches tools off, even if the call fails.
func (e *ExecutionContext) DisableTools(names ...ToolName) { e.change(policy.Disable, names) }

// GrantRoles gives the session roles if the call succeeds. They count for roles=
// beside those of the caller's credentials, until the session is reset.
func (e *ExecutionContext) GrantRoles(roles ...string) {
	e.writer.Record(e.ctx, policy.Change{Kind: policy.GrantRoles, Names: slices.Clone(roles)}, nil)
}

// ResetSession returns the session to how it started, even if the call fails.
// Labels and revocations stay.
func (e *ExecutionContext) ResetSession() {
	e.writer.Record(e.ctx, policy.Change{Kind: policy.Reset}, nil)
}

// RevokeTools takes tools from the session at once and for good: nothing in
// the session brings them back.
func (e *ExecutionContext) RevokeTools(names ...ToolName) { e.change(policy.Revoke, names) }

// RevokeForCaller is RevokeTools for every session of the caller's identity,
// future ones too. For a guest it revokes for the session, and fails the call.
func (e *ExecutionContext) RevokeForCaller(names ...ToolName) {
	if e.Caller() != nil {
		e.change(policy.RevokeForCaller, names)
		return
	}
	e.writer.Fail(errors.New("revoke: the request has no verified caller to revoke for"))
	e.change(policy.Revoke, names)
}

// Lockdown revokes every tool but those named, including tools that a later
// release adds. It does not switch on the ones it keeps.
func (e *ExecutionContext) Lockdown(keep ...ToolName) { e.change(policy.Lockdown, keep) }

func (e *ExecutionContext) change(kind policy.ChangeKind, names []ToolName) {
	change, err := e.writer.View.Catalog.NewChange(kind, names)
	e.writer.Record(e.ctx, change, err)
}

// Taint labels the session at once, as taints= does. Call it before the handler sends
// anything of what it has read. If it returns an error the call fails, and nothing that
// the handler returns or sends from then on reaches the client.
//
// A before=, describe= or complete= method may call it too.
func (e *ExecutionContext) Taint(labels ...string) error {
	err := e.writer.TaintFromCode(e.ctx, labels)
	if err != nil && e.reporter != nil {
		e.reporter.Close()
	}
	return err
}

// Transition picks which of the tool's to= states the call leads to if it
// succeeds. Any other state fails the call.
func (e *ExecutionContext) Transition(to State) {
	var err error
	if !slices.Contains(e.writer.Tool.To, to) {
		err = fmt.Errorf("%q is not in the tool's to=", to)
	}
	e.writer.Record(e.ctx, policy.MoveTo(to), err)
}

// InState reports whether the call found the state's workflow in that state.
func (e *ExecutionContext) InState(state State) bool {
	v := &e.writer.View
	return v.Catalog.InState(v.Facts.State, state)
}

// Audit adds fields to the call's audit events, such as the id of what it acted on. Those from a before=,
// describe= or waive= method are also in the events of its refusal, its request for approval and its task.
// A value that has secret fields is given as JSON, without them.
func (e *ExecutionContext) Audit(fields ...slog.Attr) {
	if e.fields == nil {
		e.writer.Fail(errors.New("audit: a when= or complete= method has no event to add to"))
		return
	}
	e.fields.add(projection.Attrs(fields))
}

// Progress tells the client how far the call has come, if it asked to be told. A
// total of 0 means unknown. A report that is no further than the last is dropped.
// In a task it also sets what the task reports.
func (e *ExecutionContext) Progress(done, total float64, message string) {
	e.report(func() error { return e.reporter.Progress(done, total, message) })
}

// Log sends the client a log message, if it wants those of that level. data is
// any JSON value. A client of the initialize era wants info until it says otherwise.
func (e *ExecutionContext) Log(level mcp.LoggingLevel, data any) {
	e.report(func() error { return e.reporter.Log(level, string(e.writer.Tool.Name), data) })
}

func (e *ExecutionContext) report(send func() error) {
	if e.reporter == nil || e.Err() != nil {
		return
	}
	if err := send(); err != nil && !errors.Is(err, wire.ErrLeft) {
		e.sender.server.log.Warn("notification not sent", "tool", e.writer.Tool.Name, "error", err)
	}
}

// consult runs a method that may read the session but not change it, with a deadline.
func (e *ExecutionContext) consult(method func() error) error {
	var cancel context.CancelFunc
	e.ctx, cancel = context.WithTimeout(e.ctx, consultTimeout)
	defer cancel()
	err := e.sender.server.contain(e.writer.Tool, method)
	_, fault := e.writer.Pending.Close()
	return errors.Join(err, fault)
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
