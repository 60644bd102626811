package wire

// A session record in format 1 has no room for a client's [policy.Traits]. So they
// are spelt at the end of its Mcp-Session-Id, which it sends with every request.
// Changing them would make it another id, which names no session.

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// traitsMark stands between the random part of an id and the letters of its traits.
const traitsMark = "-"

func traitsOf(can *mcp.ClientCapabilities, version string) policy.Traits {
	return policy.Traits{
		SamplingTools:   can.Sampling != nil && can.Sampling.Tools != nil,
		SamplingContext: can.Sampling != nil && can.Sampling.Context != nil,
		Early:           mcp.IsValidProtocolVersion(version) && version < mcp.ProtocolVersion20251125,
	}
}

// NewSessionID returns an Mcp-Session-Id for the client of an initialize.
func (r *Request) NewSessionID() string {
	var message struct{ Params mcp.InitializeParams }
	_ = json.Unmarshal(r.data, &message) // mcp-go reports what is wrong
	traits := traitsOf(&message.Params.Capabilities, message.Params.ProtocolVersion)
	letters := ""
	if traits.SamplingTools {
		letters += "T"
	}
	if traits.SamplingContext {
		letters += "C"
	}
	if traits.Early {
		letters += "E"
	}
	return strings.TrimSuffix(rand.Text()+traitsMark+letters, traitsMark)
}

// TraitsIn returns the traits that an Mcp-Session-Id spells.
func TraitsIn(id string) policy.Traits {
	_, letters, _ := strings.Cut(id, traitsMark)
	return policy.Traits{
		SamplingTools:   strings.Contains(letters, "T"),
		SamplingContext: strings.Contains(letters, "C"),
		Early:           strings.Contains(letters, "E"),
	}
}
