package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Disclosure is runtime.Disclosure: which tools are listed.
type Disclosure int

// The disclosures, with the values that package runtime gives them.
const (
	Dynamic Disclosure = iota
	Inline
	Static
	// Auto is Dynamic, with a catalogue beside it that is Inline. See [Catalog.Inline].
	Auto
)

// Options are a server's settings that bear on its catalogue.
type Options struct {
	Disclosure Disclosure
	// Narrowed starts every tool switched off but those that Starting names.
	Narrowed bool
	Starting []Name
	// Absent are tools and groups that may be named although the server lacks them.
	Absent []Name
	// Edit, if set, may reword a tool before it is listed.
	Edit func(*Tool) error
	// Labels are those that code gives where the generator cannot see it.
	Labels []string
	// Builtins are listed after the others, and their names are reserved.
	Builtins []wiring.Tool
	// InlineBuiltins returns the builtins of Inline disclosure. If isComplete is false, other tools may come.
	InlineBuiltins func(tools []*Tool, isComplete bool) []wiring.Tool
	// List gives a tool its listing.
	List func(*Tool) (Listing, error)
}

// Source is what one controller declares.
type Source struct {
	wiring.Controller
	// Owner is the controller's type, for error messages.
	Owner string
}

// Catalog holds a server's tools. It never changes once it is built: when
// transient tools come or go, the server gets a new one.
type Catalog struct {
	options Options
	// all has every kind. It and byKind are sorted by name.
	all     []*Tool
	byKind  [kindCount][]*Tool
	byName  map[Name]*Tool
	byURI   map[string]*Tool
	byAlias map[Name]*Tool
	// groups holds the lasting members of each group.
	groups map[Name][]Name
	// transient holds the transient tools and their groups.
	transient map[Name]bool
	knows     []func(Name) bool
	// conditional holds the tools that have a when= method.
	conditional []*Tool
	workflows   map[string]wiring.Workflow
	gates       []*Tool
	// asserted holds, for each name in an assertion, the tools that must come after it.
	asserted map[Name][]Name
	// heeded are the labels that guards depend on, and given are those that tools give.
	heeded, given Set[string]
	// approvalRoles are those in approval=.
	approvalRoles Set[string]
	// starting, if the server is narrowed, holds what may start switched on.
	starting Set[Name]
	// present are the lists that the server has.
	present  Lists
	builtins []*Tool
	// disclosure is never Auto.
	disclosure Disclosure
	// hasTransient says that tools may come and go, and hasLinks is [Catalog.HasLinks].
	hasTransient, hasLinks bool
	// inline is the catalogue for a host that never lists again, or nil if that is this one.
	inline *Catalog
}

// NewCatalog builds a catalogue. Its error lists everything that is wrong.
func NewCatalog(options Options, sources []Source) (*Catalog, error) {
	c := &Catalog{options: options, byName: map[Name]*Tool{}, groups: map[Name][]Name{}, present: ToolList}
	c.disclosure = options.Disclosure
	if options.Disclosure == Auto {
		c.disclosure = Dynamic
	}
	if options.Disclosure == Inline {
		c.options.Builtins = slices.Concat(options.InlineBuiltins(nil, false), options.Builtins) // their hints are set later
	}
	var errs []error
	for _, source := range sources {
		c.hasTransient = c.hasTransient || source.Watch != nil
		if source.Links {
			c.hasLinks, c.present = true, c.present|ResourceList
		}
		if source.Knows != nil {
			c.knows = append(c.knows, source.Knows)
		}
		if source.Watch == nil {
			errs = append(errs, c.add(source))
		}
	}
	// Another server's odd tool must not stop this one. The first renewal reports it.
	_ = c.addTransient(sources)
	c.index()
	errs = append(errs, c.narrow(), c.addBuiltins(), c.linkAliases())
	for _, t := range c.all {
		err := errors.Join(c.linkSwitches(t), c.linkWorkflow(t), c.linkURI(t), c.linkAssertions(t))
		if err != nil {
			errs = append(errs, fmt.Errorf("tool %q: %w", t.Name, err))
		}
	}
	errs = append(errs, c.linkGates(), c.linkLabels(sources), c.linkInline())
	return c, errors.Join(errs...)
}

// Renewed returns the catalogue with the transient tools that the sources have
// now. It leaves out those that its error is about.
func (c *Catalog) Renewed(sources []Source) (*Catalog, error) {
	next := *c
	next.transient = nil
	next.byName = maps.Clone(c.byName)
	maps.DeleteFunc(next.byName, func(_ Name, t *Tool) bool { return t.transient })
	err := next.addTransient(sources)
	next.index()
	for _, t := range next.all {
		if t.transient {
			t.gated = len(c.gates) > 0
			t.Hidden = t.Hidden || c.options.Narrowed && !c.starting.Covers(t)
		}
	}
	return &next, errors.Join(err, next.linkInline())
}

// Vet reports why a source of transient tools could not add these.
func (c *Catalog) Vet(source Source, tools []wiring.Tool) error {
	trial := *c
	trial.transient = nil
	trial.byName = maps.Clone(c.byName)
	source.Tools = tools
	return trial.add(source)
}

func (c *Catalog) addTransient(sources []Source) error {
	var errs []error
	for _, source := range sources {
		if source.Watch != nil {
			errs = append(errs, c.add(source))
		}
	}
	return errors.Join(errs...)
}

