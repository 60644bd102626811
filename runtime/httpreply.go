package runtime

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

const eventStream = "text/event-stream"

// httpReply is the response to one HTTP request. mcp-go, a handler and a stream
// may all write to it. A message sent ahead of the reply makes it an event stream.
type httpReply struct {
	*exchange
	w       http.ResponseWriter
	control *http.ResponseController
	// connection ends when the client has gone.
	connection context.Context
	caller     *Caller
	// minted is the session id to send if initialize succeeds.
	minted string
	// pending holds the headers until WriteHeader, since a handler may start the
	// response while mcp-go sets them.
	pending http.Header

	mu                 sync.Mutex
	started, streaming bool
	// flushed, if set, is closed by the first Flush.
	flushed chan struct{}
}

func newHTTPReply(w http.ResponseWriter, r *http.Request) *httpReply {
	return &httpReply{w: w, control: http.NewResponseController(w), connection: r.Context()}
}

// stopReadTimeout keeps a read deadline from cancelling a long call or a stream.
func (w *httpReply) stopReadTimeout() { _ = w.control.SetReadDeadline(time.Time{}) }

func (w *httpReply) Header() http.Header {
	if w.pending == nil {
		w.pending = http.Header{}
	}
	return w.pending
}

func (w *httpReply) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.started {
		return
	}
	if w.pending.Get("Content-Type") == eventStream {
		w.startStream()
		return
	}
	header := w.w.Header()
	if status != http.StatusAccepted {
		header.Set("Content-Type", "application/json")
	}
	if maps.Copy(header, w.pending); w.failure != nil {
		// mcp-go would send a refusal as 404, which clients read as a lost session.
		status = w.failure.status
	}
	if w.initialized {
		header.Set(sessionIDHeader, w.minted)
	}
	if status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	w.started = true
	w.w.WriteHeader(status)
}

func (w *httpReply) startStream() {
	header := w.w.Header()
	header.Set("Content-Type", eventStream)
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no")
	w.started, w.streaming = true, true
	w.w.WriteHeader(http.StatusOK)
}

// Write takes one whole message at a time, as JSON or as an event.
func (w *httpReply) Write(p []byte) (int, error) {
	if bytes.HasPrefix(p, []byte("{")) {
		return len(p), w.write(true, w.amend(bytes.TrimSpace(p))...)
	}
	return len(p), w.write(false, p)
}

func (w *httpReply) write(isMessage bool, pieces ...[]byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if isMessage && w.streaming {
		pieces = slices.Concat([][]byte{[]byte("event: message\ndata: ")}, pieces, [][]byte{[]byte("\n\n")})
	} else if isMessage {
		pieces = append(pieces, []byte("\n"))
	}
	// One write, since net/http would send a list in many small packets.
	buffer := buffers.Get().(*bytes.Buffer)
	for _, piece := range pieces {
		buffer.Write(piece)
	}
	_ = w.control.SetWriteDeadline(time.Now().Add(transferTimeout))
	_, err := buffer.WriteTo(w.w)
	if buffer.Reset(); buffer.Cap() <= maxPooledBytes {
		buffers.Put(buffer)
	}
	return err
}

const maxPooledBytes = 1 << 20

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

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
	if w.exchange == nil {
		w.exchange = new(exchange)
	}
	if f.code == 0 {
		http.Error(w, f.message, f.status)
		return
	}
	w.failure = f
	w.answer(f.response(w.ID))
}

func (w *httpReply) answer(reply mcp.JSONRPCMessage) {
	w.WriteHeader(http.StatusOK)
	_ = w.write(true, w.amend(encodeMessage(reply))...) // a client that has gone needs no answer
}

func (w *httpReply) gone() <-chan struct{} { return w.connection.Done() }

func (w *httpReply) send(message mcp.JSONRPCMessage) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	w.mu.Lock()
	if !w.started {
		w.startStream()
	}
	w.mu.Unlock()
	if err := w.write(true, data); err != nil {
		return err
	}
	return w.flush()
}

func (w *httpReply) keepAlive() error {
	if err := w.write(false, []byte(":\n\n")); err != nil {
		return err
	}
	return w.flush()
}

func (w *httpReply) complete() { _ = w.send(listenEnded(w.ID)) }
