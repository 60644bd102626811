package conformance

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime"
)

// Questions are the tools that ask the client for something.
//
//mcp:controller prefix=test
type Questions struct{}

// A question's key is its type's name in snake case, and the suite expects these.
type (
	//mcp:question
	userName struct {
		Name string `json:"name"`
	}
	//mcp:question
	confirm struct {
		OK bool `json:"ok"`
	}
	//mcp:question
	step1 userName
	//mcp:question
	step2 struct {
		Color string `json:"color"`
	}
	//mcp:question
	contact struct {
		Username string `json:"username"`
		Email    string `json:"email"`
	}
	//mcp:question
	defaults struct {
		Name     string  `json:"name" jsonschema:"default=John Doe"`
		Age      int     `json:"age" jsonschema:"default=30"`
		Score    float64 `json:"score" jsonschema:"default=95.5"`
		Status   string  `json:"status" jsonschema:"enum=active,enum=inactive,enum=pending,default=active"`
		Verified bool    `json:"verified" jsonschema:"default=true"`
	}
)

func sample(prompt string) mcp.InputRequest {
	return mcp.NewSamplingInputRequest(mcp.CreateMessageParams{
		Messages: []mcp.SamplingMessage{{Role: mcp.RoleUser, Content: mcp.NewTextContent(prompt)}}, MaxTokens: 100,
	})
}

func form(message, schema string) mcp.InputRequest {
	return mcp.NewElicitationInputRequest(mcp.ElicitationParams{Message: message, RequestedSchema: json.RawMessage(schema)})
}

// relay asks, and returns the answers as JSON.
func relay(ctx *runtime.ExecutionContext, requests mcp.InputRequests) (string, error) {
	answers, err := ctx.Input(requests)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(answers)
	return string(text), err
}

// Sampling asks the client's model.
//
//mcp:tool
func (Questions) Sampling(ctx *runtime.ExecutionContext, in struct {
	Prompt string `json:"prompt"`
}) (string, error) {
	return relay(ctx, mcp.InputRequests{"model": sample(in.Prompt)})
}

// Elicitation asks the person for their contact details.
//
//mcp:tool
func (Questions) Elicitation(ctx *runtime.ExecutionContext, in struct {
	Message string `json:"message"`
}) (string, error) {
	answer, err := runtime.Ask[contact](ctx, in.Message)
	return fmt.Sprintf("User response: %+v", answer), err
}

// Defaults asks for fields that all have a default.
//
//mcp:tool name=elicitation_sep1034_defaults
func (Questions) Defaults(ctx *runtime.ExecutionContext) (string, error) {
	answer, err := runtime.Ask[defaults](ctx, "Check these details.")
	return fmt.Sprintf("Elicitation completed: %+v", answer), err
}

// Enums asks with each form of enum. No directive gives the values titles.
//
//mcp:tool name=elicitation_sep1330_enums
func (Questions) Enums(ctx *runtime.ExecutionContext) (string, error) {
	const (
		plain  = `"type":"string","enum":["option1","option2","option3"]`
		titled = `[{"const":"value1","title":"One"},{"const":"value2","title":"Two"},{"const":"value3","title":"Three"}]`
	)
	return relay(ctx, mcp.InputRequests{"enums": form("Choose.", `{"type":"object","properties":{
		"untitledSingle": {`+plain+`},
		"titledSingle": {"type":"string","oneOf":`+titled+`},
		"legacyEnum": {"type":"string","enum":["opt1","opt2","opt3"],"enumNames":["One","Two","Three"]},
		"untitledMulti": {"type":"array","items":{`+plain+`}},
		"titledMulti": {"type":"array","items":{"anyOf":`+titled+`}}}}`)})
}

// InputRequiredResultElicitation greets the person by name.
//
//mcp:tool
func (Questions) InputRequiredResultElicitation(ctx *runtime.ExecutionContext) (string, error) {
	answer, err := runtime.Ask[userName](ctx, "What is your name?")
	return "Hello, " + answer.Name + "!", err
}

// StreamingElicitation is the same, for a scenario that reads the response's frames.
//
//mcp:tool
func (q Questions) StreamingElicitation(ctx *runtime.ExecutionContext) (string, error) {
	return q.InputRequiredResultElicitation(ctx)
}

// InputRequiredResultSampling asks the client's model a question.
//
//mcp:tool
func (Questions) InputRequiredResultSampling(ctx *runtime.ExecutionContext) (string, error) {
	return relay(ctx, mcp.InputRequests{"capital_question": sample("What is the capital of France?")})
}

// MissingCapability is the same, for a client that has no model to ask.
//
//mcp:tool
func (q Questions) MissingCapability(ctx *runtime.ExecutionContext) (string, error) {
	return q.InputRequiredResultSampling(ctx)
}

// InputRequiredResultListRoots returns the client's roots.
//
//mcp:tool
func (Questions) InputRequiredResultListRoots(ctx *runtime.ExecutionContext) (string, error) {
	return relay(ctx, mcp.InputRequests{"client_roots": mcp.NewRootsInputRequest()})
}

// InputRequiredResultRequestState gets its answer only if the state came back whole.
//
//mcp:tool
func (Questions) InputRequiredResultRequestState(ctx *runtime.ExecutionContext) (string, error) {
	_, err := runtime.Ask[confirm](ctx, "Please confirm")
	return "state-ok", err
}

// InputRequiredResultTamperedState is the same, for a client that alters the state.
//
//mcp:tool
func (q Questions) InputRequiredResultTamperedState(ctx *runtime.ExecutionContext) (string, error) {
	return q.InputRequiredResultRequestState(ctx)
}

// InputRequiredResultMultipleInputs asks three things at once.
//
//mcp:tool
func (Questions) InputRequiredResultMultipleInputs(ctx *runtime.ExecutionContext) (string, error) {
	return relay(ctx, mcp.InputRequests{
		"user_name":    form("What is your name?", `{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`),
		"greeting":     sample("Generate a greeting"),
		"client_roots": mcp.NewRootsInputRequest(),
	})
}

// InputRequiredResultMultiRound asks two things in turn.
//
//mcp:tool
func (Questions) InputRequiredResultMultiRound(ctx *runtime.ExecutionContext) (string, error) {
	first, err := runtime.Ask[step1](ctx, "Step 1: What is your name?")
	if err != nil {
		return "", err
	}
	second, err := runtime.Ask[step2](ctx, "Step 2: What is your favorite color?")
	return first.Name + " likes " + second.Color, err
}

// InputRequiredResultCapabilities asks the person or, if it cannot, the model.
//
//mcp:tool
func (q Questions) InputRequiredResultCapabilities(ctx *runtime.ExecutionContext) (string, error) {
	text, err := q.InputRequiredResultElicitation(ctx)
	if errors.Is(err, runtime.ErrCannotAsk) {
		return q.InputRequiredResultSampling(ctx)
	}
	return text, err
}
