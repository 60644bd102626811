package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// timeoutGrace is how long a handler may take to notice that its time is up.
const timeoutGrace = time.Second

// bind validates the arguments and returns a handler's input of them. The handler and each of the tool's
// other methods gets one of its own, so that none can change what another sees, or what was agreed to.
func (c *call) bind() (input any, _ error) {
	handler := &c.tool.Handler
	newInput := handler.NewInput
	if handler.Raw != nil {
		newInput = func() any { return new(json.RawMessage) }
	}
	err := c.contain(func() (err error) {
		input, err = c.tool.InputSchema.Bind(c.in.Arguments, newInput)
		return err
	})
	if handler.Raw != nil && errors.Is(err, schema.ErrBroken) {
		// Go's regexp lacks some of what other servers' patterns use.
		if c.input == nil {
			c.request.server.log.Warn("arguments passed on without validation", "tool", c.tool.Name, "error", err)
		}
		return new(slices.Clone(c.in.Arguments)), nil
	}
	return input, err
}

// withOwnInput calls one of the tool's methods other than its handler.
func withOwnInput[T any](ctx context.Context, c *call, method func(context.Context, any) (T, error)) (result T, _ error) {
	input, err := c.bind()
	if err != nil {
		return result, err
	}
	return method(ctx, input)
}

// invoke calls the handler, and gives up on one that outlasts its timeout=.
func (c *call) invoke(ctx context.Context, input any) (any, error) {
	if c.tool.Timeout == 0 {
		return c.throughMiddleware(ctx, input)
	}
	timedOut := &publicError{
		reason: policy.TimedOut, text: fmt.Sprintf("%s timed out after %v. It may still have had an effect.", c.tool, c.tool.Timeout),
	}
	limited, cancel := context.WithTimeoutCause(ctx, c.tool.Timeout, timedOut)
	defer cancel()
	var (
		output any
		err    error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, err = c.throughMiddleware(limited, input)
	}()
	select {
	case <-done:
		if err != nil && !saysNothingDone(err) && errors.Is(context.Cause(limited), timedOut) {
			return nil, timedOut
		}
		return output, err
	case <-time.After(c.tool.Timeout + timeoutGrace):
		c.request.server.log.Error("handler ignores its context and is still running", "tool", c.tool.Name)
		c.overdue = done
		return nil, timedOut
	}
}

func (c *call) executionContext(ctx context.Context) *ExecutionContext {
	return &ExecutionContext{
		ctx: ctx, sender: &c.request.sender, writer: &c.writer, fields: &c.fields, round: &c.round, reporter: &c.reporter,
		consented: c.consent() != "" || c.round.Approval() != "",
	}
}

// runHandler is the one place where a handler runs.
func (c *call) runHandler(ctx context.Context, input any) (output any, err error) {
	c.ran.Store(true)
	execution, handler := c.executionContext(ctx), &c.tool.Handler
	err = c.contain(func() (err error) {
		if handler.Run != nil {
			output, err = handler.Run(execution, input)
			return err
		}
		if handler.Raw == nil {
			contents, err := handler.Read(execution, c.in.Name)
			output = &contents
			return err
		}
		round := c.round.Earlier().ForRawHandler(c.in.InputResponses)
		execution.ctx = wire.WithAsker(execution.ctx, c.askForMCPGo)
		result, err := handler.Raw(execution, c.in.RawRequest(c.request.message, *input.(*json.RawMessage), round))
		output = &result
		return err
	})
	c.verdictOfHandler = verdictOf(ctx, output, err)
	return output, err
}

// handlerVerdict is what a handler's return says of its work.
type handlerVerdict int

const (
	// handlerMayHaveActed is the verdict on one that has panicked, has been stopped, has given up waiting, or has not returned.
	handlerMayHaveActed handlerVerdict = iota
	handlerFailed
	// handlerDidNothing is the verdict on one that has failed with [ErrNothingDone].
	handlerDidNothing
	handlerSucceeded
)

func verdictOf(ctx context.Context, output any, err error) handlerVerdict {
	own := wire.OwnResult(output)
	public, _ := errors.AsType[*publicError](err)
	switch {
	case err == nil && (own == nil || !own.IsError):
		return handlerSucceeded
	case saysNothingDone(err):
		return handlerDidNothing // even if it was stopped or gave up waiting, since it knows what became of its work
	case ctx.Err() != nil, gaveUp(err), errors.Is(err, ErrMayHaveRun), public != nil && public.reason == policy.Panicked:
		return handlerMayHaveActed
	}
	return handlerFailed
}

// gaveUp reports whether an error says that something was waited for in vain. That may still have happened.
func gaveUp(err error) bool {
	timeout, isTimed := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	return isTimed && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// mayHaveRun reports whether the handler has run or, in a call that was given up on, still could.
func (c *call) mayHaveRun() bool { return c.ran.Load() || c.overdue != nil }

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

// contain is [Server.contain]. A panic ends the call, even if the handler had asked something.
func (c *call) contain(run func() error) error {
	returned := false
	err := c.request.server.contain(c.tool, func() error {
		err := run()
		returned = true
		return err
	})
	if !returned {
		c.round.Drop()
	}
	return err
}
