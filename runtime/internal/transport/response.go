package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// response is the response to one HTTP request. A message that is sent ahead of
// the reply makes it an event stream.
type response struct {
	writer  http.ResponseWriter
	control http.ResponseController
	// connection ends when the client has gone.
	connection context.Context

	// writing keeps one message from being written into another.
	writing           sync.Mutex
	streaming, closed bool
	// idle is the timer of keepAliveUntilClosed, or nil.
	idle *time.Timer
}

func newResponse(w http.ResponseWriter, r *http.Request) *response {
	return &response{writer: w, control: *http.NewResponseController(w), connection: r.Context()}
}

func (r *response) readBody(request *http.Request) ([]byte, *wire.Failure) {
	if request.ContentLength > wire.MaxMessageBytes {
		return nil, wire.TooLarge
	}
	_ = r.control.SetReadDeadline(time.Now().Add(transferTimeout)) // not every writer has deadlines
	body, err := io.ReadAll(http.MaxBytesReader(r.writer, cmp.Or[io.ReadCloser](request.Body, http.NoBody), wire.MaxMessageBytes))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return nil, wire.TooLarge
	case err != nil:
		return nil, wire.UnreadableBody
	}
	r.stopReadTimeout()
	return bytes.TrimPrefix(body, byteOrderMark), nil
}

// stopReadTimeout keeps a read deadline from cancelling a long call or a stream.
func (r *response) stopReadTimeout() { _ = r.control.SetReadDeadline(time.Time{}) }

func (r *response) canStream() bool {
	for inner := r.writer; ; {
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

// Gone implements [wire.Peer].
func (r *response) Gone() <-chan struct{} { return r.connection.Done() }

// Send implements [wire.Peer].
func (r *response) Send(message []byte) error { return r.sendEvent(event(message)) }

// KeepAlive implements [wire.Peer].
func (r *response) KeepAlive() error { return r.sendEvent([]byte(":\n\n")) }

// keepAliveUntilClosed makes a response that is slow to come a stream of comments.
func (r *response) keepAliveUntilClosed() {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.closed {
		return
	}
	r.idle = time.AfterFunc(wire.KeepAliveInterval, func() {
		if r.KeepAlive() == nil {
			r.keepAliveUntilClosed()
		}
	})
}

func event(message []byte) []byte {
	return slices.Concat([]byte("event: message\ndata: "), message, []byte("\n\n"))
}

var errReplied = errors.New("the request has had its reply")

// sendEvent makes the response an event stream, and sends what it is given at once.
func (r *response) sendEvent(data []byte) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.closed {
		return errReplied
	}
	if !r.streaming {
		header := r.writer.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Accel-Buffering", "no")
		r.writer.WriteHeader(http.StatusOK)
		r.streaming = true
	}
	err := cmp.Or(r.write(data), r.control.Flush())
	// HTTP/2 resets even an idle stream when its deadline passes.
	_ = r.control.SetWriteDeadline(time.Time{})
	return err
}

func (r *response) write(data []byte) error {
	_ = r.control.SetWriteDeadline(time.Now().Add(transferTimeout))
	_, err := r.writer.Write(data)
	return err
}

// close keeps whatever outlives the request from writing to its response. It
// reports whether the response is an event stream.
func (r *response) close() (streaming bool) {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.closed = true
	if r.idle != nil {
		r.idle.Stop()
	}
	return r.streaming
}

// reply ends the response. Its errors are dropped: a client that has gone needs no answer.
func (r *response) reply(reply wire.Reply) {
	if r.close() {
		if reply.HasMessage() {
			_ = r.write(event(reply.AppendTo(nil)))
		}
		return
	}
	header := r.writer.Header()
	if reply.SessionID != "" {
		header.Set(wire.SessionIDHeader, reply.SessionID)
	}
	if reply.Challenge != "" {
		header.Set("WWW-Authenticate", reply.Challenge)
	}
	if reply.Status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	switch {
	case reply.Text != "":
		http.Error(r.writer, reply.Text, reply.Status)
	case reply.HasMessage():
		r.replyWithJSON(reply)
	default:
		r.writer.WriteHeader(reply.Status)
	}
}

// replyWithJSON makes one write of a stated length. net/http would otherwise send
// a list in chunks, and in many small packets.
func (r *response) replyWithJSON(reply wire.Reply) {
	buffer := buffers.Get().(*[]byte)
	body := append(reply.AppendTo((*buffer)[:0]), '\n')
	header := r.writer.Header()
	header.Set("Content-Type", "application/json")
	if len(body) > unchunkedBytes {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	r.writer.WriteHeader(reply.Status)
	_ = r.write(body)
	if len(body) <= maxPooledBytes {
		*buffer = body
		buffers.Put(buffer)
	}
}

const (
	// unchunkedBytes is how much net/http holds back, to state its length itself.
	unchunkedBytes = 2 << 10
	maxPooledBytes = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}
