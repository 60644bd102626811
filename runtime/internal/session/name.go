package session

// Which session a request is about, and the key of that session. Keys are part of the stored
// format. Each kind of name has a namespace of its own, so a header's value is never an id.

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// Name says which session a request is about.
type Name struct {
	// Key addresses the session and its caller. Without a session it may still have the caller.
	Key Key
	// Handle is the session's handle, if the client has not shown that it has it.
	Handle string
	// ByOtherHandle says that a handle names another session than the one that the client's lists follow.
	ByOtherHandle bool
	kind          kind
}

// kind is what names a session.
type kind uint8

const (
	noSession kind = iota
	byID
	byHeader
	byCaller
	byConversation
	byConnection
	// byHandle is a handle that the client sent, and byNewHandle one made for this request.
	byHandle
	byNewHandle
)

// Exists reports whether there is a name at all.
func (n Name) Exists() bool { return n.kind != noSession }

// OutlivesSession reports whether the name stays good after its session has ended.
// Such a session begins when it is first used, and again after it has ended.
func (n Name) OutlivesSession() bool {
	return n.Exists() && n.kind != byID && n.kind != byHandle
}

// Shared reports whether another request could name the same session.
func (n Name) Shared() bool { return n.Exists() && n.kind != byNewHandle }

// BeginsOnUse reports whether a request with this name gets a session if there is none,
// which later requests can then reach.
func (n Name) BeginsOnUse() bool { return n.OutlivesSession() && n.Shared() }

// IsNew reports whether the name is a handle that was made for this request.
func (n Name) IsNew() bool { return n.kind == byNewHandle }

// NameOf returns the name of a session of which only the key is known.
func NameOf(key Key) Name { return Name{kind: byID, Key: key} }

// Owner is whose namespace a session's name is in. The zero value is a guest.
type Owner struct {
	// Caller is the digest of its identity.
	Caller, Client string
}

func (o Owner) key(namespace, name string) Key {
	return Key{Caller: o.Caller, Session: seal.Digest(namespace, o.Client, name)}
}

// conversationMark begins the key of a session that a conversation names.
const conversationMark = "conv_"

func (o Owner) conversationKey(id string) Key {
	key := o.key("conversation", id)
	key.Session = conversationMark + key.Session[len(conversationMark):]
	return key
}

// IsOfConversation reports whether a session is named by a conversation, and so can be named again after a restart.
func IsOfConversation(key Key) bool { return strings.HasPrefix(key.Session, conversationMark) }

// handleOf returns the handle of the session with an Mcp-Session-Id. Both name
// the same session, so a client with an id cannot shed a revocation by leaving
// the handle out.
func handleOf(id string) string { return seal.Digest("handle", id) }

// Candidates returns the keys that an id, a handle, a header's value or a conversation could stand for.
// The empty name stands for the owner's own session.
func (o Owner) Candidates(name string) []Key {
	if name == "" {
		return []Key{o.key("caller", "")}
	}
	return []Key{o.key("header", name), o.key("handle", handleOf(name)), o.key("handle", name), o.conversationKey(name)}
}

// NewConnection returns the name of a byte stream's own session.
func (o Owner) NewConnection() Name {
	handle := rand.Text()
	return Name{kind: byConnection, Key: o.key("handle", handle), Handle: handle}
}

// Names are all the names that came with a request.
type Names struct {
	Owner   Owner
	Session Name
	// ID is the request's Mcp-Session-Id, if it has one, and ProtocolKey addresses that.
	// Unless something else names the session, ProtocolKey is also Session.Key.
	ID          string
	ProtocolKey Key
}

// Identify finds the session of a request that came with the given Mcp-Session-Id and value
// of the session header. Either may be empty. perCaller gives each caller a session of its own.
func (o Owner) Identify(id, header string, perCaller bool) Names {
	n := Names{Owner: o, ID: id}
	handle := ""
	if id != "" {
		handle = handleOf(id)
		n.ProtocolKey = o.key("handle", handle)
	}
	switch {
	case header != "":
		n.Session = Name{kind: byHeader, Key: o.key("header", header)}
	case o.Caller != "" && perCaller:
		n.Session = Name{kind: byCaller, Key: o.key("caller", "")}
	case id != "":
		n.Session = Name{kind: byID, Key: n.ProtocolKey, Handle: handle}
	default:
		n.Session = Name{kind: noSession, Key: Key{Caller: o.Caller}}
	}
	return n
}

