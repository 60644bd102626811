package wire

// What a client has said of itself.

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// maxExtensions bounds the names of extensions that a profile keeps.
const maxExtensions = 8

func newProfile(can *mcp.ClientCapabilities, version string) policy.Profile {
	var p policy.Profile
	p.Sampling, p.Roots = can.Sampling != nil, can.Roots != nil
	p.Early = mcp.IsValidProtocolVersion(version) && version < mcp.ProtocolVersion20251125
	_, p.Tasks = can.Extensions[TasksExtension]
	if p.Sampling {
		p.SamplingTools, p.SamplingContext = can.Sampling.Tools != nil, can.Sampling.Context != nil
	}
	if modes := can.Elicitation; modes != nil {
		p.Forms = modes.Form != nil || modes.URL == nil // a client that names no mode has forms
		p.URLs = modes.URL != nil
	}
	return p
}

// initialProfile returns what is stored of an initialize. Anyone can send one, so its size is bounded.
func initialProfile(said *mcp.InitializeParams) policy.Profile {
	clip := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), 64)], "") }
	p := newProfile(&said.Capabilities, said.ProtocolVersion)
	p.Name, p.Version = clip(said.ClientInfo.Name), clip(said.ClientInfo.Version)
	names := slices.Sorted(maps.Keys(said.Capabilities.Extensions))
	for _, name := range names[:min(len(names), maxExtensions)] {
		p.Extensions = append(p.Extensions, clip(name))
	}
	return p
}

// CompleteProfile returns a stored profile with what its Mcp-Session-Id adds. Records of
// version 2 leave a part of the profile to the id, which is then RANDOM-LETTERS.CARD. The card
// is lines in base64: a name, a version, and extensions.
func CompleteProfile(p policy.Profile, id string) policy.Profile {
	id, card, hasCard := strings.Cut(id, ".")
	if !hasCard {
		return p
	}
	_, letters, _ := strings.Cut(id, "-")
	p.SamplingTools, p.SamplingContext, p.Early = strings.Contains(letters, "T"), strings.Contains(letters, "C"), strings.Contains(letters, "E")
	text, _ := base64.RawURLEncoding.DecodeString(card) // the id names a session, so the server made it
	if lines := strings.Split(string(text), "\n"); len(lines) >= 2 {
		p.Name, p.Version, p.Extensions = lines[0], lines[1], lines[2:]
	}
	return p
}

// ClientInfo returns what a client has said of itself, in either era. r may be nil.
func ClientInfo(r *Request, s Session) (said mcp.InitializeParams) {
	if r != nil && r.Modern {
		meta := r.decodeMeta()
		said.ClientInfo = *cmp.Or(meta.ClientInfo(), new(mcp.Implementation))
		said.Capabilities = *cmp.Or(meta.ClientCapabilities(), new(mcp.ClientCapabilities))
		return said
	}
	if json.Unmarshal(s.Handshake, &said) == nil {
		return said
	}
	said.ClientInfo = mcp.Implementation{Name: s.Name, Version: s.Version}
	said.Capabilities = capabilitiesOf(s.Profile)
	return said
}

// capabilitiesOf undoes newProfile.
func capabilitiesOf(p policy.Profile) (can mcp.ClientCapabilities) {
	ifSet := func(set bool) *struct{} {
		if !set {
			return nil
		}
		return new(struct{})
	}
	if p.Forms || p.URLs {
		can.Elicitation = &mcp.ElicitationCapability{Form: ifSet(p.Forms), URL: ifSet(p.URLs)}
	}
	if p.Sampling {
		can.Sampling = &mcp.SamplingCapability{Tools: ifSet(p.SamplingTools), Context: ifSet(p.SamplingContext)}
	}
	if p.Roots {
		_ = json.Unmarshal([]byte("{}"), &can.Roots) // its type has no name to make one by
	}
	if len(p.Extensions) > 0 {
		can.Extensions = map[string]any{}
	}
	for _, name := range p.Extensions {
		can.Extensions[name] = map[string]any{}
	}
	return can
}

// maxCachedCapabilitiesBytes bounds the text of each entry in capabilitiesCache.
const maxCachedCapabilitiesBytes = 1 << 10

// capabilitiesCache saves decoding what a modern client repeats in every request.
var (
	capabilitiesCache [64]atomic.Pointer[decodedCapabilities]
	capabilitiesSeed  = maphash.MakeSeed()
)

// decodedCapabilities are shared between requests, and must not be changed.
type decodedCapabilities struct {
	text  string
	can   mcp.ClientCapabilities
	valid bool
}

func decodeCapabilities(text []byte) (_ mcp.ClientCapabilities, valid bool) {
	slot := &capabilitiesCache[maphash.Bytes(capabilitiesSeed, text)%uint64(len(capabilitiesCache))]
	if cached := slot.Load(); cached != nil && cached.text == string(text) {
		return cached.can, cached.valid
	}
	decoded := &decodedCapabilities{text: string(text)}
	decoded.valid = json.Unmarshal(text, &decoded.can) == nil
	if len(text) <= maxCachedCapabilitiesBytes {
		slot.Store(decoded)
	}
	return decoded.can, decoded.valid
}
