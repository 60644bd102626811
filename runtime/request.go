package runtime

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// The kinds of name that a session can have.
const (
	byHandle = "handle"
	byHeader = "header"
	byCaller = "caller"
)

// request is what the server knows of one message before mcp-go sees it.
type request struct {
	// key addresses the session and its caller. Its Session is empty if there is none.
	key Key
	// named says that the session's name outlives it. Such a session begins when
	// it is first used, and again after it has ended.
	named bool
	// handle is the session's handle, if the client has not shown that it has it.
	handle string
	// fresh says that the handle was made for this request, so no one else has it.
	fresh bool
	// aside says that the session is not the one which the client's lists follow.
	aside bool
	// protocolKey addresses the Mcp-Session-Id that came with the request, if
	// one did. Unless something else names the session, it equals key.
	protocolKey Key
	// protocolState is what the store holds for protocolKey.
	protocolState *state
	// local holds the profile of a client on a byte stream.
	local *atomic.Pointer[profile]
	// modern says that the request is of 2026-07-28 or later.
	modern bool
	// header is nil on a byte stream.
	header http.Header
	// client tells the sender from other clients that share its session.
	client  string
	catalog *catalog
	// facts are the caller, and what the one read of the store found.
	facts
	// peer is nil if nothing can be sent ahead of the reply.
	peer    peer
	prepaid *prepayment
}

// peer is a client that waits for its reply. What is sent goes ahead of that.
type peer interface {
	sender
	// gone is closed when the client can no longer hear or answer.
	gone() <-chan struct{}
}

// carriesNotifications reports whether the request's own reply is the place for
// the list_changed that it causes.
func (r *request) carriesNotifications() bool { return r.peer != nil && !r.modern && !r.aside }

// newRequest finds the session of a request from who, nil for a guest, that came
// with the given session id and header value. Either may be empty.
func (s *Server) newRequest(who *Caller, id, header string) *request {
	r := &request{catalog: s.catalog.Load(), facts: facts{who: who}}
	if id != "" {
		r.protocolKey = who.idKey(id)
	}
	r.client = "http:" + r.protocolKey.Session
	switch {
	case header != "":
		r.key, r.named = who.sessionKey(byHeader, header), true
	case who != nil && s.sessionPerCaller:
		r.key, r.named = who.sessionKey(byCaller, ""), true
	case id != "":
		r.key, r.handle = r.protocolKey, handleOf(id)
	case who != nil:
		r.key = who.key()
	}
	return r
}

func (c *Caller) idKey(id string) Key { return c.handleKey(handleOf(id)) }

func (r *request) hasSession() bool { return r.key.Session != "" }

// digest hashes its parts so that no two lists of parts give the same input.
func digest(parts ...string) string {
	input := make([]byte, 0, 128)
	for _, part := range parts {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return base64.RawURLEncoding.EncodeToString(sum[:24])
}

// resume makes the request's one read of the store. The caller must refund.
func (s *Server) resume(ctx context.Context, x *exchange) *failure {
	r := x.request
	if x.Method == mcp.MethodToolsCall {
		x.call = invocation{name: x.Params.Name, arguments: json.RawMessage(x.Params.Arguments)}
		if r.catalog.unwrap(&x.call); s.handles {
			r.useHandle(&x.call, x.Params.RequestState)
		}
		if t := r.catalog.find(&x.call); t != nil && t.Rate.Calls > 0 && x.Params.RequestState == "" {
			r.prepaid = &prepayment{Spend: r.spendOn(t)}
		}
	}
	return s.reread(ctx, r)
}

// reread brings the request's facts up to date.
func (s *Server) reread(ctx context.Context, r *request) *failure {
	switch err := s.read(ctx, r, s.ttl); {
	case errors.Is(err, ErrNoSuchSession):
		s.audit(ctx, r.event(AuditRefusal, "", "unknown session"))
		return failUnknownSession
	case err != nil:
		s.audit(ctx, r.event(AuditRefusal, "", "store failed"))
		return s.storeFailure(err)
	}
	return nil
}

// read loads the request's facts and gives its session ttl to live. It returns
// ErrNoSuchSession if the request's Mcp-Session-Id is not known.
func (s *Server) read(ctx context.Context, r *request, ttl time.Duration) error {
	read := Read{Keys: []Key{everyoneKey, r.key}, TTL: ttl}
	if r.protocolKey.Session != "" && r.protocolKey != r.key {
		read.Keys = append(read.Keys, r.protocolKey)
	}
	if r.prepaid != nil && r.state == nil {
		read.Spend = &r.prepaid.Spend
	}
	loaded, err := s.load(ctx, read)
	if err != nil {
		return err
	}
	if read.Spend != nil {
		r.prepaid.counted, r.prepaid.retryAfter = loaded.RetryAfter == 0, loaded.RetryAfter
	}
	found := loaded.Records
	if r.protocolKey.Session != "" && found[len(found)-1].Session == nil {
		return ErrNoSuchSession
	}
	server, errServer := s.states.decode(everyoneKey, found[0])
	current, err := s.states.decode(r.key, found[1])
	var errProtocol error
	if r.protocolState = current; len(found) > 2 {
		r.protocolState, errProtocol = s.states.decode(r.protocolKey, found[2])
	}
	if err := errors.Join(errServer, err, errProtocol); err != nil {
		return err
	}
	r.everyone = server.caller.Revoked
	r.facts = s.factsAt(ctx, r, current)
	return nil
}
