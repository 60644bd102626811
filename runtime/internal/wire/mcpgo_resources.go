package wire

// mcp-go's points of extension for completions and subscriptions.

import (
	"context"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// completer answers completion/complete. mcp-go sends the first 100 values.
type completer struct{}

func (completer) CompletePromptArgument(ctx context.Context, name string, argument mcp.CompleteArgument, others mcp.CompleteContext) (*mcp.Completion, error) {
	return complete(ctx, policy.KindPrompt, name, argument, others)
}

func (completer) CompleteResourceArgument(ctx context.Context, uri string, argument mcp.CompleteArgument, others mcp.CompleteContext) (*mcp.Completion, error) {
	return complete(ctx, policy.KindResource, uri, argument, others)
}

func complete(ctx context.Context, kind policy.Kind, name string, argument mcp.CompleteArgument, others mcp.CompleteContext) (*mcp.Completion, error) {
	x := exchangeFrom(ctx)
	if x == nil || x.invoked.Swap(true) {
		return nil, errNotTheClients
	}
	asked := wiring.Completion{Argument: argument.Name, Prefix: argument.Value, Others: others.Arguments}
	values, failure := x.service.Complete(ctx, kind, name, asked)
	return &mcp.Completion{Values: values, Total: len(values)}, x.fail(failure)
}

// SubscribeToResourceErr answers resources/subscribe. mcp-go also calls it for each
// URI of a subscriptions/listen, which the service has been given already.
func (x *exchange) SubscribeToResourceErr(uri string) error {
	if x.request.Method != mcp.MethodResourcesSubscribe {
		return nil
	}
	return x.fail(x.service.Subscribe(x.ctx, uri))
}

// mcp-go calls SubscribeToResourceErr only on a session that has these too.
func (*exchange) SubscribeToResource(string)     {}
func (*exchange) UnsubscribeFromResource(string) {}
func (x *exchange) SubscribedResources() []string {
	return slices.Concat(x.uris, x.describe().Subscriptions)
}
func (x *exchange) IsSubscribedToResource(uri string) bool {
	return slices.Contains(x.SubscribedResources(), uri)
}
