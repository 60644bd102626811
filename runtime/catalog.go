package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// ToolName names a tool ("login"), a group ("@accounts"), a prompt
// ("prompt:review") or a resource ("resource:statement"). The generator declares
// a constant for each: ToolLogin, GroupAccounts, PromptReview, ResourceStatement.
type ToolName = wiring.ToolName

// Controller is a type with //mcp:tool methods. `nitrogen generate` writes its
// one method; if a type does not satisfy Controller, run `go generate`.
type Controller interface {
	NitrogenController() wiring.Controller
}

// catalog holds a server's tools. It never changes once it is built: when
// transient tools come or go, the server gets a new one.
type catalog struct {
	*config
	// tools has every kind. It and byKind are sorted by name.
	tools  []*tool
	byKind [kindCount][]*tool
	byName map[ToolName]*tool
	byURI  map[string]*tool
	// groups holds the lasting members of each group.
	groups map[ToolName][]ToolName
	// transient holds the transient tools and their groups.
	transient nameSet
	knows     []func(ToolName) bool
	// conditional holds the tools that have a when= method.
	conditional []*tool
	workflows   map[string]wiring.Workflow
	gates       []*tool
	// starting, if the server is narrowed, holds what may start switched on.
	starting nameSet
	// present are the lists that the server has.
	present lists
	// builtin holds what an Inline server adds to its list.
	builtin []*tool
}

func newCatalog(cfg *config) (*catalog, error) {
	c := &catalog{config: cfg, byName: map[ToolName]*tool{}, groups: map[ToolName][]ToolName{}, present: toolList}
	var errs []error
	var transient []Controller
	for i, controller := range cfg.controllers {
		if v := reflect.ValueOf(controller); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
			errs = append(errs, fmt.Errorf("controller %d (%T) is nil", i+1, controller))
			continue
		}
		declared := controller.NitrogenController()
		if declared.Knows != nil {
			c.knows = append(c.knows, declared.Knows)
		}
		if declared.Watch != nil {
			transient = append(transient, controller)
		} else {
			errs = append(errs, c.add(controller, declared))
		}
	}
	for _, controller := range transient {
		// Another server's odd tool must not stop this one. The first renewal logs it.
		_ = c.add(controller, controller.NitrogenController())
	}
	c.index()
	errs = append(errs, c.narrow(), c.encodeBuiltins())
	for _, t := range c.tools {
		if err := errors.Join(c.link(t), c.linkWorkflow(t), c.linkURI(t)); err != nil {
			errs = append(errs, fmt.Errorf("tool %q: %w", t.Name, err))
		}
	}
	return c, errors.Join(append(errs, c.linkGates())...)
}

// renewed returns the catalog with the transient tools that there are now. It
// leaves out those that its error is about.
func (c *catalog) renewed() (*catalog, error) {
	next := *c
	next.byName, next.transient = maps.Clone(c.byName), nil
	maps.DeleteFunc(next.byName, func(_ ToolName, t *tool) bool { return t.transient })
	var err error
	for _, controller := range c.controllers {
		if declared := controller.NitrogenController(); declared.Watch != nil {
			err = errors.Join(err, next.add(controller, declared))
		}
	}
	next.index()
	for _, t := range next.tools {
		if t.transient {
			t.gated, t.Hidden = len(c.gates) > 0, t.Hidden || c.narrowed && !c.starting.covers(t)
		}
	}
	return &next, err
}

func (c *catalog) add(owner Controller, declared wiring.Controller) (errs error) {
	conditions := map[string]*condition{}
	for _, spec := range declared.Tools {
		t := newTool(spec)
		err := t.encode(c.handles)
		if first := c.byName[t.Name]; first != nil {
			errs = errors.Join(errs, fmt.Errorf("tool %q is declared by both %T and %T", t.Name, first.owner, owner))
			continue
		}
		if c.disclosure == Inline && (t.Name == listTools || t.Name == callTool) {
			err = errors.New("the name is reserved under Inline disclosure")
		}
		if err != nil {
			errs = errors.Join(errs, fmt.Errorf("tool %q of %T: %w", t.Name, owner, err))
			continue
		}
		c.byName[t.Name], t.owner = t, owner
		if t.transient = declared.Watch != nil; t.transient {
			c.transient.add(append([]ToolName{t.Name}, t.Groups...))
			continue
		}
		for _, group := range t.Groups {
			c.groups[group] = append(c.groups[group], t.Name)
		}
		if spec.When.Check != nil {
			t.when = cmp.Or(conditions[spec.When.Name], &condition{spec.When})
			conditions[spec.When.Name], c.conditional = t.when, append(c.conditional, t)
		}
	}
	return errs
}

