package runtime

import "slices"

// listed reports whether a tool is in its list. Only under Dynamic disclosure
// is that the same as being visible.
func (c *catalog) listed(f facts, t *tool) bool {
	switch {
	case c.disclosure == Dynamic || t.kind != kindTool:
		return f.visible(t)
	case c.disclosure == Inline:
		return t.when == nil && facts{state: noState, who: f.who, everyone: f.everyone}.visible(t)
	}
	return !f.everyone.covers(t) && anyOfEach(t.Roles, f.who.hasRole) && all(t.Scopes, f.who.hasScope)
}

// list returns the answer to a list request: a JSON array, in pieces.
func (c *catalog) list(f facts, k kind) [][]byte {
	candidates := c.byKind[k]
	if k == kindTool && c.disclosure == Dynamic {
		candidates = c.offered(f.state)
	}
	var builtin []*tool
	if k == kindTool {
		builtin = c.builtin
	}
	return definitions(candidates, func(t *tool) bool { return c.listed(f, t) }, builtin...)
}

// offer is the tools of a catalog that a state does not itself keep out.
type offer struct {
	catalog *catalog
	tools   []*tool
}

// offered spares a session's lists the tools that it has not come to. The rule
// still decides on each of the rest.
func (c *catalog) offered(s *state) []*tool {
	o := s.offered.Load()
	if o == nil || o.catalog != c {
		o = &offer{catalog: c}
		for _, t := range c.byKind[kindTool] {
			if s.offers(t) {
				o.tools = append(o.tools, t)
			}
		}
		s.offered.Store(o)
	}
	return o.tools
}

var opening, comma, closing = []byte("["), []byte(","), []byte("]")

// definitions returns a JSON array, in pieces, of the wanted tools and the extra ones.
func definitions(tools []*tool, wanted func(*tool) bool, extra ...*tool) [][]byte {
	pieces := append(make([][]byte, 0, 128), opening)
	add := func(t *tool) {
		if len(pieces) > 1 {
			pieces = append(pieces, comma)
		}
		pieces = append(pieces, t.definition)
	}
	for _, t := range tools {
		if wanted(t) {
			add(t)
		}
	}
	for _, t := range extra {
		add(t)
	}
	return append(pieces, closing)
}

// varying returns the lists that follow the session.
func (c *catalog) varying() lists {
	if c.disclosure == Dynamic {
		return c.present
	}
	return c.present &^ toolList
}

// affected returns the tools whose visibility the changes could bear on.
func (c *catalog) affected(changes []change) []*tool {
	tools := slices.Clip(c.conditional)
	for _, ch := range changes {
		if ch.kind != changeValue && ch.kind != changeEnable && ch.kind != changeDisable || len(ch.transient) > 0 {
			return c.tools
		}
		for _, name := range ch.tools {
			tools = append(tools, c.byName[name])
		}
	}
	return tools
}

// differ returns the lists in which one of the tools is under a but not under b, or the reverse.
func (c *catalog) differ(tools []*tool, a, b facts) (changed lists) {
	for _, t := range tools {
		if list := kinds[t.kind].list & c.varying() &^ changed; list != 0 && a.visible(t) != b.visible(t) {
			changed |= list
		}
	}
	return changed
}
