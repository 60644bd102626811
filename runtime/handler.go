package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
)

// timeoutGrace is how long a handler may take to notice that its time is up.
const timeoutGrace = time.Second

// bind validates the arguments and returns the handler's input.
func (c *call) bind() (input any, err error) {
	t, newInput := c.tool, c.tool.Handler.NewInput
	if t.Handler.Raw != nil {
		newInput = func() any { return new(json.RawMessage) }
	}
	err = c.guard(func() (err error) {
		input, err = t.input.Bind(c.arguments, newInput)
		return err
	})
	if t.Handler.Raw != nil && errors.Is(err, schema.ErrBroken) {
		// Go's regexp lacks some of what other servers' patterns use.
		c.server.log.Warn("arguments passed on without validation", "tool", t.Name, "error", err)
		return &c.arguments, nil
	}
	return input, err
}

// invoke calls the handler, and gives up on one that outlasts its timeout=.
func (c *call) invoke(ctx context.Context, input any) (any, error) {
	if c.tool.Timeout == 0 {
		return c.throughMiddleware(ctx, input)
	}
	timedOut := &publicError{"timed out", fmt.Sprintf("%s timed out after %v. It may still have had an effect.", c.tool, c.tool.Timeout), nil}
	ctx, cancel := context.WithTimeoutCause(ctx, c.tool.Timeout, timedOut)
	defer cancel()
	var (
		output any
		err    error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, err = c.throughMiddleware(ctx, input)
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

// runHandler is the one place where a handler runs.
func (c *call) runHandler(ctx context.Context, input any) (output any, err error) {
	execution, handler := &ExecutionContext{ctx, c}, c.tool.Handler
	err = c.guard(func() (err error) {
		if handler.Raw == nil {
			output, err = handler.Run(execution, input)
			return err
		}
		request := mcp.CallToolRequest{Header: c.request.header, Params: mcp.CallToolParams{
			Name: c.name, Meta: c.meta, RawArguments: *input.(*json.RawMessage), MultiRoundTripParams: c.dialogue.raw(c.InputResponses),
		}}
		// Only for a number beyond float64 does this fail, and RawArguments has that.
		_ = json.Unmarshal(request.Params.RawArguments, &request.Params.Arguments)
		result, err := handler.Raw(execution, request)
		output = &result
		return err
	})
	return output, err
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
			c.dropQuestions()
			err = &publicError{"panicked", c.internalError(), nil}
		}
	}()
	if err := run(); err != nil {
		_ = err.Error() // a nil pointer inside the error panics here, not later
		return err
	}
	return nil
}

func (c *call) internalError() string { return c.tool.String() + " failed with an internal error." }
