package runtime

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
)

// maxInFlight bounds the requests that one connection has running at a time.
const maxInFlight = 1024

// ServeStdio is [Server.ServeStream] on the process's standard input and output.
// Until it returns, [os.Stdout] is standard error, so that a stray print cannot
// corrupt the protocol.
func (s *Server) ServeStdio(ctx context.Context) error {
	stdout := os.Stdout
	os.Stdout = os.Stderr
	defer func() { os.Stdout = stdout }()
	return s.ServeStream(ctx, os.Stdin, stdout)
}

// ServeStream serves one client that sends a message per line, as one session,
// until the input or ctx ends or [Server.Shutdown] is called. It then gives
// running calls 30 seconds, and returns nil if they finish.
func (s *Server) ServeStream(ctx context.Context, in io.Reader, out io.Writer) error {
	caller := callerFrom(ctx)
	c := &connection{
		server:  s,
		caller:  caller,
		handle:  rand.Text(),
		closed:  make(chan struct{}),
		out:     out,
		running: map[string]context.CancelCauseFunc{},
	}
	c.key = caller.handleKey(c.handle)
	c.profile.Store(new(profile))
	// Calls outlive ctx, and streams outlive the calls whose changes they report.
	var stopCalls, stopStreams context.CancelFunc
	c.callCtx, stopCalls = context.WithCancel(context.WithoutCancel(ctx))
	c.streamCtx, stopStreams = context.WithCancel(c.callCtx)
	defer stopCalls()
	defer stopStreams()

	err := c.receive(ctx, in)
	close(c.closed)

	ctx, cancel := context.WithTimeout(c.callCtx, drainTimeout)
	defer cancel()
	err = errors.Join(err, wait(ctx, &c.calls))
	stopStreams()
	if err == nil {
		err = wait(ctx, &c.streams)
	}
	if _, endErr := s.end(ctx, c.key, ""); endErr != nil {
		s.log.Warn("closed session left to expire", "error", endErr)
	}
	return err
}

// connection is a client on a byte stream.
type connection struct {
	server  *Server
	caller  *Caller
	key     Key
	handle  string
	profile atomic.Pointer[profile]
	// closed says that nothing more is read.
	closed             chan struct{}
	callCtx, streamCtx context.Context
	calls, streams     sync.WaitGroup

	writeMu sync.Mutex
	out     io.Writer

	mu sync.Mutex
	// running can cancel each request from the moment that it is read.
	running  map[string]context.CancelCauseFunc
	watching bool
}

type line struct {
	data     []byte
	tooLarge bool
	err      error
}

func (c *connection) receive(ctx context.Context, in io.Reader) error {
	lines, stopped := make(chan line), make(chan struct{})
	defer close(stopped)
	go func() {
		reader := bufio.NewReader(in)
		for l := (line{}); l.err == nil; {
			l = readLine(reader)
			select {
			case lines <- l:
			case <-stopped:
				return
			}
		}
	}()
	for {
		select {
		case l := <-lines:
			if l.tooLarge {
				c.reply(failTooLarge.JSONRPCError())
			} else if message := bytes.TrimSpace(l.data); len(message) > 0 {
				c.dispatch(message)
			}
			if errors.Is(l.err, io.EOF) {
				return nil
			} else if l.err != nil {
				return l.err
			}
		case <-ctx.Done():
			return nil
		case <-c.server.aborted.Done():
			return nil
		}
	}
}

// readLine skips a line that is too long, so that the next one is still served.
func readLine(reader *bufio.Reader) (l line) {
	for l.err = bufio.ErrBufferFull; errors.Is(l.err, bufio.ErrBufferFull); {
		var chunk []byte
		chunk, l.err = reader.ReadSlice('\n')
		if l.tooLarge = l.tooLarge || len(l.data)+len(chunk) > maxMessageBytes; !l.tooLarge {
			l.data = append(l.data, chunk...)
		}
	}
	return l
}

var errCancelled = errors.New("the client cancelled the request")

