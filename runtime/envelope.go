package runtime

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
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
	// value belongs in the reply, in place of the empty array under member.
	member string
	value  []byte
	// questions is set if the reading of a resource asks for input.
	questions   *mcp.CallToolResult
	initialized bool
}

// envelope is the little that a transport must know before mcp-go has the
// message. mcp-go reports whatever is wrong with a message, a repeated or
// case-folded member included, and then nothing here is acted on.
type envelope struct {
	ID     mcp.RequestId `json:"id"`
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

// newExchange reads what it can of a message. No field but the id can make
// decoding stop early.
func (s *Server) newExchange(message []byte) *exchange {
	x := &exchange{message: message}
	_ = json.Unmarshal(message, &x.envelope)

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

// amend returns mcp-go's encoded reply with what our hooks have to add, in pieces.
func (x *exchange) amend(reply []byte) [][]byte {
	if x.failure != nil {
		return [][]byte{encodeMessage(x.failure.response(x.ID))}
	}
	if x.value != nil {
		member := `"` + x.member + `":`
		if at := bytes.LastIndex(reply, []byte(member+"[]")); at >= 0 {
			at += len(member)
			return [][]byte{reply[:at], x.value, reply[at+len("[]"):]}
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
