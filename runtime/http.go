package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxMessageBytes = 4 << 20
	// transferTimeout bounds the reading of a body and each write of a reply.
	transferTimeout      = 30 * time.Second
	sessionIDHeader      = "Mcp-Session-Id"
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
)

// ListenAndServe is [Server.Serve] on a TCP address.
func (s *Server) ListenAndServe(ctx context.Context, addr string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

// Serve serves Streamable HTTP at /mcp until ctx ends or [Server.Shutdown] is
// called. It then gives running calls 30 seconds, and returns nil if they finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("/mcp", s.Handler())
	mux.Handle("GET /readyz", s.ReadyHandler())
	for _, a := range s.authenticators {
		if metadata, ok := a.(http.Handler); ok {
			mux.Handle(resourceMetadataPath, metadata)
			mux.Handle(resourceMetadataPath+"/", metadata)
			break
		}
	}
	web := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.log.Info("serving MCP", "url", "http://"+listener.Addr().String()+"/mcp")
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	case <-s.aborted.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	err = errors.Join(err, s.Shutdown(ctx))

	// The replies are written; this lets net/http flush them. It would wait five
	// seconds for a connection that has sent nothing, so its error is no fault.
	ctx, cancel = context.WithTimeout(ctx, time.Second)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		err = errors.Join(err, web.Close())
	}
	return err
}

// Handler returns the Streamable HTTP endpoint, for both protocol eras, to
// mount at any path. See [Server.Shutdown].
func (s *Server) Handler() http.Handler { return http.HandlerFunc(s.serveHTTP) }

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.admitOrigin(w, r) {
		return
	}
	reply := newHTTPReply(w, r)
	if f := s.routeHTTP(reply, r); f != nil {
		reply.fail(f)
	}
}

func (s *Server) routeHTTP(w *httpReply, r *http.Request) *failure {
	var err error
	if w.caller, err = s.authenticate(r); err != nil {
		return s.unauthorized(r.Context(), w.Header(), err)
	}
	// mcp-go rejects a message whose _meta disagrees with this header.
	modern := mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	if r.Method == http.MethodPost {
		return s.post(w, r, modern)
	}
	allowed := "GET, POST, DELETE"
	switch w.exchange = new(exchange); {
	case modern:
		allowed = http.MethodPost
	case r.Method == http.MethodGet:
		return s.get(w, r)
	case r.Method == http.MethodDelete:
		return s.delete(w, r)
	}
	w.Header().Set("Allow", allowed)
	return newFailure(http.StatusMethodNotAllowed, 0, "Method not allowed.")
}

// identify finds the session of a request. id is its Mcp-Session-Id, if any.
func (s *Server) identify(w *httpReply, r *http.Request, id string) *failure {
	names := r.Header.Values(s.sessionHeader)
	if len(names) > 1 {
		// A gateway that appends its value must not lose to one the client sent.
		return newFailure(http.StatusBadRequest, mcp.INVALID_REQUEST, "The "+s.sessionHeader+" header is repeated.")
	}
	w.request = s.newRequest(w.caller, id, r.Header.Get(s.sessionHeader))
	w.header = r.Header
	return nil
}

func (s *Server) post(w *httpReply, r *http.Request, modern bool) *failure {
	body, f := w.readBody(r)
	if f != nil {
		return f
	}
	w.exchange = s.newExchange(body)
	// A running call may be waiting for an answer, so one is taken even while draining.
	ctx, answers := r.Context(), w.answers() && !modern
	if !answers {
		group := &s.requests
		if w.listens() {
			group = &s.listeners
		}
		var done func()
		if ctx, done, f = s.admit(ctx, group); f != nil {
			return f
		}
		defer done()
	}

	if !modern && w.Method == mcp.MethodInitialize {
		// The session is stored if mcp-go accepts the message.
		w.minted = rand.Text()
		if f = s.identify(w, r, w.minted); f == nil {
			s.protocol.post(ctx, w, r)
		}
		return f
	}
	id, missing := "", s.failNeedsSession
	if !modern {
		id, missing = r.Header.Get(sessionIDHeader), func() *failure { return failMissingSession }
	}
	if f := s.identify(w, r, id); f != nil {
		return f
	}
	if w.modern = modern; w.CanStream() {
		w.peer = w
	}
	if s.needsSessions && !w.hasSession() {
		return missing()
	}
	defer s.refund(ctx, w.request)
	if f := s.resume(ctx, w.exchange); f != nil {
		return f
	}

	switch {
	case answers:
		if f = s.forward(ctx, w.exchange); f == nil {
			w.WriteHeader(http.StatusAccepted)
		}
	case w.Method == mcp.MethodNotificationCancelled && id == "":
		// With no session id mcp-go would match on the request id alone, and
		// cancel another client's call. Closing the stream is the way to cancel.
		w.WriteHeader(http.StatusAccepted)
	case modern && w.listens():
		f = s.listen(ctx, w, r)
	default:
		s.protocol.post(ctx, w, r)
	}
	return f
}

