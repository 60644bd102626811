package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"

	"github.com/nitrogen/nitrogen/runtime/internal/auth"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/kv"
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
	endpoint := s.endpoint()
	routes := http.NewServeMux()
	routes.Handle("/mcp", endpoint)
	routes.Handle("/mcp/{$}", endpoint)
	routes.Handle("GET /readyz", s.ReadyHandler())
	described := s.MetadataHandler()
	routes.Handle("/.well-known/oauth-protected-resource", described)
	routes.Handle("/.well-known/oauth-protected-resource/", described)
	s.log.Info("serving MCP", "url", "http://"+listener.Addr().String()+"/mcp")
	return endpoint.Serve(ctx, listener, s.withConsentPage(routes), s.Shutdown)
}

// Handler returns the Streamable HTTP endpoint, for both protocol eras, to mount at any path. See [Server.Shutdown].
//
// With [WithConsentPage] it also serves that page. Mount it at the page's path too, and at all below that.
func (s *Server) Handler() http.Handler { return s.withConsentPage(s.endpoint()) }

// ReadyHandler answers 200 while the store takes writes and the server is not
// shutting down, and 503 otherwise. [Server.Serve] mounts it at /readyz.
func (s *Server) ReadyHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if s.tracker.Draining() {
			http.Error(w, wire.ShuttingDown.Message, http.StatusServiceUnavailable)
			return
		}
		err := s.sessions.Ping(r.Context())
		if errors.Is(err, kv.ErrFullForGuests) && len(s.config.authenticators) > 0 {
			err = nil
		}
		if err == nil && s.config.sharesStore {
			err = s.hub.Watch(r.Context())
		}
		if err != nil {
			http.Error(w, s.sessions.Failure(err).Message, http.StatusServiceUnavailable)
		}
	})
}

// MetadataHandler serves the document of RFC 9728, which tells a client where to
// get a token. It names the issuers of all the server's authenticators, in their
// order, and answers 404 if none has any.
//
// [Server.Serve] mounts it. On a mux of your own, mount it at
// /.well-known/oauth-protected-resource followed by the path of the resource.
func (s *Server) MetadataHandler() http.Handler {
	var sources []http.Handler
	for _, a := range s.config.authenticators {
		if source, ok := a.(http.Handler); ok {
			sources = append(sources, source)
		}
	}
	return auth.MergeMetadata(sources, s.log)
}

func (s *Server) endpoint() *transport.HTTP {
	return &transport.HTTP{Origins: s.config.origins, Tracker: s.tracker, Log: s.log, Accept: s.accept}
}

// httpClient is an HTTP request as its transport sees it. It has no message until its body has been read.
type httpClient request

// accept finds out who sent a request, and which session it names.
func (s *Server) accept(r *http.Request) (transport.HTTPClient, *wire.Failure) {
	caller, err := s.authenticate(r)
	if err != nil {
		return nil, s.unauthorized(r.Context(), err)
	}
	names := r.Header[s.config.sessionHeader]
	if len(names) > 1 {
		// A gateway that appends its value must not lose to one the client sent.
		return nil, wire.RepeatedHeader(s.config.sessionHeader)
	}
	id := ""
	if !wire.IsModern(r.Header) && !s.config.withoutIDs {
		id = wire.HeaderValue(r.Header, wire.SessionIDHeader)
	}
	accepted := s.newRequest(s.identify(caller, id, cmp.Or(names...)), nil)
	accepted.sender.header = r.Header
	return (*httpClient)(accepted), nil
}

// withMessage returns the request, now that its message has been read.
func (c *httpClient) withMessage(message *wire.Request) *request {
	c.message = message
	return (*request)(c)
}

// Scope implements [transport.HTTPClient].
func (c *httpClient) Scope() string { return c.sender.ProtocolKey.Session }

// Answer implements [transport.Client].
func (c *httpClient) Answer(ctx context.Context, message *wire.Request) wire.Reply {
	if !message.Initializes() {
		return c.withMessage(message).answer(ctx)
	}
	// A new id has no session to read. One is stored if mcp-go accepts the message.
	id := ""
	if !c.server.config.withoutIDs {
		id = rand.Text()
	}
	r := c.server.newRequest(c.server.identify(c.sender.caller, id, c.sender.named), message)
	reply := r.dispatch(ctx)
	if r.initialized {
		reply.SessionID = id
	}
	return reply
}

// resume reads the session of a GET or a DELETE, which must name one.
func (c *httpClient) resume(ctx context.Context, message *wire.Request) (*request, *wire.Failure) {
	switch {
	case c.sender.Session.Exists():
	case c.server.config.withoutIDs:
		return nil, wire.NewFailure(http.StatusMethodNotAllowed, 0, "This server has no sessions to follow or to end.")
	default:
		return nil, wire.MissingSession
	}
	r := c.withMessage(message)
	return r, r.read(ctx)
}

// Follow implements [transport.HTTPClient].
func (c *httpClient) Follow(ctx context.Context, message *wire.Request) (wire.Stream, *wire.Failure) {
	r, failure := c.resume(ctx, message)
	if failure != nil {
		return nil, failure
	}
	return r.follow(ctx)
}

// End implements [transport.HTTPClient]. A request with an Mcp-Session-Id ends only
// that: some hosts make and delete one for every call, and keep state by another name.
func (c *httpClient) End(ctx context.Context, message *wire.Request) *wire.Failure {
	r, failure := c.resume(ctx, message)
	if failure != nil {
		return failure
	}
	if c.sender.ID != "" {
		return r.endProtocolSession(ctx)
	}
	if _, err := c.server.sessions.End(ctx, c.sender.Session.Key, c.sender.label()); err != nil {
		return c.server.sessions.Failure(err)
	}
	return nil
}
