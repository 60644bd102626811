package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// Disclosure is how a model learns which tools it may call. The visibility rule
// is enforced alike under each.
type Disclosure int

const (
	// Dynamic lists what is visible now, and notifies the client of changes.
	Dynamic Disclosure = iota
	// Inline always lists the starting tools, list_tools and call_tool. A result
	// carries the definitions of the tools that came, and names those that went.
	Inline
	// Static always lists every tool whose roles and scopes the credentials hold.
	// A result names what came and went, and an early call is told the next step.
	Static
	// Auto is the default. It is Inline for a host that is known never to list again, and Dynamic for any other.
	// A server whose list cannot change is Dynamic for all, and one with [WithSessionHandles] is Inline.
	Auto
)

var disclosureNames = []string{Dynamic: "dynamic", Inline: "inline", Static: "static", Auto: "auto"}

// MarshalText returns "auto", "dynamic", "inline" or "static".
func (d Disclosure) MarshalText() ([]byte, error) {
	if d < Dynamic || d > Auto {
		return nil, fmt.Errorf("there is no disclosure %d", d)
	}
	return []byte(disclosureNames[d]), nil
}

// UnmarshalText lets [flag.TextVar] read a disclosure.
func (d *Disclosure) UnmarshalText(text []byte) error {
	i := slices.Index(disclosureNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown disclosure %q; use auto, dynamic, inline or static", text)
	}
	*d = Disclosure(i)
	return nil
}

// checkDisclosure reports options that do not go together.
func (c *config) checkDisclosure() error {
	_, err := c.disclosure.MarshalText()
	if c.handles && c.disclosure == Dynamic {
		err = cmp.Or(err, errors.New(
			"WithSessionHandles needs a fixed list, since tools/list carries no handle; remove WithDisclosure(Dynamic)"))
	}
	return err
}

// warnOfInlineLimits says at the start what cannot work on hosts that get [Inline].
func (s *Server) warnOfInlineLimits(catalog *policy.Catalog) {
	if clash := catalog.InlineClash(); clash != "" && s.config.disclosure == Auto && catalog.ListCanChange() {
		s.log.Warn("hosts that never list again will not see new tools, since a tool has a name that Inline disclosure needs; rename it", "tool", clash)
	}
	inline := catalog.Inline()
	if inline.Disclosure() != policy.Inline {
		return
	}
	unlisted := inline.NamesOf(func(t *policy.Tool) bool {
		starting := policy.Facts{State: policy.NoState, Roles: slices.Concat(t.Roles...), Scopes: t.Scopes}
		return t.Kind == policy.KindTool && (t.HasView() || t.IsAppOnly()) && !inline.Listed(&starting, t)
	})
	if len(unlisted) > 0 {
		s.log.Warn("under Inline disclosure, which hosts that never list again get, these tools are not listed, so their views cannot show "+
			"and no view can call them; to list them, use WithDisclosure(Static)", "tools", unlisted)
	}
}