func (c *Catalog) add(source Source) error {
	var errs []error
	conditions := map[string]*Condition{}
	for _, spec := range source.Tools {
		first := cmp.Or(c.byName[spec.Name], c.byAlias[spec.Name])
		if first != nil && first.owner == source.Owner && spec.Handler.Raw == nil {
			errs = append(errs, fmt.Errorf(
				"tool %q is declared by both instances of %s, whose directives fix its name; pass one controller that holds both "+
					"and give its tools an argument that picks one, or put the second in a server of its own behind upstream.Connect, which adds a prefix",
				spec.Name, source.Owner))
			continue
		}
		if first != nil {
			errs = append(errs, fmt.Errorf("tool %q is declared by both %s and %s", spec.Name, first.owner, source.Owner))
			continue
		}
		t, err := c.prepare(spec, c.options.Edit)
		if slices.ContainsFunc(c.options.Builtins, func(builtin wiring.Tool) bool { return builtin.Name == spec.Name }) {
			err = errors.New("the name is reserved, under Inline disclosure or beside a task")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("tool %q of %s: %w", spec.Name, source.Owner, err))
			continue
		}
		t.owner = source.Owner
		c.byName[t.Name] = t
		if source.Watch == nil {
			c.noteLasting(t, conditions)
		} else {
			c.noteTransient(t)
		}
	}
	return errors.Join(errs...)
}

func (c *Catalog) prepare(spec wiring.Tool, edit func(*Tool) error) (*Tool, error) {
	t, err := newTool(spec)
	if err == nil && edit != nil {
		err = edit(t)
	}
	if err == nil {
		t.Listing, err = c.options.List(t)
	}
	if t.Handler.Read != nil {
		t.foreignView = t.ui().ResourceURI
	}
	return t, err
}

// noteLasting indexes a tool that stays. conditions are those of its controller, by name.
func (c *Catalog) noteLasting(t *Tool, conditions map[string]*Condition) {
	for _, group := range t.Groups {
		c.groups[group] = append(c.groups[group], t.Name)
	}
	for _, when := range slices.Concat([]wiring.Condition{t.When}, t.AlsoWhen) {
		if when.Check == nil {
			continue
		}
		if conditions[when.Name] == nil {
			conditions[when.Name] = &Condition{when}
		}
		t.Conditions = append(t.Conditions, conditions[when.Name])
	}
	if t.Conditions != nil {
		c.conditional = append(c.conditional, t)
	}
}

func (c *Catalog) noteTransient(t *Tool) {
	t.transient = true
	put(&c.transient, t.Name, true)
	for _, group := range t.Groups {
		c.transient[group] = true
	}
}

func (c *Catalog) addBuiltins() error {
	for _, spec := range c.options.Builtins {
		t, err := c.prepare(spec, nil)
		if err != nil {
			return err
		}
		c.builtins = append(c.builtins, t)
	}
	return nil
}

func (c *Catalog) index() {
	c.all = slices.SortedFunc(maps.Values(c.byName), func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) })
	c.byKind = [kindCount][]*Tool{}
	for _, t := range c.all {
		c.byKind[t.Kind] = append(c.byKind[t.Kind], t)
		c.present |= t.Kind.List()
		if t.Kind == KindTool && t.Handler.Read != nil {
			c.hasLinks, c.present = true, c.present|ResourceList
		}
		if t.NeedsApproval() {
			c.approvalRoles = c.approvalRoles.With(t.Approval.Role)
		}
	}
}

// All returns the tools of every kind, sorted by name.
func (c *Catalog) All() []*Tool { return c.all }

// OfKind returns the tools of one kind, sorted by name.
func (c *Catalog) OfKind(kind Kind) []*Tool { return c.byKind[kind] }

// Conditional returns the tools that have a when= method.
func (c *Catalog) Conditional() []*Tool { return c.conditional }

// Gates returns the tools that open a gated session.
func (c *Catalog) Gates() []*Tool { return c.gates }

// Present returns the lists that the server has.
func (c *Catalog) Present() Lists { return c.present }

// Disclosure returns which tools are listed. It is never Auto.
func (c *Catalog) Disclosure() Disclosure { return c.disclosure }

// Named returns the tool with a name, or nil.
func (c *Catalog) Named(name Name) *Tool { return c.byName[name] }

// Builtin returns the built-in tool with a name, or nil.
func (c *Catalog) Builtin(name string) *Tool {
	if i := slices.IndexFunc(c.builtins, func(t *Tool) bool { return string(t.Name) == name }); i >= 0 {
		return c.builtins[i]
	}
	return nil
}

// Find returns the tool or the prompt that clients know by a name or an alias, or nil.
func (c *Catalog) Find(kind Kind, listedName string) *Tool {
	name := Name(kind.Prefix() + listedName)
	t := c.byName[name]
	if aliased := c.byAlias[name]; t == nil && aliased != nil {
		t = c.byName[aliased.Name] // as it is now
	}
	if t == nil || t.Kind != kind {
		return nil
	}
	return t
}

// DeclaresSessionUse reports whether any directive depends on a session or changes one.
func (c *Catalog) DeclaresSessionUse() bool {
	return c.HeedsLabels() || slices.ContainsFunc(c.all, func(t *Tool) bool {
		return t.Hidden || t.Exclusive || len(t.OnSuccess) > 0 || len(t.From) > 0 || len(t.After) > 0 ||
			slices.ContainsFunc(t.Caps, func(b wiring.Budget) bool { return b.Owner == wiring.OwnerSession })
	})
}

// MayUseSessions reports whether any handler's code could change a session.
func (c *Catalog) MayUseSessions() bool {
	return slices.ContainsFunc(c.all, func(t *Tool) bool { return t.Handler.UsesSession })
}

// ApprovalRoles returns the roles that the tools name in approval=.
func (c *Catalog) ApprovalRoles() Set[string] { return c.approvalRoles }

// HasViews reports whether the server has any app view.
func (c *Catalog) HasViews() bool {
	return slices.ContainsFunc(c.all, func(t *Tool) bool { return strings.HasPrefix(t.URI, "ui://") || t.foreignView != "" })
}
