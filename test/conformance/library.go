package conformance

import (
	"context"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime"
)

// Library holds the resources and the prompts.
//
//mcp:controller prefix=test
type Library struct{}

// StaticText is text.
//
//mcp:resource uri=test://static-text
func (Library) StaticText(context.Context) (string, error) {
	return "This is the content of the static text resource.", nil
}

// StaticBinary is an image.
//
//mcp:resource uri=test://static-binary mime=image/png
func (Library) StaticBinary(context.Context) ([]byte, error) { return pixel(), nil }

// Watched can be subscribed to.
//
//mcp:resource uri=test://watched-resource
func (Library) Watched(context.Context) (string, error) { return "watched", nil }

// Record is what the template resource holds.
type Record struct {
	ID           string `json:"id"`
	TemplateTest bool   `json:"templateTest"`
	Data         string `json:"data"`
}

// Template is a record for any id.
//
//mcp:resource uri=test://template/{id}/data
func (Library) Template(_ context.Context, in struct {
	ID string `json:"id"`
}) (Record, error) {
	return Record{in.ID, true, "Data for ID: " + in.ID}, nil
}

// SimplePrompt takes no arguments.
//
//mcp:prompt
func (Library) SimplePrompt(context.Context) (string, error) {
	return "This is a simple prompt for testing.", nil
}

// PromptWithArguments repeats its arguments.
//
//mcp:prompt complete=suggest
func (Library) PromptWithArguments(_ context.Context, in struct {
	First  string `json:"arg1"`
	Second string `json:"arg2"`
}) (string, error) {
	return fmt.Sprintf("Prompt with arguments: arg1='%s', arg2='%s'", in.First, in.Second), nil
}

func (Library) suggest(_ context.Context, c runtime.Completion) ([]string, error) {
	return []string{c.Prefix + "1", c.Prefix + "2"}, nil
}

func fromUser(attachment mcp.Content, text string) []mcp.PromptMessage {
	return []mcp.PromptMessage{{Role: mcp.RoleUser, Content: attachment}, {Role: mcp.RoleUser, Content: mcp.NewTextContent(text)}}
}

// PromptWithEmbeddedResource embeds a resource.
//
//mcp:prompt
func (Library) PromptWithEmbeddedResource(_ context.Context, in struct {
	URI string `json:"resourceUri"`
}) ([]mcp.PromptMessage, error) {
	return fromUser(embedded(in.URI, "text/plain", "Embedded resource content for testing."), "Please process the embedded resource above."), nil
}

// PromptWithImage embeds an image.
//
//mcp:prompt
func (Library) PromptWithImage(context.Context) ([]mcp.PromptMessage, error) {
	return fromUser(picture(), "Please analyze the image above."), nil
}

//mcp:question
type userContext struct {
	Context string `json:"context"`
}

// InputRequiredResultPrompt asks before it answers.
//
//mcp:prompt
func (Library) InputRequiredResultPrompt(ctx *runtime.ExecutionContext) (string, error) {
	answer, err := runtime.Ask[userContext](ctx, "What context should the prompt use?")
	return "Use this context: " + answer.Context, err
}