// dispatch starts on a message without waiting for it.
func (c *connection) dispatch(message []byte) {
	x := c.server.newExchange(message)
	x.request = c.newRequest(mcp.IsModernProtocol(x.Params.Meta.Version))
	switch {
	case x.answers():
		_ = c.server.forward(c.callCtx, x) // it is logged, and the question times out
		return
	case x.ID.IsNil() && x.Method == mcp.MethodNotificationCancelled:
		c.cancel(x.Params.Cancelled)
		return
	case x.ID.IsNil():
		// Without an id that we can read, mcp-go dispatches no request.
		c.write(x.encode(c.server.protocol.handle(c.callCtx, x, c.key.Session, c.reply)))
		return
	}

	parent, local, global := c.callCtx, &c.calls, &c.server.requests
	if x.listens() {
		parent, local, global = c.streamCtx, &c.streams, &c.server.listeners
	}
	ctx, done, f := c.server.admit(parent, global)
	if f != nil {
		c.reply(f.response(x.ID))
		return
	}
	ctx, untrack, refused := c.track(ctx, x.ID)
	if refused != nil {
		done()
		c.reply(refused)
		return
	}
	local.Go(func() {
		defer done()
		reply := c.serve(ctx, x)
		cancelled := errors.Is(context.Cause(ctx), errCancelled)
		untrack() // before the reply, after which the client may use the id again
		if !cancelled {
			c.write(reply)
		}
	})
}

func (c *connection) track(ctx context.Context, id mcp.RequestId) (_ context.Context, untrack func(), refused mcp.JSONRPCMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[id.String()] != nil {
		// An answer with this id would be taken for the first request's.
		return nil, nil, (&failure{message: "The request id is already in use."}).JSONRPCError()
	}
	if len(c.running) >= maxInFlight {
		return nil, nil, (newFailure(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR, "Too many requests are running. Try again.")).response(id)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	c.running[id.String()] = cancel
	return ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, id.String())
		cancel(nil)
	}, nil
}

func (c *connection) cancel(encodedID []byte) {
	var id mcp.RequestId
	if id.UnmarshalJSON(encodedID) != nil {
		return // the spec has a malformed cancellation ignored
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.running[id.String()]; cancel != nil {
		cancel(errCancelled)
	}
}

func (c *connection) newRequest(modern bool) *request {
	r := c.server.newRequest(c.caller, "", "")
	if r.peer, r.modern = c, modern; !modern {
		if r.local, r.client = &c.profile, "stream:"+c.key.Session; !r.hasSession() {
			r.key, r.named, r.handle = c.key, true, c.handle
		}
	}
	return r
}

// serve returns the encoded reply to a request.
func (c *connection) serve(ctx context.Context, x *exchange) []byte {
	s := c.server
	if err := c.caller.check(); err != nil {
		return encodeMessage(s.unauthorized(ctx, http.Header{}, err).response(x.ID))
	}
	if s.needsSessions && !x.hasSession() {
		return encodeMessage(s.failNeedsSession().response(x.ID))
	}
	defer s.refund(ctx, x.request)
	f := s.resume(ctx, x)
	if f == nil && !x.modern && !x.aside {
		f = c.watch(ctx, x)
	}
	if f != nil {
		return encodeMessage(f.response(x.ID))
	}
	if x.modern && x.listens() {
		return c.listen(ctx, x)
	}
	return x.encode(s.protocol.handle(ctx, x, c.key.Session, c.reply))
}

// watch starts, once, the stream for changes that are made elsewhere.
func (c *connection) watch(ctx context.Context, x *exchange) *failure {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watching {
		return nil
	}
	st, f := c.server.openStream(ctx, x)
	if f != nil {
		return f
	}
	c.watching = true
	c.streams.Go(func() {
		defer st.close()
		st.run(c.streamCtx, c)
	})
	return nil
}

func (c *connection) listen(ctx context.Context, x *exchange) []byte {
	st, f := c.server.openStream(ctx, x)
	if f != nil {
		return encodeMessage(f.response(x.ID))
	}
	defer st.close()
	var reply mcp.JSONRPCMessage
	acknowledged := make(chan struct{})
	acknowledge := sync.OnceFunc(func() { close(acknowledged) })
	st.accompany(ctx, acknowledged, c, func(ctx context.Context) {
		reply = c.server.protocol.handle(ctx, x, c.key.Session, func(notification mcp.JSONRPCMessage) {
			c.reply(notification)
			acknowledge()
		})
	})
	return x.encode(reply)
}

func (c *connection) gone() <-chan struct{} { return c.closed }

func (*connection) keepAlive() error { return nil }

// complete has nothing to do: here mcp-go's own reply is sent.
func (*connection) complete() {}

func (c *connection) send(message mcp.JSONRPCMessage) error {
	data, err := json.Marshal(message)
	c.write(data)
	return err
}

func (c *connection) reply(message mcp.JSONRPCMessage) { c.write(encodeMessage(message)) }

func (c *connection) write(message []byte) {
	if message == nil {
		return
	}
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if _, err := c.out.Write(append(message, '\n')); err != nil {
		c.server.log.Error("message not sent", "error", err)
	}
}
