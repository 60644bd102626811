package runtime

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// promptArguments leaves out the empty ones, which is how hosts send a field
// that the person skipped.
func promptArguments(arguments map[string]string) json.RawMessage {
	maps.DeleteFunc(arguments, func(_, value string) bool { return value == "" })
	data, _ := json.Marshal(arguments) // strings always encode
	return data
}

func (t *tool) promptResult(output any) *mcp.GetPromptResult {
	var result mcp.GetPromptResult
	switch output := output.(type) {
	case *string:
		result.Messages = []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(*output))}
	case *[]mcp.PromptMessage:
		result.Messages = *output
	case **mcp.GetPromptResult:
		own := cmp.Or(*output, &result)
		result.Description, result.Messages, result.Meta = own.Description, own.Messages, copyMeta(own.Meta)
	}
	result.Description, result.Messages = cmp.Or(result.Description, t.Description), slices.Clone(result.Messages)
	for i := range result.Messages {
		result.Messages[i].Content = typed(result.Messages[i].Content)
	}
	return &result
}
