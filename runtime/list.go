package runtime

import (
	"bytes"
	"slices"
)

// listed reports whether a tool is in its list. Only under Dynamic disclosure
// is that the same as being visible.
func (c *catalog) listed(f facts, t *tool) bool {
	switch {
	case c.disclosure == Dynamic || t.kind != kindTool:
		return f.visible(t)
	case c.disclosure == Inline:
		return t.when == nil && facts{state: new(state), who: f.who, everyone: f.everyone}.visible(t)
	}
	return !f.everyone.covers(t) && anyOfEach(t.Roles, f.who.hasRole) && all(t.Scopes, f.who.hasScope)
}

// list returns the answer to a list request, as a JSON array.
func (c *catalog) list(f facts, k kind) []byte {
	definitions := definitionsOf(c.byKind[k], func(t *tool) bool { return c.listed(f, t) })
	if k == kindTool {
		definitions = append(definitions, c.builtin...)
	}
	return array(definitions)
}

func definitionsOf(tools []*tool, wanted func(*tool) bool) [][]byte {
	definitions := make([][]byte, 0, 64)
	for _, t := range tools {
		if wanted(t) {
			definitions = append(definitions, t.definition)
		}
	}
	return definitions
}

func array(items [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

// varying returns the lists that follow the session.
func (c *catalog) varying() lists {
	if c.disclosure == Dynamic {
		return c.present
	}
	return c.present &^ toolList
}

// differ returns the lists that are others under b than under a.
func (c *catalog) differ(a, b facts) (changed lists) {
	for k, tools := range c.byKind {
		if list := kinds[k].list & c.varying(); list != 0 && slices.ContainsFunc(tools, func(t *tool) bool { return a.visible(t) != b.visible(t) }) {
			changed |= list
		}
	}
	return changed
}
