package runtime

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

const eventStream = "text/event-stream"

// httpReply is the response to one HTTP request. mcp-go and a stream may both
// write to it.
type httpReply struct {
	*exchange
	server  *Server
	w       http.ResponseWriter
	control *http.ResponseController
	// connection ends when the client has gone.
	connection context.Context
	id         mcp.RequestId
	caller     *Caller
	// minted is the session id to send if initialize succeeds.
	minted string

	mu sync.Mutex
	// flushed, if set, is closed by the first Flush.
	flushed chan struct{}
}

func newHTTPReply(s *Server, w http.ResponseWriter, r *http.Request) *httpReply {
	return &httpReply{
		exchange: &exchange{},
		server:   s, w: w, control: http.NewResponseController(w), connection: r.Context(),
	}
}

// stopReadTimeout keeps a read deadline from cancelling a long call or a stream.
func (w *httpReply) stopReadTimeout() { _ = w.control.SetReadDeadline(time.Time{}) }

func (w *httpReply) Header() http.Header { return w.w.Header() }

func (w *httpReply) WriteHeader(status int) {
	header := w.Header()
	if header.Get("Content-Type") != eventStream && w.failure != nil {
		// mcp-go would send a refusal as 404, which clients read as a lost session.
		status = w.failure.status
	}
	if w.initialized {
		header.Set(sessionIDHeader, w.minted)
	}
	if status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	if header.Get("Content-Type") == eventStream {
		header.Set("X-Accel-Buffering", "no")
	}
	w.w.WriteHeader(status)
}

func (w *httpReply) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.control.SetWriteDeadline(time.Now().Add(transferTimeout))
	for _, piece := range w.withList(p) {
		if _, err := w.w.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *httpReply) Flush() { _ = w.flush() } // the next write reports the error

func (w *httpReply) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.control.Flush()
	// HTTP/2 resets even an idle stream when its deadline passes.
	_ = w.control.SetWriteDeadline(time.Time{})
	if w.flushed != nil {
		close(w.flushed)
		w.flushed = nil
	}
	return err
}

func (w *httpReply) CanStream() bool {
	for inner := w.w; ; {
		switch v := inner.(type) {
		case http.Flusher:
			return true
		case interface{ Unwrap() http.ResponseWriter }:
			inner = v.Unwrap()
		default:
			return false
		}
	}
}

func (w *httpReply) fail(f *failure) {
	if f.code == 0 {
		http.Error(w, f.message, f.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(f.status)
	_, _ = w.Write(encodeMessage(f.response(w.id))) // a client that has gone needs no answer
}

func (w *httpReply) connected() bool { return w.connection.Err() == nil && w.CanStream() }

func (w *httpReply) notify(ctx context.Context) {
	if err := w.server.protocol.notifyOnPost(ctx); err != nil {
		w.server.log.Error("notification not sent", "error", err)
	}
}

func (w *httpReply) listChanged() error { return w.sendEvent(listChanged(w.id)) }

func (w *httpReply) keepAlive() error { return w.send([]byte(":\n\n")) }

func (w *httpReply) complete() { _ = w.sendEvent(listenEnded(w.id)) }

func (w *httpReply) sendEvent(message mcp.JSONRPCMessage) error {
	return w.send(fmt.Appendf(nil, "event: message\ndata: %s\n\n", encodeMessage(message)))
}

func (w *httpReply) send(frame []byte) error {
	if _, err := w.Write(frame); err != nil {
		return err
	}
	return w.flush()
}
