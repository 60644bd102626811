package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime"
)

const tasksExtension = "io.modelcontextprotocol/tasks"

// Tasks are the tools of the scenarios for the tasks extension.
type Tasks struct{}

//mcp:question
type deletion struct {
	Confirm bool `json:"confirm"`
}

// protocolError is sent as a JSON-RPC error, and not as a tool's result.
type protocolError mcp.JSONRPCErrorDetails

func (e protocolError) Error() string { return e.Message }

func (e protocolError) JSONRPCError() mcp.JSONRPCError {
	return mcp.NewJSONRPCError(mcp.NewRequestId(nil), e.Code, e.Message, e.Data)
}

// Greet never becomes a task.
//
//mcp:tool
func (Tasks) Greet(_ context.Context, in struct {
	Name string `json:"name"`
}) (string, error) {
	return "Hello, " + in.Name + "!", nil
}

// SlowCompute takes as long as it is told to.
//
//mcp:tool task
func (Tasks) SlowCompute(ctx context.Context, in struct {
	Seconds uint   `json:"seconds"`
	Label   string `json:"label,omitempty"`
}) (string, error) {
	select {
	case <-time.After(time.Duration(in.Seconds) * time.Second):
		return "Computed " + in.Label, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// FailingJob ends with a tool error.
//
//mcp:tool task
func (Tasks) FailingJob(context.Context) error { return errors.New("this job always fails") }

// requireTasks keeps failing_job from a client without the extension, which Nitrogen would serve.
func requireTasks(ctx context.Context, call runtime.Call, next func(context.Context) error) error {
	if call.Tool != ToolFailingJob || declaresTasks(call.Meta) {
		return next(ctx)
	}
	required := mcp.ClientCapabilities{Extensions: map[string]any{tasksExtension: struct{}{}}}
	return protocolError{
		Code:    mcp.MISSING_REQUIRED_CLIENT_CAPABILITY,
		Message: "failing_job needs the tasks extension",
		Data:    map[string]mcp.ClientCapabilities{"requiredCapabilities": required},
	}
}

func declaresTasks(meta *mcp.Meta) bool {
	capabilities := meta.ClientCapabilities()
	return capabilities != nil && capabilities.Extensions[tasksExtension] != nil
}

// ProtocolErrorJob ends with a JSON-RPC error. A panic would be a tool error.
//
//mcp:tool task
func (Tasks) ProtocolErrorJob(context.Context) error {
	return protocolError{Code: mcp.INTERNAL_ERROR, Message: "this job always breaks"}
}

// ConfirmDelete asks one question from inside its task.
//
//mcp:tool task
func (Tasks) ConfirmDelete(ctx *runtime.ExecutionContext, in struct {
	Filename string `json:"filename"`
}) (string, error) {
	answer, err := runtime.Ask[deletion](ctx, "Delete "+in.Filename+"?")
	return fmt.Sprintf("Deleted %s: %t", in.Filename, answer.Confirm), err
}

// MultiInput asks two questions at once from inside its task.
//
//mcp:tool task
func (Tasks) MultiInput(ctx *runtime.ExecutionContext) (string, error) {
	return relay(ctx, mcp.InputRequests{
		"name":    form("What is your name?", `{"type":"object","properties":{"name":{"type":"string"}}}`),
		"confirm": form("Go on?", `{"type":"object","properties":{"confirm":{"type":"boolean"}}}`),
	})
}

// TestToolWithTask greets the person, who is asked for a name before the task begins.
//
//mcp:tool task before=askFirst
func (Tasks) TestToolWithTask(ctx *runtime.ExecutionContext) (string, error) {
	answer, err := askName(ctx)
	return "Hello, " + answer.Name + "!", err
}

func (Tasks) askFirst(ctx *runtime.ExecutionContext) error {
	_, err := askName(ctx)
	return err
}

func askName(ctx *runtime.ExecutionContext) (userName, error) {
	return runtime.Ask[userName](ctx, "What is your name?")
}
