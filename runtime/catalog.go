package runtime

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// ToolName names a tool ("login") or a group of tools ("@accounts"). The
// generator declares a constant for each: ToolLogin, GroupAccounts.
type ToolName = wiring.ToolName

// Controller is a type with //mcp:tool methods. `nitrogen generate` writes its
// one method; if a type does not satisfy Controller, run `go generate`.
type Controller interface {
	NitrogenController() wiring.Controller
}

const noArguments = `{"type":"object","properties":{},"additionalProperties":false}`

// catalog holds a server's tools. It never changes once it is built.
type catalog struct {
	tools  []*tool // by name, the order in which they are listed
	byName map[ToolName]*tool
	groups map[ToolName][]ToolName
	// conditional holds the tools that have a when= method.
	conditional []*tool
	workflows   map[string]wiring.Workflow
}

type tool struct {
	wiring.Tool
	// declared are the changes that a successful call makes before its handler's.
	declared []change
	// onError are those of a call that fails.
	onError []change
	when    *condition
	// gated says that the server has a gate.
	gated bool
	// definition is the tool's entry in tools/list.
	definition    []byte
	input, output *schema.Schema
}

func newCatalog(cfg *config) (*catalog, error) {
	c := &catalog{byName: map[ToolName]*tool{}, groups: map[ToolName][]ToolName{}}
	var errs []error
	owners := map[ToolName]Controller{}
	for i, controller := range cfg.controllers {
		if v := reflect.ValueOf(controller); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
			errs = append(errs, fmt.Errorf("controller %d (%T) is nil", i+1, controller))
			continue
		}
		conditions := map[string]*condition{}
		for _, spec := range controller.NitrogenController().Tools {
			if owner, taken := owners[spec.Name]; taken {
				errs = append(errs, fmt.Errorf("tool %q is declared by both %T and %T", spec.Name, owner, controller))
				continue
			}
			owners[spec.Name] = controller
			if spec.When.Check != nil && conditions[spec.When.Name] == nil {
				conditions[spec.When.Name] = &condition{spec.When}
			}
			c.add(&tool{Tool: spec, when: conditions[spec.When.Name]})
		}
	}
	slices.SortFunc(c.tools, func(a, b *tool) int { return cmp.Compare(a.Name, b.Name) })
	for _, t := range c.tools {
		if err := errors.Join(c.link(t), c.linkWorkflow(t), t.encode()); err != nil {
			errs = append(errs, fmt.Errorf("tool %q: %w", t.Name, err))
		}
	}
	if cfg.narrowed {
		errs = append(errs, c.narrow(cfg.defaultVisible))
	}
	return c, errors.Join(append(errs, c.linkGates())...)
}

// linkGates puts every tool behind the gate, if there is one.
func (c *catalog) linkGates() error {
	if !slices.ContainsFunc(c.tools, func(t *tool) bool { return t.Gate }) {
		return nil
	}
	for _, t := range c.tools {
		if t.gated = true; t.Gate {
			t.declared, t.Exclusive = append(t.declared, change{kind: changeGate}), true
		}
	}
	if !slices.ContainsFunc(c.tools, new(state).offers) {
		return errors.New("no gate tool starts visible, so no session could begin")
	}
	return nil
}

func (c *catalog) add(t *tool) {
	c.tools = append(c.tools, t)
	c.byName[t.Name] = t
	if t.when != nil {
		c.conditional = append(c.conditional, t)
	}
	for _, group := range t.Groups {
		c.groups[group] = append(c.groups[group], t.Name)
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
		t.declared = append(t.declared, change{kind: changeEnable, tools: enables})
	}
	if len(disables) > 0 {
		t.declared = append(t.declared, change{kind: changeDisable, tools: disables})
	}
	t.Exclusive = t.Exclusive || slices.Contains(disables, t.Name)
	if err := errors.Join(errEnables, errDisables); err != nil {
		return fmt.Errorf("%w; pass its controller to WithControllers", err)
	}
	return nil
}

// narrow starts every tool but those named switched off.
func (c *catalog) narrow(names []ToolName) error {
	expanded, err := c.expand(names)
	var visible nameSet
	visible.add(expanded)
	for _, t := range c.tools {
		if t.Hidden && visible[t.Name] {
			err = errors.Join(err, fmt.Errorf("tool %q is declared hidden, and this option only narrows", t.Name))
		}
		t.Hidden = !visible[t.Name]
	}
	if err != nil {
		return fmt.Errorf("WithDefaultVisibleTools: %w", err)
	}
	return nil
}

// expand replaces groups with their tools. With an error for names that it
// does not know, it still returns the rest.
func (c *catalog) expand(names []ToolName) (tools []ToolName, err error) {
	for _, name := range names {
		switch {
		case c.byName[name] != nil:
			tools = append(tools, name)
		case c.groups[name] != nil:
			tools = append(tools, c.groups[name]...)
		default:
			err = errors.Join(err, fmt.Errorf("this server has no tool or group %q", name))
		}
	}
	return tools, err
}

// revocable is expand for a revocation, which keeps the groups' own names so
// that it covers tools that join them in a later release.
func (c *catalog) revocable(names []ToolName) ([]ToolName, error) {
	tools, err := c.expand(slices.DeleteFunc(slices.Clone(names), func(name ToolName) bool { return name == AllTools }))
	for _, name := range names {
		if c.groups[name] != nil || name == AllTools {
			tools = append(tools, name)
		}
	}
	return tools, err
}

func (c *catalog) needsSessions() bool {
	return slices.ContainsFunc(c.tools, func(t *tool) bool {
		return t.Hidden || t.Exclusive || len(t.declared) > 0 || len(t.From) > 0 || t.Handler.UsesSession
	})
}

// list returns the visible tools' definitions as a JSON array.
func (c *catalog) list(f facts) []byte {
	visible := make([]*tool, 0, 64)
	size := len("[]")
	for _, t := range c.tools {
		if f.visible(t) {
			visible = append(visible, t)
			size += len(t.definition) + len(",")
		}
	}
	list := append(make([]byte, 0, size), '[')
	for i, t := range visible {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, t.definition...)
	}
	return append(list, ']')
}

// differ reports whether the visible set is another under b than under a.
func (c *catalog) differ(a, b facts) bool {
	return slices.ContainsFunc(c.tools, func(t *tool) bool { return a.visible(t) != b.visible(t) })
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

func (t *tool) readOnly() bool { return t.ReadOnly == wiring.Yes }

func (t *tool) encode() (err error) {
	t.Input = cmp.Or(t.Input, noArguments)
	t.input, t.output = schema.New(t.Input), schema.New(t.Output)
	t.definition, err = json.Marshal(struct {
		Name        ToolName           `json:"name"`
		Title       string             `json:"title,omitempty"`
		Description string             `json:"description,omitempty"`
		Input       json.RawMessage    `json:"inputSchema"`
		Output      json.RawMessage    `json:"outputSchema,omitempty"`
		Annotations mcp.ToolAnnotation `json:"annotations,omitzero"`
	}{
		t.Name, t.Title, t.Description, json.RawMessage(t.Input), json.RawMessage(t.Output),
		mcp.ToolAnnotation{
			ReadOnlyHint:    hint(t.ReadOnly),
			DestructiveHint: hint(t.Destructive),
			IdempotentHint:  hint(t.Idempotent),
			OpenWorldHint:   hint(t.OpenWorld),
		},
	})
	return err
}

func hint(h wiring.Hint) *bool {
	if h == 0 {
		return nil
	}
	return new(h == wiring.Yes)
}
