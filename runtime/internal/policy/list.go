package policy

import "slices"

// Listed reports whether a tool is in its list. Only under Dynamic disclosure is
// that the same as being visible.
func (c *Catalog) Listed(f *Facts, t *Tool) bool {
	switch {
	case c.disclosure == Dynamic || t.Kind != KindTool:
		return f.Offered(t)
	case c.disclosure == Inline:
		atStart := f.At(NoState)
		atStart.Conversation = nil
		return t.Conditions == nil && atStart.Offered(t)
	}
	hasCredentials := t.IsOpenTo(f.Roles) && (hasScopes(t.Scopes, f.Scopes) || f.ListsWithoutScopes)
	return !t.withheld && f.Filter.Keeps(t) && !f.Everyone.Covers(t) && hasCredentials
}

// List returns the answer to a list request.
func (c *Catalog) List(f Facts, kind Kind) []*Tool {
	candidates := c.byKind[kind]
	if kind == KindTool && c.disclosure == Dynamic {
		candidates = c.offered(f.State)
	}
	listed := make([]*Tool, 0, len(candidates)+len(c.builtins))
	for _, t := range candidates {
		if c.Listed(&f, t) {
			listed = append(listed, t)
		}
	}
	if kind == KindTool {
		listed = append(listed, c.builtins...)
	}
	if kind == KindResource {
		return withFiles(listed)
	}
	return listed
}

// offer holds the answer of offered for one catalogue.
type offer struct {
	catalog *Catalog
	tools   []*Tool
}

// offered caches the tools whose switch, state and gate allow them, so that a
// list costs no more for the tools that the session cannot see.
func (c *Catalog) offered(s *State) []*Tool {
	cached := s.offered.Load()
	if cached != nil && cached.catalog == c {
		return cached.tools
	}
	var tools []*Tool
	for _, t := range c.byKind[KindTool] {
		if s.offers(t) {
			tools = append(tools, t)
		}
	}
	s.offered.Store(&offer{c, tools})
	return tools
}

// Varying returns the lists that follow the session.
func (c *Catalog) Varying() Lists {
	if c.disclosure == Dynamic {
		return c.present
	}
	return c.present &^ ToolList
}

// VaryingForAny returns the lists that follow the session for any client. Those that share a session may differ in disclosure.
func (c *Catalog) VaryingForAny() Lists {
	if c.options.Disclosure == Auto {
		return c.present
	}
	return c.Varying()
}

// Affected returns the tools on which the changes could bear, other than through
// a when= method.
func (c *Catalog) Affected(changes []Change) (tools []*Tool) {
	for _, change := range changes {
		if !change.namesAllItAffects() {
			return c.all
		}
		for _, name := range change.Tools {
			tools = append(tools, c.byName[name])
		}
	}
	return tools
}

// Unconditional returns those of the tools that have no when= method.
func (c *Catalog) Unconditional(tools []*Tool) []*Tool {
	if len(c.conditional) == 0 {
		return tools
	}
	return slices.DeleteFunc(slices.Clone(tools), func(t *Tool) bool { return t.Conditions != nil })
}

// Differ adds to known the varying lists in which one of the tools is visible
// under a but not under b, or the reverse. It asks nothing about a known list.
func (c *Catalog) Differ(known Lists, tools []*Tool, a, b Facts) Lists {
	for _, t := range tools {
		list := t.Kind.List() & c.VaryingForAny() &^ known
		if list != 0 && a.Offered(t) != b.Offered(t) {
			known |= list
		}
	}
	return known
}

// Flipped returns the tools that are revoked in one of two states but not the other.
func (c *Catalog) Flipped(a, b *State, revoked func(*State, *Tool) bool) []Name {
	return c.NamesOf(func(t *Tool) bool { return revoked(a, t) != revoked(b, t) })
}

// NamesOf returns the names of the tools that pass a test.
func (c *Catalog) NamesOf(passes func(*Tool) bool) (names []Name) {
	for _, t := range c.all {
		if passes(t) {
			names = append(names, t.Name)
		}
	}
	return names
}
