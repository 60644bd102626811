package diff

// A tool that keeps its old name as an alias is the same tool. The old manifest is
// rewritten to use the new name, so that every other rule compares it with its old self.

import (
	"cmp"
	"maps"
	"slices"
)

// called returns the tool that a call of the name reaches, or nil.
func (m *Manifest) called(name string) *tool { return cmp.Or(m.byName[name], m.byAlias[name]) }

// renames holds each renamed tool's new name, by its old one.
type renames map[string]string

func (r renames) of(name string) string { return cmp.Or(r[name], name) }

func (r renames) ofAll(names []string) []string {
	if !slices.ContainsFunc(names, func(name string) bool { return r[name] != "" }) {
		return names
	}
	var renamed []string
	for _, name := range names {
		renamed = append(renamed, r.of(name))
	}
	return sortedSet(renamed)
}

// toolKeys are the keys of a [code] whose names are those of tools.
var toolKeys = append([]string{codeEnable, codeDisable}, revocationKeys...)

// findRenames leaves out a new name that already meant something, such as an upstream's tool.
func findRenames(was, now *Manifest) renames {
	taken := map[string]bool{}
	for _, t := range was.callers() {
		names := slices.Concat([]string{t.Name}, t.Enables, t.Disables, t.After)
		for _, key := range toolKeys {
			names = slices.Concat(names, t.Code[key], t.revokes[key])
		}
		for _, name := range names {
			taken[name] = true
		}
	}
	found := renames{}
	for _, t := range was.tools {
		if heir := now.called(t.Name); heir != nil && !taken[heir.Name] {
			found[t.Name] = heir.Name
			taken[heir.Name] = true
		}
	}
	return found
}

// renamed returns the manifest as it would be with the new names.
func (m *Manifest) renamed(r renames) *Manifest {
	if len(r) == 0 {
		return m
	}
	codeOf := func(t *tool) code {
		all := code{}
		maps.Copy(all, t.Code)
		maps.Copy(all, t.revokes)
		for _, key := range toolKeys {
			if all.has(key) {
				all[key] = r.ofAll(all[key])
			}
		}
		return all
	}
	doc := &document{Workflows: m.workflows, Stray: codeOf(m.anyCall)}
	for _, old := range m.tools {
		t := *old
		t.Name = r.of(old.Name)
		if t.Name != old.Name {
			t.Aliases = sortedSet(append(without(old.Aliases, []string{t.Name}), old.Name))
		}
		t.Enables = r.ofAll(old.Enables)
		t.Disables = r.ofAll(old.Disables)
		t.After = r.ofAll(old.After)
		t.Code = codeOf(old)
		doc.Tools = append(doc.Tools, &t)
	}
	return index(doc)
}

// names judges what has become of each name under which a tool of the old manifest could be called.
func (c *comparison) names(original *Manifest, r renames) {
	for _, t := range original.tools {
		successor := c.now.byName[r.of(t.Name)]
		if r[t.Name] != "" {
			c.report.addFinding(finding{harmless, t, "renamed", "is now " + inert(successor.Name) + ", and can still be called by its old name"})
		}
		for _, name := range append([]string{t.Name}, t.Aliases...) {
			switch target := c.now.called(name); {
			case target == successor && target != nil:
			case target != nil:
				c.redirected(name, t, target)
			case name != t.Name:
				c.report.add(breaks, t, "can no longer be called as "+inert(name))
			}
		}
	}
}

// redirected judges a name that now leads to another tool, as a client that calls it sees that.
func (c *comparison) redirected(name string, before, after *tool) {
	alias := *after
	alias.Name = name
	c.report.add(harmless, &alias, "now calls "+inert(after.Name)+" in place of "+inert(before.Name))
	p := &pair{c, before, &alias}
	p.hints()
	p.input()
	p.output()
	if after.Task && !before.Task {
		p.task()
	}
}
