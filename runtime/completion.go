package runtime

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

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
