package runtime

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// call is one run of a tool's handler.
type call struct {
	server  *Server
	request *request
	tool    *tool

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
	t := s.catalog.byName[ToolName(name)]
	if t == nil || !(facts{r.state}).visible(t) {
		return nil, refusal(name)
	}
	c := &call{server: s, request: r, tool: t}

	var input any
	if invalid := c.guard(func() (err error) {
		input, err = t.input.Bind(arguments, t.Handler.NewInput)
		return err
	}); invalid != nil {
		return invalid, nil
	}

	if t.Exclusive && r.hasSession() {
		claimed, release, err := s.claim(ctx, r.key)
		if err != nil {
			return s.unclaimed(err)
		}
		defer release()
		ctx = claimed
		if f := s.resume(ctx, r); f != nil && f != failUnknownSession {
			return nil, f
		} else if f != nil || !(facts{r.state}).visible(t) {
			return nil, refusal(name)
		}
	}

	// The session exists before the handler runs, so the commit can tell if it ended.
	if r.named() && !r.state.exists() {
		begun, err := s.begin(ctx, r.key, r.state)
		if err != nil {
			return nil, s.storeFailure(err)
		}
		if r.state = begun; !(facts{begun}).visible(t) {
			return nil, refusal(name)
		}
	}
	return c.run(ctx, input), nil
}

// run runs the handler and commits what it did.
func (c *call) run(ctx context.Context, input any) *mcp.CallToolResult {
	c.seen = c.request.state
	if len(c.tool.declared) > 0 && !c.request.hasSession() {
		return toolError(fmt.Sprintf("Tool '%s' was not run: %v.", c.tool.Name, errNoSession))
	}
	var output any
	result := c.guard(func() (err error) {
		output, err = c.tool.Handler.Run(&ExecutionContext{ctx, c}, input)
		return err
	})
	if result != nil {
		return c.commit(ctx, result, false)
	}
	result, succeeded := c.result(output)
	return c.commit(ctx, result, succeeded)
}

// guard runs code that the user wrote. It returns nil, or the tool error for
// the code's error or panic.
func (c *call) guard(run func() error) (result *mcp.CallToolResult) {
	defer func() {
		if p := recover(); p != nil {
			c.server.log.Error("tool panicked", "tool", c.tool.Name, "panic", p, "stack", string(debug.Stack()))
			result = toolError(fmt.Sprintf("Tool '%s' failed with an internal error.", c.tool.Name))
		}
	}()
	if err := run(); err != nil {
		return toolError(err.Error())
	}
	return nil
}
