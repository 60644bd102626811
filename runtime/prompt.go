package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// find returns what an invocation names, or nil. For a URI that matches a
// template, it also sets the arguments.
func (c *catalog) find(in *invocation) *tool {
	if in.kind == kindResource {
		t, arguments := c.resolve(in.name)
		in.arguments = arguments
		return t
	}
	if t := c.byName[ToolName(kinds[in.kind].prefix+in.name)]; t != nil && t.kind == in.kind {
		return t
	}
	return nil
}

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

// Completion is what a complete= method is asked.
type Completion = wiring.Completion

// maxCompletions is the most values that the protocol allows in one answer.
const maxCompletions = 100

// complete answers completion/complete.
func (s *Server) complete(ctx context.Context, r *request, params mcp.CompleteParams) (mcp.Completion, *failure) {
	c := &call{server: s, request: r}
	switch ref := params.Ref.(type) {
	case mcp.PromptReference:
		c.kind, c.name = kindPrompt, ref.Name
		c.tool = r.catalog.find(&c.invocation)
	case mcp.ResourceReference:
		c.kind, c.name, c.tool = kindResource, ref.URI, r.catalog.byURI[ref.URI]
	}
	if o, ok := c.applyRule(ctx); !ok {
		return mcp.Completion{}, o.failure
	}
	t, asked := c.tool, Completion{Argument: params.Argument.Name, Prefix: params.Argument.Value, Others: params.Context.Arguments}
	var values []string
	switch i := slices.IndexFunc(t.Arguments, func(a wiring.Argument) bool { return a.Name == asked.Argument }); {
	case i < 0:
		return mcp.Completion{}, newFailure(http.StatusOK, mcp.INVALID_PARAMS, t.String()+" has no argument '"+clip(asked.Argument)+"'.")
	case t.Arguments[i].Values != nil:
		values = slices.DeleteFunc(slices.Clone(t.Arguments[i].Values), func(value string) bool {
			return !strings.HasPrefix(strings.ToLower(value), strings.ToLower(asked.Prefix))
		})
	case t.Complete != nil:
		ctx, cancel := context.WithTimeout(ctx, conditionTimeout)
		defer cancel()
		if err := s.consult(ctx, r, t.Name, func(ctx context.Context) (err error) {
			values, err = t.Complete(ctx, asked)
			return err
		}); err != nil {
			return mcp.Completion{}, c.finish(c.failed(err)).failure
		}
	}
	shown := append([]string{}, values[:min(len(values), maxCompletions)]...)
	return mcp.Completion{Values: shown, Total: len(values), HasMore: len(values) > len(shown)}, nil
}
