package runtime

// All adaptation to mcp-go is in this file and mcpgo_exchange.go.
//
// mcp-go parses, validates and dispatches every message, but knows neither our
// tools nor our sessions. It has one tool, one prompt and one resource, to which
// hooks reroute every request, and our bytes go into its empty list replies. It
// runs stateless, so it keeps nothing per session, cannot end one, and is shown
// only a hash of the id.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const dispatcher = "nitrogen:dispatcher"

type protocol struct {
	mcp  *server.MCPServer
	http *server.StreamableHTTPServer
}

type exchangeKey struct{}

func exchangeFrom(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func newProtocol(s *Server, name, version string) (*protocol, error) {
	present := s.catalog.Load().present
	options := append(slices.Clone(s.mcpOptions), server.WithToolCapabilities(true), server.WithLogging())
	if present&promptList != 0 {
		options = append(options, server.WithPromptCapabilities(true), server.WithCompletions())
	}
	if present&resourceList != 0 {
		options = append(options, server.WithResourceCapabilities(true, true), server.WithCompletions())
	}
	core := server.NewMCPServer(name, version, options...)

	// Our hooks come after the user's, so ours have the last word. The user's may
	// serve other servers too, so they are copied.
	hooks := &server.Hooks{}
	if own := core.GetHooks(); own != nil {
		*hooks = *own
		for _, field := range reflect.ValueOf(hooks).Elem().Fields() {
			if field.Kind() == reflect.Slice && field.CanSet() {
				field.SetCap(field.Len())
			}
		}
	}
	server.WithHooks(hooks)(core)
	s.hookLists(hooks)
	s.hookClient(hooks)
	s.hookCalls(hooks, core, present)

	return &protocol{core, server.NewStreamableHTTPServer(core, server.WithStateLess(true), server.WithStreamableHTTPLogger(s.log),
		server.WithHTTPContextFunc(func(ctx context.Context, _ *http.Request) context.Context {
			if x := exchangeFrom(ctx); x.Method == mcp.MethodSetLogLevel {
				return core.WithContext(ctx, &session{}) // mcp-go's own would keep the level for ever
			}
			return ctx
		}))}, checkMCPOptions(s.mcpOptions)
}

func (*Server) hookLists(hooks *server.Hooks) {
	list := func(ctx context.Context, k kind) {
		x := exchangeFrom(ctx)
		x.member, x.value = kinds[k].member, x.catalog.list(x.facts, k)
	}
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = []mcp.Tool{}
		list(ctx, kindTool)
	})
	hooks.AddAfterListPrompts(func(ctx context.Context, _ any, _ *mcp.ListPromptsRequest, result *mcp.ListPromptsResult) {
		result.Prompts = []mcp.Prompt{}
		list(ctx, kindPrompt)
	})
	hooks.AddAfterListResources(func(ctx context.Context, _ any, _ *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
		result.Resources = []mcp.Resource{}
		list(ctx, kindResource)
	})
	hooks.AddAfterListResourceTemplates(func(ctx context.Context, _ any, _ *mcp.ListResourceTemplatesRequest, result *mcp.ListResourceTemplatesResult) {
		result.ResourceTemplates = []mcp.ResourceTemplate{}
		list(ctx, kindTemplate)
	})
}

// hookClient serves the requests for which mcp-go has no handler that can fail.
func (s *Server) hookClient(hooks *server.Hooks) {
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, message *mcp.InitializeRequest, _ *mcp.InitializeResult) {
		x := exchangeFrom(ctx)
		x.failure = s.remember(ctx, x.request, func(p *profile) *failure {
			*p = newProfile(&message.Params.Capabilities, "")
			return nil
		})
		x.initialized = x.failure == nil
	})
	hooks.AddAfterSetLevel(func(ctx context.Context, _ any, message *mcp.SetLevelRequest, _ *mcp.EmptyResult) {
		x := exchangeFrom(ctx)
		x.failure = s.remember(ctx, x.request, func(p *profile) *failure {
			p.LogLevel = message.Params.Level
			return nil
		})
	})
	hooks.AddAfterSubscribe(func(ctx context.Context, _ any, message *mcp.SubscribeRequest, _ *mcp.EmptyResult) {
		x := exchangeFrom(ctx)
		x.failure = s.subscribe(ctx, x.request, message.Params.URI)
	})
	hooks.AddAfterUnsubscribe(func(ctx context.Context, _ any, message *mcp.UnsubscribeRequest, _ *mcp.EmptyResult) {
		x := exchangeFrom(ctx)
		x.failure = s.unsubscribe(ctx, x.request, message.Params.URI)
	})
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, _ any, message *mcp.SubscriptionsListenRequest) {
		message.Params.Notifications = exchangeFrom(ctx).Params.Notifications
	})
	hooks.AddAfterComplete(func(ctx context.Context, _ any, message *mcp.CompleteRequest, result *mcp.CompleteResult) {
		x := exchangeFrom(ctx)
		result.Completion, x.failure = s.complete(ctx, x.request, message.Params)
	})
}

