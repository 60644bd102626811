package wire

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

// Reply is the answer to a [Request].
type Reply struct {
	// Status is for HTTP, as are the next three.
	Status int
	// Text, if set, is sent in place of the message.
	Text string
	// SessionID is the Mcp-Session-Id of a session that the request has begun.
	SessionID string
	// Challenge is the WWW-Authenticate header.
	Challenge string

	// write appends the message. It is nil if there is none.
	write func(buffer []byte) []byte
}

// Accepted is the reply to a message that gets no answer.
var Accepted = Reply{Status: http.StatusAccepted}

// HasMessage reports whether there is a JSON-RPC message to send.
func (r Reply) HasMessage() bool { return r.write != nil }

// AppendTo appends the JSON-RPC message, which has no line break in it.
func (r Reply) AppendTo(buffer []byte) []byte { return r.write(buffer) }

func encoded(status int, message []byte) Reply {
	return Reply{Status: status, write: func(buffer []byte) []byte { return append(buffer, message...) }}
}

var unencodable = NewFailure(http.StatusOK, mcp.INTERNAL_ERROR, "The reply cannot be encoded as JSON.")

// response is a JSON-RPC response. It has a Result or an Error.
type response struct {
	JSONRPC string                   `json:"jsonrpc"`
	ID      json.RawMessage          `json:"id"`
	Result  any                      `json:"result,omitempty"`
	Error   *mcp.JSONRPCErrorDetails `json:"error,omitempty"`
}

func (r response) reply(status int, id ID) Reply {
	r.JSONRPC = mcp.JSONRPC_VERSION
	r.ID = json.RawMessage(cmp.Or(id, "null"))
	message, err := json.Marshal(r)
	if err != nil {
		return unencodable.Reply(id)
	}
	return encoded(status, message)
}

// Reply returns the failure as the reply to the request with an id, which may be empty.
func (f *Failure) Reply(id ID) Reply {
	if f == IDInUse {
		id = ""
	}
	reply := response{Error: new(f.JSONRPCError().Error)}.reply(f.Status, id)
	reply.Challenge = f.Challenge
	if f.Code == 0 {
		reply.Text = f.Message
	}
	return reply
}
