package diff

// The rules for revocations. They bear on no order, so they are kept out of the search.

import (
	"maps"
	"slices"
)

// allTools is runtime.AllTools among the names of a revocation.
const allTools = "(all)"

var revocationKeys = []string{codeRevoke, codeRevokeForCaller, codeLockdown}

// takeRevocations removes the revocations from the code, and returns them.
func (c code) takeRevocations() code {
	taken := code{}
	for _, key := range revocationKeys {
		if c.has(key) {
			taken[key] = c[key]
			delete(c, key)
		}
	}
	return taken
}

func (c *comparison) revocations() {
	for _, t := range c.now.callers() {
		if before := c.was.byName[t.Name]; before != nil {
			(&pair{c, before, t}).judgeRevocations()
		}
	}
}

func (p *pair) judgeRevocations() {
	found := len(p.report.findings)
	p.revoked(codeRevoke, "for the session", p.stillRevokesForSession)
	p.revoked(codeRevokeForCaller, "for the caller", p.stillRevokesForCaller)
	p.lockdown()
	if len(p.report.findings) == found && !maps.EqualFunc(p.before.revokes, p.after.revokes, slices.Equal) {
		p.report.add(harmless, p.after, "has a change to its revocations, which take away no less")
	}
}

// revoked reports what one method of the context used to revoke, and nothing still does.
func (p *pair) revoked(key, scope string, still func(name string) bool) {
	lost := slices.DeleteFunc(p.was.resolve(p.before.revokes[key]), func(name string) bool { return p.isGone(name) || still(name) })
	if slices.Contains(lost, allTools) {
		p.widens("no longer revokes every tool %s", scope)
		return
	}
	if slices.Contains(lost, computed) {
		p.widens("no longer revokes a computed name %s", scope)
	}
	if named := without(lost, []string{computed}); len(named) > 0 {
		p.widens("no longer revokes %s %s", join(named, " and "), scope)
	}
}

func (p *pair) stillRevokesForCaller(name string) bool {
	return p.now.covers(p.after.revokes[codeRevokeForCaller], name)
}

func (p *pair) stillRevokesForSession(name string) bool {
	return p.stillRevokesForCaller(name) || p.now.covers(p.after.revokes[codeRevoke], name) || p.locksOut(name)
}

// locksOut reports whether the new version has a lockdown that is certain not to keep the name.
func (p *pair) locksOut(name string) bool {
	kept, locks := p.after.revokes[codeLockdown]
	if !locks || len(kept) == 0 {
		return locks
	}
	return p.now.byName[name] != nil && !slices.Contains(kept, computed) && !p.now.covers(kept, name)
}

func (p *pair) lockdown() {
	before, locked := p.before.revokes[codeLockdown]
	after, locks := p.after.revokes[codeLockdown]
	if !locked || p.stillRevokesForSession(allTools) {
		return
	}
	if !locks {
		p.widens("no longer locks the session down")
		return
	}
	spared := without(p.now.resolve(after), p.was.resolve(before))
	if slices.Contains(spared, computed) {
		p.widens("now keeps a computed name in its lockdown, which may be any")
	}
	if named := without(spared, []string{computed}); len(named) > 0 {
		p.widens("now keeps %s in its lockdown", join(named, " and "))
	}
}

func (p *pair) isGone(name string) bool {
	return p.was.byName[name] != nil && p.now.byName[name] == nil
}

// resolve replaces the names of groups with their tools, and keeps the names that the manifest lacks.
func (m *Manifest) resolve(names []string) []string {
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return m.members[name] != nil })
	return sortedSet(append(m.expand(names), unknown...))
}

// covers reports whether one of the names stands for the given one.
func (m *Manifest) covers(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool {
		return other == name || other == allTools || slices.Contains(m.members[other], name)
	})
}
