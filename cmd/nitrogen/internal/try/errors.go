package try

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
)

var (
	errQuit        = errors.New("quit")
	errInterrupted = errors.New("interrupted")
	// errShown is a failure that is already on the screen.
	errShown = errors.New("failed")
	// errSilent is a request that had no reply in time.
	errSilent = errors.New("the server did not answer")
	// errNotFound is HTTP status 404, by which a server says that a session has ended.
	errNotFound = errors.New("the server no longer knows this session (status 404)")
)

// fatalError is a failure after which no further line can run.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// protocolError is a JSON-RPC error from the server.
type protocolError mcp.JSONRPCErrorDetails

func (e *protocolError) Error() string {
	text := fmt.Sprintf("%s (code %d)", e.Message, e.Code)
	if data, err := json.Marshal(e.Data); err == nil && e.Data != nil {
		text += "\n" + string(data)
	}
	return text
}
