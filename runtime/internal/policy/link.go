package policy

// Linking resolves the names in each tool's directive against the whole server.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// linkSwitches turns enables= and disables= into changes.
func (c *Catalog) linkSwitches(t *Tool) error {
	enables, errEnables := c.expand(t.Enables)
	disables, errDisables := c.expand(t.Disables)
	// Where both lists reach a tool it goes off, unless only enables= names it outright.
	disables = slices.DeleteFunc(disables, func(name Name) bool {
		return slices.Contains(t.Enables, name) && !slices.Contains(t.Disables, name)
	})
	if t.For > 0 {
		// To switch a tool on first would turn one that is off for good into one that comes back.
		enables = slices.DeleteFunc(enables, func(name Name) bool { return slices.Contains(disables, name) && !isGroup(name) })
	}
	if len(enables) > 0 {
		t.OnSuccess = append(t.OnSuccess, c.switching(Enable, enables))
	}
	if len(disables) > 0 {
		t.OnSuccess = append(t.OnSuccess, c.switching(Disable, disables))
		// A group that goes off may stand for a transient tool that enables= names
		// outright. Such a tool is switched on again after it.
		spared := slices.DeleteFunc(slices.Clone(t.Enables), func(name Name) bool {
			return isGroup(name) || !c.isTransient(name) || slices.Contains(disables, name)
		})
		if len(spared) > 0 {
			t.OnSuccess = append(t.OnSuccess, c.switching(Enable, spared))
		}
	}
	t.Exclusive = t.Exclusive || slices.Contains(disables, t.Name)
	if err := errors.Join(errEnables, errDisables); err != nil {
		return fmt.Errorf("%w; pass its controller to WithControllers, or name it in WithAbsentTools", err)
	}
	return nil
}

func isGroup(name Name) bool { return strings.HasPrefix(string(name), wiring.GroupPrefix) }

// linkWorkflow adds a tool's workflow to the catalogue and its moves to the tool.
func (c *Catalog) linkWorkflow(t *Tool) error {
	w := t.Workflow
	known, isKnown := c.workflows[w.Name]
	if isKnown && known != w {
		return fmt.Errorf("its workflow starts in %q, but another tool's in %q; run go generate on all packages", w.Start, known.Start)
	}
	if w.Name != "" {
		put(&c.workflows, w.Name, w)
	}
	if len(t.To) > 0 {
		t.OnSuccess = append(t.OnSuccess, MoveTo(t.To[0]))
	}
	if t.OnError != "" {
		t.OnFailure = []Change{MoveTo(t.OnError)}
	}
	t.Exclusive = t.Exclusive || len(t.To) > 0 || t.OnError != ""
	return nil
}

// linkAliases indexes the tools' other names.
func (c *Catalog) linkAliases() error {
	var errs []error
	for _, t := range c.all {
		for _, alias := range t.Aliases {
			if t.Kind != KindTool || c.byName[alias] != nil || c.byAlias[alias] != nil || c.Builtin(string(alias)) != nil {
				errs = append(errs, fmt.Errorf("the alias %q of %q is not free, or not a tool's", alias, t.Name))
			}
			put(&c.byAlias, alias, t)
		}
	}
	return errors.Join(errs...)
}

// linkGates puts every tool behind the gate, if there is one.
func (c *Catalog) linkGates() error {
	c.gates = slices.DeleteFunc(slices.Clone(c.all), func(t *Tool) bool { return !t.Gate })
	if len(c.gates) == 0 {
		return nil
	}
	for _, t := range c.all {
		t.gated = true
	}
	for _, t := range c.gates {
		t.OnSuccess = append(t.OnSuccess, Change{Kind: OpenGate})
		t.Exclusive = true
	}
	switch {
	case len(c.gates) > 1 && slices.ContainsFunc(c.gates, func(t *Tool) bool { return t.Intercept != nil }):
		return errors.New("a briefing opens the gate for any call, so it cannot stand beside another gate; keep one")
	case !slices.ContainsFunc(c.gates, NoState.offers):
		return errors.New("no gate tool starts visible, so no session could begin")
	}
	return nil
}

// narrow applies WithDefaultVisibleTools.
func (c *Catalog) narrow() error {
	if !c.options.Narrowed {
		return nil
	}
	starting, err := c.expand(c.options.Starting)
	c.starting = c.starting.With(starting...)
	for _, t := range c.all {
		if t.Hidden && c.starting.Covers(t) {
			err = errors.Join(err, fmt.Errorf("tool %q is declared hidden, and this option only narrows", t.Name))
		}
		t.Hidden = !c.starting.Covers(t)
	}
	if err != nil {
		return fmt.Errorf("WithDefaultVisibleTools: %w", err)
	}
	return nil
}

// isTransient reports whether a name is that of a transient tool or of a group
// that may have one.
func (c *Catalog) isTransient(name Name) bool {
	return c.transient[name] || slices.ContainsFunc(c.knows, func(knows func(Name) bool) bool { return knows(name) })
}

// expand replaces groups with their lasting tools. A group that may have transient
// tools also stays, to stand for those. With an error for names that it does not
// know, expand still returns the rest.
func (c *Catalog) expand(names []Name) (tools []Name, err error) {
	for _, name := range names {
		tools = append(tools, c.groups[name]...)
		switch {
		case c.byName[name] != nil || c.isTransient(name):
			tools = append(tools, name)
		case c.byAlias[name] != nil:
			tools = append(tools, c.byAlias[name].Name)
		case c.groups[name] == nil && !slices.Contains(c.options.Absent, name):
			err = errors.Join(err, fmt.Errorf("this server has no tool or group %q", name))
		}
	}
	return tools, err
}

// switching returns the change that moves the switches of expanded names.
func (c *Catalog) switching(kind ChangeKind, tools []Name) Change {
	change := Change{Kind: kind, Tools: tools}
	for _, name := range tools {
		if c.isTransient(name) {
			change.transient = append(change.transient, name)
		}
	}
	return change
}

// NewChange returns a change of a kind that is about tools and groups. With an
// error for names that the server does not know, the change still covers the rest.
func (c *Catalog) NewChange(kind ChangeKind, names []Name) (Change, error) {
	switch kind {
	case Enable, Disable:
		tools, err := c.expand(names)
		return c.switching(kind, tools), err
	case Lockdown:
		tools, err := c.expand(names)
		return Change{Kind: kind, Tools: tools}, err
	}
	// A revocation keeps a group's own name, so that it covers tools that join the group later.
	tools, err := c.expand(slices.DeleteFunc(slices.Clone(names), func(name Name) bool { return name == AllTools }))
	for _, name := range slices.Clone(tools) {
		if t := c.byName[name]; t != nil && (kind == Restore || kind == RestoreForCaller) {
			tools = append(tools, t.Aliases...) // it may have been revoked under an earlier name
		}
	}
	for _, name := range names {
		// An absent tool may be on another replica.
		standsForMany := c.groups[name] != nil || name == AllTools || slices.Contains(c.options.Absent, name)
		if standsForMany && !slices.Contains(tools, name) {
			tools = append(tools, name)
		}
	}
	return Change{Kind: kind, Tools: tools}, err
}
