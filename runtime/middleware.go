package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// Middleware runs around the handler of each tool, prompt and resource, once the
// call has passed the rule, the rate and validation, and again for each round of
// a call that asks. [FromContext] gives it the call's session.
//
// next runs the handler, at most once, and returns why it failed or
// [ErrInputRequired]. An error of the middleware's own fails the call. Nothing
// that it returns makes a call succeed whose handler did not.
type Middleware func(ctx context.Context, call Call, next func(context.Context) error) error

// Call describes a call to [Middleware]. Do not change what it points to.
type Call struct {
	Tool ToolName
	// Caller is nil for a guest, and Session empty if there is none.
	Caller  *Caller
	Session SessionRef
	// Arguments and Meta are as the client sent them, and may be nil.
	Arguments json.RawMessage
	Meta      *mcp.Meta
}

var (
	errNotRun      = errors.New("middleware did not run the handler")
	errRunTwice    = errors.New("middleware may run the handler only once, before it returns")
	errErrorResult = errors.New("the handler returned an error result")
)

func (c *call) throughMiddleware(ctx context.Context, input any) (output any, err error) {
	if len(c.server.middleware) == 0 {
		return c.runHandler(ctx, input)
	}
	var once sync.Once
	failed := errNotRun
	next := func(ctx context.Context) error {
		told := errRunTwice
		once.Do(func() {
			output, failed = c.runHandler(ctx, input)
			told = c.verdict(output, failed)
		})
		return told
	}
	about := Call{c.tool.Name, c.request.who, c.request.key.ref(), c.arguments, c.meta}
	for _, middleware := range slices.Backward(c.server.middleware) {
		inner := next
		next = func(ctx context.Context) error { return middleware(ctx, about, inner) }
	}
	err = c.guard(func() error { return next(&ExecutionContext{ctx, c}) })
	once.Do(func() {}) // waits for a handler on another goroutine, and bars a later one
	if err == nil || errors.Is(err, errErrorResult) || errors.Is(err, ErrInputRequired) {
		return output, failed
	}
	c.dropQuestions()
	return nil, err
}

// verdict is what middleware learns of a handler's run.
func (c *call) verdict(output any, err error) error {
	own, isOwn := output.(**mcp.CallToolResult)
	switch {
	case c.asking(), isOwn && (*own).NeedsInput():
		return ErrInputRequired
	case err == nil && isOwn && *own != nil && (*own).IsError:
		return errErrorResult
	}
	return err
}
