package runtime

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// exchange carries a message through mcp-go and brings back what our hooks
// learned on the way.
type exchange struct {
	envelope
	// message is what mcp-go is given.
	message []byte
	*request
	call invocation

	// failure, if set, stands in for mcp-go's reply.
	failure *failure
	// value, in pieces, belongs in the reply, in place of the empty array under member.
	member string
	value  [][]byte
	// questions is set if the reading of a resource asks for input.
	questions               *mcp.CallToolResult
	initialized, dispatched bool
}

// envelope is the little that a transport must know before mcp-go has the
// message. mcp-go reports whatever is wrong with a message, a repeated or
// case-folded member included, and then nothing here is acted on.
type envelope struct {
	ID     mcp.RequestId `json:"-"`
	RawID  part          `json:"id"`
	Method mcp.MCPMethod `json:"method"`
	Params struct {
		Name      string `json:"name"`
		Arguments part   `json:"arguments"`
		Meta      struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
		RequestState string `json:"requestState"`
		// Cancelled is the request that notifications/cancelled names.
		Cancelled     json.RawMessage        `json:"requestId"`
		Notifications mcp.SubscriptionFilter `json:"notifications"`
	} `json:"params"`
	answer
}

// part is a JSON value that is still a part of the message it was read from.
type part []byte

func (p *part) UnmarshalJSON(data []byte) error {
	*p = data
	return nil
}

// newExchange reads what it can of a message. No field can make decoding stop early.
func (s *Server) newExchange(message []byte) *exchange {
	x := &exchange{message: message}
	_ = json.Unmarshal(message, &x.envelope)
	if number, err := strconv.ParseInt(string(x.RawID), 10, 53); err == nil {
		x.ID = mcp.NewRequestId(number) // the usual id, which mcp-go would first try as a string
	} else {
		_ = x.ID.UnmarshalJSON(x.RawID) // a bad one stays nil
	}

	// mcp-go has no use for a call's arguments, unless it has the user's hooks. It
	// would read them four times, and fail on a number beyond float64.
	arguments := x.Params.Arguments
	at := cap(message) - cap(arguments)
	if x.Method == mcp.MethodToolsCall && !s.mcpSeesCalls && len(arguments) > 0 && at > 0 && at < len(message) && &message[at] == &arguments[0] {
		x.message = slices.Concat(message[:at], []byte("null"), message[at+len(arguments):])
	}
	return x
}

func (e *envelope) listens() bool { return e.Method == mcp.MethodSubscriptionsListen && !e.ID.IsNil() }

// answers reports whether the message is a response to a request of the server's.
func (e *envelope) answers() bool {
	return e.Method == "" && !e.ID.IsNil() && (e.Result != nil || e.Error != nil)
}

// post has mcp-go answer an HTTP POST.
func (p *protocol) post(ctx context.Context, w *httpReply, r *http.Request) {
	// mcp-go's HTTP layer would only decode a well-formed call or list once more,
	// and encode its reply twice. Whatever else there is to say, it says.
	if !w.catalog.mcpSeesCalls && w.plain(r.Header) {
		reply := p.handle(ctx, w.exchange, w.protocolKey.Session, func(notification mcp.JSONRPCMessage) {
			if w.peer != nil {
				_ = w.send(notification) // the reply fails too if the client has gone
			}
		})
		if _, refused := reply.(mcp.JSONRPCError); reply != nil && (!refused || w.dispatched) {
			w.answer(reply)
			return
		}
	}
	// mcp-go scopes request ids and their cancellation by this header.
	header := maps.Clone(r.Header)
	header.Set(server.HeaderKeySessionID, w.protocolKey.Session)
	ctx = context.WithValue(ctx, exchangeKey{}, w.exchange)
	p.http.Handle(w, &server.HTTPRequest{Method: r.Method, URL: r.URL, Header: header, Body: w.message, Context: ctx})
}

// plain reports whether a message is a call or a list whose headers are in order.
func (e *envelope) plain(header http.Header) bool {
	version := header.Get(mcp.HeaderProtocolVersion)
	switch {
	case e.Method != mcp.MethodToolsCall && e.Method != mcp.MethodToolsList, e.ID.IsNil(), e.Result != nil,
		header.Get("Content-Type") != "application/json", header.Get(mcp.HeaderLastEventID) != "", !mcp.IsValidProtocolVersion(version):
		return false
	case !mcp.IsModernProtocol(version):
		return e.Params.Meta.Version == ""
	}
	return e.Params.Meta.Version == version &&
		mcp.ValidateStandardHeadersFunc(header.Get, version, e.Method, func() (string, bool) { return e.Params.Name, e.Params.Name != "" }) == nil
}

