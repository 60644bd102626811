package runtime

import (
	"crypto/rand"
	"net/http"

	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
)

// sender is who sent a request, and the session that it names.
type sender struct {
	// caller is nil for a guest.
	caller  *Caller
	session sessionName
	// protocolKey addresses the Mcp-Session-Id that came with the request, if one
	// did. Unless something else names the session, it is also session.key.
	protocolKey Key
	// id is that Mcp-Session-Id, which also spells what the client said of itself.
	id string
	// header is nil on a byte stream.
	header http.Header
	// local is nil over HTTP.
	local *localClient
}

// sessionName says which session a request is about.
type sessionName struct {
	kind sessionKind
	// key addresses the session and its caller. Without a session it may still have the caller.
	key Key
	// handle is the session's handle, if the client has not shown that it has it.
	handle string
	// aside says that a handle names another session than the one that the client's lists follow.
	aside bool
}

// sessionKind is what names a session.
type sessionKind uint8

const (
	noSession sessionKind = iota
	byID
	byHeader
	byCaller
	byConnection
	// byHandle is a handle that the client sent, and byNewHandle one made for this request.
	byHandle
	byNewHandle
)

func (n sessionName) exists() bool { return n.kind != noSession }

// outlivesSession reports whether the name stays good after its session has ended.
// Such a session begins when it is first used, and again after it has ended.
func (n sessionName) outlivesSession() bool {
	return n.exists() && n.kind != byID && n.kind != byHandle
}

// shared reports whether another request could name the same session.
func (n sessionName) shared() bool { return n.exists() && n.kind != byNewHandle }

// beginsOnUse reports whether a request with this name gets a session if there is none,
// which later requests can then reach.
func (n sessionName) beginsOnUse() bool { return n.outlivesSession() && n.shared() }

// identify finds the session of a request that came with the given Mcp-Session-Id
// and value of the session header. Either may be empty.
func (c *config) identify(caller *Caller, id, header string) sender {
	from := sender{caller: caller}
	handle := ""
	if id != "" {
		handle = handleOf(id)
		from.protocolKey, from.id = caller.handleKey(handle), id
	}
	switch {
	case header != "":
		from.session = sessionName{kind: byHeader, key: caller.headerKey(header)}
	case caller != nil && c.sessionPerCaller:
		from.session = sessionName{kind: byCaller, key: caller.ownKey()}
	case id != "":
		from.session = sessionName{kind: byID, key: from.protocolKey, handle: handle}
	case caller != nil:
		from.session = sessionName{kind: noSession, key: caller.key()}
	}
	return from
}

// useHandle names the session of a tool call by the handle that came with it, or
// that an earlier round minted. If nothing names one, the call gets a new session,
// which it keeps by changing it.
func (s *sender) useHandle(call *disclosure.Call, minted string) {
	switch {
	case call.Handle != "":
		key := s.caller.handleKey(call.Handle)
		s.session = sessionName{kind: byHandle, key: key, aside: key != s.session.key}
	case s.session.exists():
	case minted != "":
		call.Handle = minted
		s.session = sessionName{kind: byHandle, key: s.caller.handleKey(minted), handle: minted, aside: true}
	default:
		handle := rand.Text()
		s.session = sessionName{kind: byNewHandle, key: s.caller.handleKey(handle), handle: handle, aside: true}
	}
}

func (s *sender) hasID() bool { return s.protocolKey.Session != "" }

// readers returns the names under which the sender may use a task's id. The first is for a task that it begins.
// A guest whose session has no lasting name needs only the id, which is a secret.
func (s *sender) readers() []string {
	switch {
	case s.caller != nil:
		return []string{s.session.key.Caller}
	case s.session.kind == byHeader:
		return []string{s.session.key.Session, ""}
	}
	return []string{""}
}

// label tells the sender from other clients that share its session.
func (s *sender) label() string {
	if s.local != nil {
		return "stream:" + s.local.own.key.Session
	}
	return "http:" + s.protocolKey.Session
}

// handleOf returns the handle of the session with an Mcp-Session-Id. Both name
// the same session, so a client with an id cannot shed a revocation by leaving
// the handle out.
func handleOf(id string) string { return seal.Digest("handle", id) }

// The keys below are part of the stored format. Each kind of name has a namespace
// of its own, so a header's value is never an id.

func (id Identity) key() Key {
	return Key{Caller: seal.Digest("caller", id.Issuer, id.Tenant, id.Subject)}
}

func (c *Caller) handleKey(handle string) Key { return c.sessionKey("handle", handle) }
func (c *Caller) headerKey(value string) Key  { return c.sessionKey("header", value) }
func (c *Caller) ownKey() Key                 { return c.sessionKey("caller", "") }

// sessionKey returns the key of a session's name, inside the caller's namespace.
func (c *Caller) sessionKey(namespace, name string) Key {
	if c == nil {
		return Key{Session: seal.Digest(namespace, "", name)}
	}
	return Key{Caller: c.key().Caller, Session: seal.Digest(namespace, c.Client, name)}
}

// handshakeKey addresses what the client with an Mcp-Session-Id said in its initialize.
func (s *sender) handshakeKey() Key {
	return Key{Caller: s.protocolKey.Caller, Session: seal.Digest("handshake", s.protocolKey.Session)}
}