func (s *Server) hookCalls(hooks *server.Hooks, core *server.MCPServer, present lists) {
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, message *mcp.CallToolRequest) { message.Params.Name = dispatcher })
	core.AddTool(mcp.NewToolWithRawSchema(dispatcher, "", json.RawMessage(noArguments)),
		func(ctx context.Context, message mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			o, err := s.dispatch(ctx, message.Params.Meta, message.Params.MultiRoundTripParams)
			if err == nil && !s.mcpSeesCalls {
				exchangeFrom(ctx).lift(o.result)
			}
			return o.result, err
		})

	if present&promptList != 0 {
		hooks.AddBeforeGetPrompt(func(ctx context.Context, _ any, message *mcp.GetPromptRequest) {
			exchangeFrom(ctx).call = invocation{kind: kindPrompt, name: message.Params.Name, arguments: promptArguments(message.Params.Arguments)}
			message.Params.Name = dispatcher
		})
		core.AddPrompt(mcp.Prompt{Name: dispatcher}, func(ctx context.Context, message mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			o, err := s.dispatch(ctx, message.Params.Meta, message.Params.MultiRoundTripParams)
			if o.asks() {
				return &mcp.GetPromptResult{Result: o.result.Result, MultiRoundTripResult: o.result.MultiRoundTripResult, Messages: []mcp.PromptMessage{}}, nil
			}
			return o.prompt, err
		})
	}

	if present&resourceList != 0 {
		hooks.AddBeforeReadResource(func(ctx context.Context, _ any, message *mcp.ReadResourceRequest) {
			exchangeFrom(ctx).call, message.Params.URI = invocation{kind: kindResource, name: message.Params.URI}, dispatcher
		})
		core.AddResource(mcp.Resource{URI: dispatcher, Name: dispatcher}, func(ctx context.Context, message mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			o, err := s.dispatch(ctx, message.Params.Meta, message.Params.MultiRoundTripParams)
			if o.asks() {
				exchangeFrom(ctx).questions = o.result
			}
			return o.contents, err
		})
		hooks.AddAfterReadResource(func(ctx context.Context, _ any, _ *mcp.ReadResourceRequest, result *mcp.ReadResourceResult) {
			if asked := exchangeFrom(ctx).questions; asked != nil {
				result.ResultType, result.MultiRoundTripResult = asked.ResultType, asked.MultiRoundTripResult
			}
		})
	}
}

// dispatch serves the invocation of a message that mcp-go has accepted.
func (s *Server) dispatch(ctx context.Context, meta *mcp.Meta, round mcp.MultiRoundTripParams) (outcome, error) {
	x := exchangeFrom(ctx)
	in, r := x.call, *x.request
	x.dispatched = true
	in.meta, in.MultiRoundTripParams, in.client, x.prepaid = meta, round, r.profile(), nil
	if info := server.RequestProtocolInfoFromContext(ctx); info.Modern {
		in.client = newProfile(info.ClientCapabilities, info.LogLevel)
	}
	o := s.serve(ctx, r, in)
	if x.failure = o.failure; o.failure != nil {
		return o, server.NewHandlerError(o.failure)
	}
	return o, nil
}

// mcpSettings are the fields of mcp-go's server that an option may set. The rest
// either would be ignored, or could answer for a tool before the rule is applied.
var mcpSettings = []string{
	"implementation", "instructions", "capabilities", "hooks", "notificationHandlers",
	"tracer", "propagator", "metaPropagator", "requestLogger",
}

func checkMCPOptions(options []server.ServerOption) (errs error) {
	empty := func(v reflect.Value) bool {
		return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
	}
	for i, option := range options {
		plain, set := reflect.ValueOf(server.NewMCPServer("", "")).Elem(), reflect.ValueOf(server.NewMCPServer("", "", option)).Elem()
		for field, value := range set.Fields() {
			was := plain.FieldByIndex(field.Index)
			replaced := value.Kind() == reflect.Interface && !value.IsNil() && !was.IsNil() && value.Elem().Type() != was.Elem().Type()
			if (replaced || empty(was) && !empty(value)) && !slices.Contains(mcpSettings, field.Name) {
				errs = errors.Join(errs, fmt.Errorf("WithMCPOptions: option %d sets %s, which would not work under the visibility rule; "+
					"use directives and WithMiddleware instead", i+1, field.Name))
			}
		}
	}
	return errs
}