// handle has mcp-go answer a message, and returns the reply, if any. Notifications
// that mcp-go sends meanwhile go to notify, in order.
func (p *protocol) handle(ctx context.Context, x *exchange, connection string, notify func(mcp.JSONRPCMessage)) mcp.JSONRPCMessage {
	s := &session{id: connection, notify: notify}
	defer s.finish()
	return p.mcp.HandleMessage(p.mcp.WithContext(context.WithValue(ctx, exchangeKey{}, x), s), x.message)
}

// session is mcp-go's view of one request. Its own stdio server is not used: it
// reads lines of any length, cancels running calls at end of input, and can send a
// notification after the reply it belongs to.
type session struct {
	id     string
	notify func(mcp.JSONRPCMessage)

	// Few requests have notifications from mcp-go, so these are made on first use.
	once          sync.Once
	notifications chan mcp.JSONRPCNotification
	forwarding    sync.WaitGroup
}

func (*session) Initialize()                   {}
func (*session) Initialized() bool             { return true }
func (*session) SetLogLevel(mcp.LoggingLevel)  {}
func (*session) GetLogLevel() mcp.LoggingLevel { return mcp.LoggingLevelError }
func (s *session) SessionID() string           { return s.id }

func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification {
	s.once.Do(func() {
		s.notifications = make(chan mcp.JSONRPCNotification, 100)
		s.forwarding.Go(func() {
			for n := <-s.notifications; n.JSONRPC != ""; n = <-s.notifications {
				s.notify(n)
			}
		})
	})
	return s.notifications
}

// finish waits until what was sent has been passed on. The channel stays open,
// since a handler's goroutine may still send to it.
func (s *session) finish() {
	if s.once.Do(func() {}); s.notifications != nil {
		s.notifications <- mcp.JSONRPCNotification{}
		s.forwarding.Wait()
	}
}

// encode returns the bytes of a reply from handle.
func (x *exchange) encode(reply mcp.JSONRPCMessage) []byte {
	if reply == nil {
		return nil
	}
	return slices.Concat(x.amend(encodeMessage(reply))...)
}

// lift takes the usual content out of a result, to be put into the encoded reply.
// mcp-go would pass it through three encoders, each of which reads it all again.
func (x *exchange) lift(result *mcp.CallToolResult) {
	if len(result.Content) != 1 || result.Meta != nil || result.StructuredContent != nil {
		return
	}
	text, ok := result.Content[0].(mcp.TextContent)
	data := result.RawStructuredContent
	if !ok || text.Annotations != nil || text.Meta != nil || data != nil && (len(data) == 0 || bytes.ContainsAny(data, "\r\n")) {
		return
	}
	quoted, _ := json.Marshal(text.Text) // a string always encodes
	x.member, x.value = "content", [][]byte{[]byte(`[{"type":"text","text":`), quoted, []byte(`}]`)}
	if data != nil {
		x.value = append(x.value, []byte(`,"structuredContent":`), data)
	}
	result.Content, result.RawStructuredContent = nil, nil
}

// amend returns mcp-go's encoded reply with what our hooks have to add, in pieces.
func (x *exchange) amend(reply []byte) [][]byte {
	if x.failure != nil {
		return [][]byte{encodeMessage(x.failure.response(x.ID))}
	}
	if x.value != nil {
		member := `"` + x.member + `":`
		if at := bytes.LastIndex(reply, []byte(member+"[]")); at >= 0 {
			at += len(member)
			return slices.Concat([][]byte{reply[:at]}, x.value, [][]byte{reply[at+len("[]"):]})
		}
	}
	return [][]byte{reply}
}

func encodeMessage(message mcp.JSONRPCMessage) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		response, _ := message.(mcp.JSONRPCResponse)
		return encodeMessage(mcp.NewJSONRPCError(response.ID, mcp.INTERNAL_ERROR, "The reply cannot be encoded as JSON.", nil))
	}
	return data
}

// listenEnded is the reply to a subscriptions/listen that the server ends.
// mcp-go can end only all of its HTTP listeners at once.
func listenEnded(subscription mcp.RequestId) mcp.JSONRPCMessage {
	result := &mcp.SubscriptionsListenResult{}
	result.SetResultType(mcp.ResultTypeComplete)
	result.EnsureResultMeta().SetSubscriptionID(subscription)
	return mcp.NewJSONRPCResultResponse(subscription, result)
}
