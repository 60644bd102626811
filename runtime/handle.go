package runtime

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
)

const (
	handleArgument  = "session"
	handleProperty  = `"session":{"type":"string","description":"The session handle from an earlier result. Leave it out until you have one."}`
	metaHandle      = "nitrogen/session"
	handleSeparator = "."
	handleNote      = "Session handle: %s\nPass it as the \"session\" argument of every later call."
	handleUnknown   = `The session handle is unknown or has expired, so no tool was run. Start again: call without "session".`
)

// handleOf returns the handle of the session with an Mcp-Session-Id. Both name
// the same session, so a client with an id cannot shed a revocation by leaving
// the handle out.
func handleOf(id string) string { return digest("handle", id) }

func (c *Caller) handleKey(handle string) Key { return c.sessionKey(byHandle, handle) }

// withHandleArgument adds the handle to the properties of an input schema.
func withHandleArgument(input json.RawMessage) (json.RawMessage, error) {
	properties, rest := schema.Cut(input, "properties")
	own, others := schema.Cut(properties, handleArgument)
	if own != nil {
		return nil, errors.New(`the argument "session" is reserved under WithSessionHandles; rename it`)
	}
	return withMember(rest, slices.Concat([]byte(`"properties":`), withMember(others, []byte(handleProperty)))), nil
}

func withMember(object, member []byte) []byte {
	if !bytes.HasPrefix(object, []byte(`{"`)) {
		return slices.Concat([]byte("{"), member, []byte("}"))
	}
	return slices.Concat(bytes.TrimSuffix(object, []byte("}")), []byte(","), member, []byte("}"))
}

// takeHandle moves the handle out of the arguments. Hosts send null or "" for none.
func (in *invocation) takeHandle() {
	value, rest := schema.Cut(in.arguments, handleArgument)
	if value == nil {
		return
	}
	var handle string
	switch in.arguments = rest; {
	case json.Unmarshal(value, &handle) != nil:
		in.mistake = `"session" must be the handle from an earlier result, as a string. No tool was run.`
	case in.handle == "":
		in.handle = handle
	case handle != "" && handle != in.handle:
		in.mistake = `"session" is given twice, with different handles. No tool was run.`
	}
}

// useHandle names the session of a tool call by the handle that came with it. If
// nothing names it, the call gets a fresh one, which it keeps by changing it.
func (r *request) useHandle(in *invocation, requestState string) {
	// A round that asks may mint a handle, which only its state can carry.
	minted, _, carried := strings.Cut(requestState, handleSeparator)
	switch {
	case in.handle != "":
		key := r.who.handleKey(in.handle)
		r.key, r.named, r.handle, r.aside = key, false, "", key != r.key
	case r.hasSession():
	case carried && minted != "":
		in.handle = minted
		r.key, r.handle, r.aside = r.who.handleKey(minted), minted, true
	default:
		r.handle = rand.Text()
		r.key, r.named, r.fresh, r.aside = r.who.handleKey(r.handle), true, true, true
	}
}

// handleLost reports whether the call's handle names no session. One that has
// never changed was given to no one, though the client may have worked it out.
func (c *call) handleLost() bool { return c.handle != "" && c.request.session.Revision == 0 }
