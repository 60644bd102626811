package runtime

// All adaptation to mcp-go is in this file.
//
// mcp-go parses, validates and dispatches every message, but knows neither our
// tools nor our sessions. It has one tool, to which a hook reroutes every call,
// and our bytes go into its empty list reply. It runs stateless, so it keeps
// nothing per session, cannot end one, and is shown only a hash of the id.

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const dispatcherTool = "nitrogen"

type protocol struct {
	mcp  *server.MCPServer
	http *server.StreamableHTTPServer
}

// exchange carries a request through mcp-go and brings back what our hooks
// learned on the way.
type exchange struct {
	*request
	tool string
	// failure is set if the call was turned away.
	failure *failure
	// list is the array that belongs in the reply to tools/list.
	list        []byte
	initialized bool
}

// fail returns the error that makes mcp-go answer with f.
func (x *exchange) fail(f *failure) error {
	x.failure = f
	return server.NewHandlerError(f)
}

type exchangeKey struct{}

func exchangeFrom(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func newProtocol(s *Server, name, version string) *protocol {
	hooks := &server.Hooks{}
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, _ *mcp.InitializeResult) {
		exchangeFrom(ctx).initialized = true
	})
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		x := exchangeFrom(ctx)
		result.Tools, x.list = []mcp.Tool{}, x.catalog.list(x.facts)
	})
	hooks.AddBeforeCallTool(func(ctx context.Context, _ any, call *mcp.CallToolRequest) {
		exchangeFrom(ctx).tool, call.Params.Name = call.Params.Name, dispatcherTool
	})

	core := server.NewMCPServer(name, version, server.WithToolCapabilities(true), server.WithHooks(hooks))
	core.AddTool(mcp.NewToolWithRawSchema(dispatcherTool, "", json.RawMessage(noArguments)),
		func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			x := exchangeFrom(ctx)
			// mcp-go runs this again for each round of input, each with its own request.
			r := *x.request
			x.prepaid = nil
			defer s.refund(ctx, &r)
			if call.Params.InputResponses != nil && r.peer != nil {
				if f := s.reread(ctx, &r); f != nil {
					return nil, x.fail(f)
				}
			}
			result, f := s.call(ctx, &r, x.tool, call.Params.RawArguments)
			if f != nil {
				return nil, x.fail(f)
			}
			return result, nil
		})
	return &protocol{core, server.NewStreamableHTTPServer(core, server.WithStateLess(true), server.WithStreamableHTTPLogger(s.log))}
}

// envelope is the little that a transport must know before mcp-go has the
// message. It grants nothing: mcp-go reports whatever is wrong with a message.
type envelope struct {
	ID     mcp.RequestId `json:"id"`
	Method mcp.MCPMethod `json:"method"`
	Params struct {
		Name ToolName `json:"name"`
		Meta struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
		// Cancelled is the request that notifications/cancelled names.
		Cancelled     json.RawMessage `json:"requestId"`
		Notifications struct {
			Tools bool `json:"toolsListChanged"`
		} `json:"notifications"`
	} `json:"params"`
}

// peek reads what it can. No field but the id can make decoding stop early.
func peek(message []byte) (e envelope) {
	_ = json.Unmarshal(message, &e)
	return e
}

// calls returns the name of the tool that the message calls, if it does.
func (e *envelope) calls() ToolName {
	if e.Method != mcp.MethodToolsCall {
		return ""
	}
	return e.Params.Name
}

func (e *envelope) listensForTools() bool {
	return e.Method == mcp.MethodSubscriptionsListen && !e.ID.IsNil() && e.Params.Notifications.Tools
}

// withList returns mcp-go's encoded reply with our tools in it, in pieces.
func (x *exchange) withList(reply []byte) [][]byte {
	const member, empty = `"tools":`, `[]`
	if x.list != nil {
		if at := bytes.LastIndex(reply, []byte(member+empty)); at >= 0 {
			at += len(member)
			return [][]byte{reply[:at], x.list, reply[at+len(empty):]}
		}
	}
	return [][]byte{reply}
}

// post has mcp-go answer an HTTP POST.
func (p *protocol) post(ctx context.Context, w *httpReply, r *http.Request, body []byte) {
	// mcp-go scopes request ids and their cancellation by this header.
	header := maps.Clone(r.Header)
	header.Set(server.HeaderKeySessionID, w.protocolKey.Session)
	ctx = context.WithValue(ctx, exchangeKey{}, w.exchange)
	p.http.Handle(w, &server.HTTPRequest{Method: r.Method, URL: r.URL, Header: header, Body: body, Context: ctx})
}

// notifyOnPost sends tools/list_changed on the response of the POST that ctx belongs to.
func (p *protocol) notifyOnPost(ctx context.Context) error {
	return p.mcp.SendNotificationToClient(context.WithoutCancel(ctx), mcp.MethodNotificationToolsListChanged, nil)
}

// handle has mcp-go answer a message from a byte stream, and returns the encoded
// reply, if any. Notifications that mcp-go sends meanwhile go to notify, in order.
func (p *protocol) handle(ctx context.Context, x *exchange, connection string, message []byte, notify func(mcp.JSONRPCMessage)) []byte {
	session := &lineSession{id: connection, notifications: make(chan mcp.JSONRPCNotification, 16)}
	ctx = p.mcp.WithContext(context.WithValue(ctx, exchangeKey{}, x), session)
	replied := make(chan mcp.JSONRPCMessage)
	go func() { replied <- p.mcp.HandleMessage(ctx, message) }()
	for {
		select {
		case notification := <-session.notifications:
			notify(notification)
		case reply := <-replied:
			for len(session.notifications) > 0 {
				notify(<-session.notifications)
			}
			if reply == nil {
				return nil
			}
			return slices.Concat(x.withList(encodeMessage(reply))...)
		}
	}
}

// lineSession is mcp-go's view of one request on a byte stream. Its own stdio
// server is not used: it reads lines of any length, cancels running calls at
// end of input, and can send a notification after the reply it belongs to.
type lineSession struct {
	id            string
	notifications chan mcp.JSONRPCNotification
}

func (*lineSession) Initialize()         {}
func (*lineSession) Initialized() bool   { return true }
func (l *lineSession) SessionID() string { return l.id }

func (l *lineSession) NotificationChannel() chan<- mcp.JSONRPCNotification { return l.notifications }

func encodeMessage(message mcp.JSONRPCMessage) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		response, _ := message.(mcp.JSONRPCResponse)
		return encodeMessage(mcp.NewJSONRPCError(response.ID, mcp.INTERNAL_ERROR, "The reply cannot be encoded as JSON.", nil))
	}
	return data
}

// listChanged returns the notification, tagged if it is for a subscriptions/listen.
func listChanged(subscription mcp.RequestId) mcp.JSONRPCMessage {
	notification := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notification.Method = mcp.MethodNotificationToolsListChanged
	if !subscription.IsNil() {
		notification.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: subscription}
	}
	return notification
}

// listenEnded is the reply to a subscriptions/listen that the server ends.
// mcp-go can end only all of its HTTP listeners at once.
func listenEnded(subscription mcp.RequestId) mcp.JSONRPCMessage {
	result := &mcp.SubscriptionsListenResult{}
	result.SetResultType(mcp.ResultTypeComplete)
	result.EnsureResultMeta().SetSubscriptionID(subscription)
	return mcp.NewJSONRPCResultResponse(subscription, result)
}