func (c *catalog) index() {
	c.tools = slices.SortedFunc(maps.Values(c.byName), func(a, b *tool) int { return cmp.Compare(a.Name, b.Name) })
	c.byKind = [kindCount][]*tool{}
	for _, t := range c.tools {
		c.byKind[t.kind] = append(c.byKind[t.kind], t)
		c.present |= kinds[t.kind].list
	}
}

// link resolves the names in a tool's directive against the whole server.
func (c *catalog) link(t *tool) error {
	enables, errEnables := c.expand(t.Enables)
	disables, errDisables := c.expand(t.Disables)
	// Where both lists reach a tool it goes off, unless only enables= names it outright.
	disables = slices.DeleteFunc(disables, func(name ToolName) bool {
		return slices.Contains(t.Enables, name) && !slices.Contains(t.Disables, name)
	})
	if len(enables) > 0 {
		t.declared = append(t.declared, c.switching(changeEnable, enables))
	}
	if len(disables) > 0 {
		t.declared = append(t.declared, c.switching(changeDisable, disables))
	}
	// A group may stand for transient tools, so those must be moved after it.
	if spared := slices.DeleteFunc(slices.Clone(t.Enables), func(name ToolName) bool {
		return strings.HasPrefix(string(name), wiring.GroupPrefix) || !c.isTransient(name) || slices.Contains(disables, name)
	}); len(spared) > 0 && len(disables) > 0 {
		t.declared = append(t.declared, c.switching(changeEnable, spared))
	}
	t.Exclusive = t.Exclusive || slices.Contains(disables, t.Name)
	if err := errors.Join(errEnables, errDisables); err != nil {
		return fmt.Errorf("%w; pass its controller to WithControllers", err)
	}
	return nil
}

// narrow applies WithDefaultVisibleTools.
func (c *catalog) narrow() error {
	if !c.narrowed {
		return nil
	}
	expanded, err := c.expand(c.defaultVisible)
	c.starting.add(expanded)
	for _, t := range c.tools {
		if t.Hidden && c.starting.covers(t) {
			err = errors.Join(err, fmt.Errorf("tool %q is declared hidden, and this option only narrows", t.Name))
		}
		t.Hidden = !c.starting.covers(t)
	}
	if err != nil {
		return fmt.Errorf("WithDefaultVisibleTools: %w", err)
	}
	return nil
}

// isTransient reports whether a name is that of a transient tool or of a group
// that may have one.
func (c *catalog) isTransient(name ToolName) bool {
	return c.transient[name] || slices.ContainsFunc(c.knows, func(knows func(ToolName) bool) bool { return knows(name) })
}

// expand replaces groups with their tools. For transient tools, present and
// future, a group stands itself. With an error for names that it does not know,
// it still returns the rest.
func (c *catalog) expand(names []ToolName) (tools []ToolName, err error) {
	for _, name := range names {
		tools = append(tools, c.groups[name]...)
		if c.byName[name] != nil || c.isTransient(name) {
			tools = append(tools, name)
		} else if c.groups[name] == nil {
			err = errors.Join(err, fmt.Errorf("this server has no tool or group %q", name))
		}
	}
	return tools, err
}

// switching returns the change that moves the switches of expanded names.
func (c *catalog) switching(kind changeKind, tools []ToolName) change {
	ch := change{kind: kind, tools: tools}
	for _, name := range tools {
		if c.isTransient(name) {
			ch.transient = append(ch.transient, name)
		}
	}
	return ch
}

// revocable is expand for a revocation, which keeps the groups' own names so
// that it covers tools that join them in a later release.
func (c *catalog) revocable(names []ToolName) ([]ToolName, error) {
	tools, err := c.expand(slices.DeleteFunc(slices.Clone(names), func(name ToolName) bool { return name == AllTools }))
	for _, name := range names {
		if !slices.Contains(tools, name) && (c.groups[name] != nil || name == AllTools) {
			tools = append(tools, name)
		}
	}
	return tools, err
}

func (c *catalog) needsSessions() bool {
	return !c.withoutSessions && !c.handles && slices.ContainsFunc(c.tools, func(t *tool) bool {
		return t.Hidden || t.Exclusive || len(t.declared) > 0 || len(t.From) > 0 || t.Handler.UsesSession
	})
}

// flipped returns the tools that are revoked in one of two states but not the other.
func (c *catalog) flipped(a, b *state, revoked func(*state, *tool) bool) (names []ToolName) {
	for _, t := range c.tools {
		if revoked(a, t) != revoked(b, t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// find returns what an invocation names, or nil. For a URI that matches a
// template, it also sets the arguments.
func (c *catalog) find(in *invocation) *tool {
	if in.kind == kindResource {
		t, arguments := c.resolve(in.name)
		in.arguments = arguments
		return t
	}
	if t := c.byName[ToolName(kinds[in.kind].prefix+in.name)]; t != nil && t.kind == in.kind {
		return t
	}
	return nil
}
