package runtime

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

// failure is an answer that is not a result.
type failure struct {
	status int // over HTTP
	// code is the JSON-RPC code. Without one, HTTP answers in plain text.
	code    int
	message string
	data    any
}

func newFailure(status, code int, message string) *failure {
	return &failure{status: status, code: code, message: message}
}

var (
	failUnknownSession = newFailure(http.StatusNotFound, 0,
		"Session not found: it has ended or expired. Send initialize to start a new one.")
	failMissingSession = newFailure(http.StatusBadRequest, 0,
		"Missing Mcp-Session-Id header. Send initialize first.")
	failShuttingDown = newFailure(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR,
		"The server is shutting down. Try again.")
	failTooLarge = newFailure(http.StatusRequestEntityTooLarge, mcp.INVALID_REQUEST,
		fmt.Sprintf("The message is larger than %d bytes.", maxMessageBytes))
)

// refusal answers a request for something that is invisible or does not exist.
// The two must not be told apart.
func (r *request) refusal(in invocation) *failure {
	const text = "%s '%s' is not enabled for the current session state."
	f := newFailure(http.StatusOK, mcp.INVALID_PARAMS, fmt.Sprintf(text, in.kind, in.name))
	switch in.kind {
	case kindTool:
		f.code = mcp.METHOD_NOT_FOUND
	case kindResource, kindTemplate:
		if f.data = map[string]string{"uri": in.name}; !r.modern {
			f.code = mcp.RESOURCE_NOT_FOUND
		}
	}
	return f
}

// failNeedsSession answers a stateless request that names no session. Clients
// fall back to initialize on a plain 400, but not on UnsupportedProtocolVersion.
func (s *Server) failNeedsSession() *failure {
	message := "This server's tools depend on a session, and the request names none. " +
		"Send initialize with protocol version " + mcp.LATEST_LEGACY_PROTOCOL_VERSION
	if s.sessionHeader != "" {
		message += ", or over HTTP set the " + s.sessionHeader + " header"
	}
	return newFailure(http.StatusBadRequest, 0, message+".")
}

// storeFailure logs an error from the store and says what the client may know
// of it. It is never a 404, on which a client would drop its session.
func (s *Server) storeFailure(err error) *failure {
	s.log.Error("request refused: session store", "error", err)
	switch {
	case errors.Is(err, errUnreadable):
		return newFailure(http.StatusInternalServerError, mcp.INTERNAL_ERROR,
			"This server cannot read the stored session, so the request was not served.")
	case errors.Is(err, ErrStoreFull):
		return newFailure(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR,
			"The server has no room for a new session. Try again later.")
	}
	return newFailure(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR,
		"The session store is unavailable, so the request was not served. Try again.")
}

func (f *failure) Error() string { return f.message }

// JSONRPCError returns the failure as a response with no id.
func (f *failure) JSONRPCError() mcp.JSONRPCError {
	code := f.code
	if code == 0 {
		code = mcp.INVALID_REQUEST
	}
	return mcp.NewJSONRPCError(mcp.NewRequestId(nil), code, f.message, f.data)
}

func (f *failure) response(id mcp.RequestId) mcp.JSONRPCError {
	response := f.JSONRPCError()
	response.ID = id
	return response
}
