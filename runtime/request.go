package runtime

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"time"
)

// The kinds of name that a session can have.
const (
	byID     = "id"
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
	// protocolKey addresses the Mcp-Session-Id that came with the request, if
	// one did. Unless something else names the session, it equals key.
	protocolKey Key
	// client tells the sender from other clients that share its session.
	client  string
	catalog *catalog
	// facts are the caller, and what the one read of the store found.
	facts
	// peer is the connection, for a request that can carry its own notification.
	peer    peer
	prepaid *prepayment
}

// peer is a client of the initialize era, waiting for its reply.
type peer interface {
	// connected reports whether a notification would still reach the client.
	connected() bool
	// notify sends tools/list_changed ahead of the reply.
	notify(ctx context.Context)
}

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
		r.key = r.protocolKey
	case who != nil:
		r.key = who.key()
	}
	return r
}

func (c *Caller) idKey(id string) Key { return c.sessionKey(byID, id) }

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
func (s *Server) resume(ctx context.Context, r *request, message *envelope) *failure {
	if t := r.catalog.byName[message.calls()]; t != nil && t.Rate.Calls > 0 {
		r.prepaid = &prepayment{Spend: r.spendOn(t)}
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
	server, errServer := decodeState(found[0])
	current, err := decodeState(found[1])
	if err := errors.Join(errServer, err); err != nil {
		return err
	}
	r.everyone = server.caller.Revoked
	r.facts = s.factsAt(ctx, r, current)
	return nil
}
