package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/internal/span"
)

// timeoutGrace is how long a handler may take to notice that its time is up.
const timeoutGrace = time.Second

// call is one run of a tool's handler.
type call struct {
	server  *Server
	request *request
	tool    *tool
	// readOnly marks the run of a when= method.
	readOnly bool
	// overdue is closed when a handler that was given up on returns after all.
	overdue chan struct{}

	mu sync.Mutex
	// changes wait for the commit, in the order made.
	changes []change
	// faulted is the handler's first misuse of its session.
	faulted  error
	returned bool
	// seen is the latest state that the call read or wrote.
	seen *state
	// dropped says why the call's grants cannot be stored, once that is known.
	dropped string
	// visibleChanged records that a write changed the visible set.
	visibleChanged bool
}

// call takes a request from the rule to the reply. Every way to reach a tool
// goes through it. A failure means that the handler did not run.
func (s *Server) call(ctx context.Context, r *request, name string, arguments json.RawMessage) (*mcp.CallToolResult, *failure) {
	t := r.catalog.byName[ToolName(name)]
	c := &call{server: s, request: r, tool: t}
	if why := r.barrier(t); why != barrierNone {
		return nil, c.refuse(ctx, name, why)
	}

	if wait, err := s.pay(ctx, r, t); err != nil {
		return nil, c.storeFailed(ctx, err)
	} else if wait > 0 {
		return c.decline(ctx, "rate limit", fmt.Sprintf("Tool '%s' has reached its rate limit of %d per %s, so it was not run. Try again in %s.",
			name, t.Rate.Calls, span.Text(t.Rate.Per), span.Text((wait+time.Second-1).Truncate(time.Second)))), nil
	}

	var input any
	if err := c.guard(func() (err error) {
		input, err = t.input.Bind(arguments, t.Handler.NewInput)
		return err
	}); err != nil {
		return c.decline(ctx, "invalid arguments", err.Error()), nil
	}
	if len(t.declared)+len(t.onError) > 0 && !r.hasSession() {
		return c.decline(ctx, "no session", fmt.Sprintf("Tool '%s' was not run: %v.", name, errNoSession)), nil
	}

	if t.Exclusive && r.hasSession() {
		claimed, release, err := s.claim(ctx, r.key)
		if errors.Is(err, errBusy) {
			return c.decline(ctx, "session busy", "The session is busy with another call, so this one was not run. Try again when that has finished."), nil
		} else if err != nil {
			return nil, c.storeFailed(ctx, err)
		}
		defer c.afterHandler(release)
		ctx = claimed
		if f := s.reread(ctx, r); f != nil {
			return nil, f
		}
	}
	// The session exists before the handler runs, so the commit can tell if it ended.
	if r.named && !r.exists() {
		begun, err := s.begin(ctx, r.key, r.state)
		if err != nil {
			return nil, c.storeFailed(ctx, err)
		}
		r.facts = s.factsAt(ctx, r, begun)
	}
	if why := r.barrier(t); why != barrierNone {
		return nil, c.refuse(ctx, name, why)
	}
	return c.run(ctx, input), nil
}

// refuse answers a call of a tool that is not visible.
func (c *call) refuse(ctx context.Context, name string, why barrier) *failure {
	c.server.audit(ctx, c.request.event(AuditRefusal, ToolName(clip(name)), string(why)))
	return refusal(name)
}

// decline answers a call of a visible tool that is not run.
func (c *call) decline(ctx context.Context, reason, text string) *mcp.CallToolResult {
	c.server.audit(ctx, c.request.event(AuditRefusal, c.tool.Name, reason))
	return toolError(text)
}

func (c *call) storeFailed(ctx context.Context, err error) *failure {
	c.server.audit(ctx, c.request.event(AuditRefusal, c.tool.Name, "store failed"))
	return c.server.storeFailure(err)
}

// run runs the handler and commits what it did.
func (c *call) run(ctx context.Context, input any) *mcp.CallToolResult {
	r, start := c.request, time.Now()
	c.seen = r.state
	if !c.tool.readOnly() {
		// The handler may change what the conditions read, so they are asked first.
		for _, t := range r.catalog.conditional {
			r.visible(t)
		}
	}

	var o outcome
	output, err := c.invoke(ctx, input)
	if err != nil {
		o = failed(err)
	} else {
		o = c.result(output)
	}
	o = c.commit(ctx, o)
	e := r.event(AuditCall, c.tool.Name, o.reason)
	e.Duration = time.Since(start)
	c.server.audit(ctx, e)
	return o.result
}

// invoke calls the handler, and gives up on one that outlasts its timeout=.
func (c *call) invoke(ctx context.Context, input any) (any, error) {
	handle := func(ctx context.Context) (output any, err error) {
		err = c.guard(func() (err error) {
			output, err = c.tool.Handler.Run(&ExecutionContext{ctx, c}, input)
			return err
		})
		return output, err
	}
	if c.tool.Timeout == 0 {
		return handle(ctx)
	}
	timedOut := &ownError{"timed out", fmt.Sprintf("Tool '%s' timed out after %v. It may still have had an effect.", c.tool.Name, c.tool.Timeout)}
	ctx, cancel := context.WithTimeoutCause(ctx, c.tool.Timeout, timedOut)
	defer cancel()
	var (
		output any
		err    error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, err = handle(ctx)
	}()
	select {
	case <-done:
		if err != nil && errors.Is(context.Cause(ctx), timedOut) {
			return nil, timedOut
		}
		return output, err
	case <-time.After(c.tool.Timeout + timeoutGrace):
		c.server.log.Error("handler ignores its context and is still running", "tool", c.tool.Name)
		c.overdue = done
		return nil, timedOut
	}
}

// afterHandler calls f now or, if the handler is overdue, when it has returned.
func (c *call) afterHandler(f func()) {
	if c.overdue == nil {
		f()
		return
	}
	go func() {
		<-c.overdue
		f()
	}()
}

// guard runs code that the user wrote, and turns its panic into an error.
func (c *call) guard(run func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			c.server.log.Error("tool panicked", "tool", c.tool.Name, "panic", p, "stack", string(debug.Stack()))
			err = &ownError{"panicked", fmt.Sprintf("Tool '%s' failed with an internal error.", c.tool.Name)}
		}
	}()
	if err := run(); err != nil {
		_ = err.Error() // a nil pointer inside the error panics here, not later
		return err
	}
	return nil
}