// listen serves subscriptions/listen. mcp-go acknowledges it and holds it open,
// and our notifications join its stream after the acknowledgement.
func (s *Server) listen(ctx context.Context, w *httpReply, r *http.Request) *failure {
	st, f := s.openStream(ctx, w.exchange)
	if f != nil {
		return f
	}
	defer st.close()
	w.flushed = make(chan struct{})
	st.accompany(ctx, w.flushed, w, func(ctx context.Context) { s.protocol.post(ctx, w, r) })
	return nil
}

// resumeLegacy finds the session of a GET or DELETE, which must name one.
func (s *Server) resumeLegacy(ctx context.Context, w *httpReply, r *http.Request) *failure {
	if version := r.Header.Get(mcp.HeaderProtocolVersion); version != "" && !mcp.IsValidProtocolVersion(version) {
		return newFailure(http.StatusBadRequest, 0, "Unsupported protocol version.")
	}
	if f := s.identify(w, r, r.Header.Get(sessionIDHeader)); f != nil {
		return f
	}
	if !w.hasSession() {
		return failMissingSession
	}
	return s.reread(ctx, w.request)
}

func (s *Server) get(w *httpReply, r *http.Request) *failure {
	ctx, done, f := s.admit(r.Context(), &s.listeners)
	if f != nil {
		return f
	}
	defer done()
	if !w.CanStream() {
		s.log.Error("GET refused: middleware around the handler hides http.Flusher")
		return newFailure(http.StatusMethodNotAllowed, 0, "Streaming is not supported.")
	}
	if f := s.resumeLegacy(ctx, w, r); f != nil {
		return f
	}
	st, f := s.openStream(ctx, w.exchange)
	if f != nil {
		return f
	}
	defer st.close()
	w.stopReadTimeout()
	w.Header().Set("Content-Type", eventStream)
	w.WriteHeader(http.StatusOK)
	w.Flush()
	st.run(ctx, w)
	return nil
}

func (s *Server) delete(w *httpReply, r *http.Request) *failure {
	ctx, done, f := s.admit(r.Context(), &s.requests)
	if f != nil {
		return f
	}
	defer done()
	if f := s.resumeLegacy(ctx, w, r); f != nil {
		return f
	}
	// The id goes last, so that a client can repeat a DELETE that failed halfway.
	_, err := s.end(ctx, w.key, w.client)
	if err == nil && w.named && w.protocolKey.Session != "" {
		_, err = s.end(ctx, w.protocolKey, w.client)
	}
	if err != nil {
		return s.storeFailure(err)
	}
	w.w.WriteHeader(http.StatusOK)
	return nil
}

func (w *httpReply) readBody(r *http.Request) ([]byte, *failure) {
	if r.ContentLength > maxMessageBytes {
		return nil, failTooLarge
	}
	_ = w.control.SetReadDeadline(time.Now().Add(transferTimeout)) // not every writer has deadlines
	body, err := io.ReadAll(http.MaxBytesReader(w.w, cmp.Or[io.ReadCloser](r.Body, http.NoBody), maxMessageBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, failTooLarge
	} else if err != nil {
		return nil, newFailure(http.StatusBadRequest, mcp.PARSE_ERROR, "The body could not be read.")
	}
	w.stopReadTimeout()
	return body, nil
}