// UseConversation names the session by a conversation's id, unless a header or the caller names it.
func (n *Names) UseConversation(id string) {
	if n.Session.kind != byHeader && n.Session.kind != byCaller {
		n.Session = Name{kind: byConversation, Key: n.Owner.conversationKey(id)}
	}
}

// UseHandle names the session of a tool call by the handle that it sent, or that an earlier
// round minted. If nothing names one, the call gets a new session, which it keeps by changing
// it. UseHandle returns the handle that must name a session, or "".
func (n *Names) UseHandle(sent, minted string) string {
	switch {
	case sent != "":
		key := n.Owner.key("handle", sent)
		n.Session = Name{kind: byHandle, Key: key, ByOtherHandle: key != n.Session.Key}
		return sent
	case n.Session.Exists():
	case minted != "":
		n.Session = Name{kind: byHandle, Key: n.Owner.key("handle", minted), Handle: minted, ByOtherHandle: true}
		return minted
	default:
		handle := rand.Text()
		n.Session = Name{kind: byNewHandle, Key: n.Owner.key("handle", handle), Handle: handle, ByOtherHandle: true}
	}
	return ""
}

// HandshakeKey addresses what the client with an Mcp-Session-Id said in its initialize.
func (n *Names) HandshakeKey() Key {
	return Key{Caller: n.ProtocolKey.Caller, Session: seal.Digest("handshake", n.ProtocolKey.Session)}
}

// LimitOwner returns whom a task counts against: the caller, or else the session.
// Requests with neither share the zero key.
func (n Name) LimitOwner() Key {
	if n.Key.Caller == "" && n.Shared() {
		return n.Key
	}
	return Key{Caller: n.Key.Caller}
}

// Readers returns the names under which a request may use a task's id. The first is for a task that it
// begins. A guest whose session has no lasting name needs only the id, which is a secret.
func (n Name) Readers() []string {
	switch {
	case n.Key.Caller != "":
		return []string{n.Key.Caller}
	case n.kind == byHeader:
		return []string{n.Key.Session, ""}
	}
	return []string{""}
}

// Ref returns the runtime.SessionRef of a key.
func Ref(key Key) string {
	if key.Session == "" || key.Caller == "" {
		return key.Session
	}
	return key.Session + "." + key.Caller
}

var refPattern = regexp.MustCompile(`^([\w-]{32})(?:\.([\w-]{32}))?$`)

// ParseRef undoes [Ref].
func ParseRef(ref string) (_ Key, ok bool) {
	parts := refPattern.FindStringSubmatch(ref)
	if parts == nil {
		return Key{}, false
	}
	return Key{Session: parts[1], Caller: parts[2]}, true
}

// Where in the store a session's records are. docs/architecture.md has the whole layout.

// Key names a session and its caller, or only a caller.
type Key = notify.Key

// StoreOwner returns the owner of a key's records: its caller, or a guest's session. Guests with no session share one.
func StoreOwner(key Key) string { return cmp.Or(key.Caller, key.Session, "-") }

// IsGuests reports whether a key is that of a guest's session. Anyone can make more of those.
func IsGuests(key Key) bool { return key.Caller == "" && key.Session != "" }

// recordKey addresses the record of a kind that a session has one of. It is zero if there is no session.
func recordKey(kind kv.Kind, key Key) kv.Key {
	switch {
	case key.Session == "":
		return kv.Key{}
	case key.Caller == "":
		return kv.Key{Kind: kind, Owner: key.Session}
	}
	return kv.Key{Kind: kind, Owner: key.Caller, ID: key.Session}
}

func sessionKey(key Key) kv.Key { return recordKey(kv.KindSession, key) }

// callerKey addresses the record that all of a caller's sessions share. It is zero for a guest.
func callerKey(key Key) kv.Key {
	if key.Caller == "" {
		return kv.Key{}
	}
	return kv.Key{Kind: storage.KindCaller, Owner: key.Caller}
}

// encodedIn returns the two records of a key.
func encodedIn(found storage.Records, key Key) policy.Encoded {
	return policy.Encoded{Session: found.Item(sessionKey(key)), Caller: found.Item(callerKey(key))}
}

// recordsOf undoes encodedIn.
func recordsOf(key Key, stored policy.Encoded) (records storage.Records) {
	if key.Session != "" {
		records = records.With(sessionKey(key), stored.Session)
	}
	if key.Caller != "" {
		records = records.With(callerKey(key), stored.Caller)
	}
	return records
}
