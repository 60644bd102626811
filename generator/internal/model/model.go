// Package model is what the directives of a program declare, between parsing
// and emitting.
package model

import (
	"go/token"
	"iter"
	"strings"
)

// Package is a Go package with controllers.
type Package struct {
	Name, Path, Dir string
	// Constraint is the build constraint that all its controllers share, if any.
	Constraint string
	// Excluded says that files which build constraints leave out declare tools.
	Excluded bool
	// Controllers are in source order.
	Controllers []*Controller
	// Mentions are the tool names that its Go code spells as constants of its own.
	Mentions []Ref
	// Identifiers are the package-level names that the user's code declares.
	Identifiers map[string]token.Position
}

// Controller is a type with tools.
type Controller struct {
	Type string
	Pos  token.Position
	// Pointer says that some method needs a pointer receiver.
	Pointer bool
	Tools   []*Tool
}

// Tool is an annotated method, with its controller's options folded in.
type Tool struct {
	Name, Title, Description string
	Controller               *Controller
	Method                   string
	Pos                      token.Position

	// Hints holds the hints that were written, by option name.
	Hints     map[string]bool
	Hidden    bool
	Exclusive bool
	// Groups are named with their "@".
	Groups            []Ref
	Enables, Disables []Ref

	HasInput, HasResult bool
	// Input and Output are indented JSON Schemas, or empty.
	Input, Output string
	// Wrapped says that Output holds the method's value under "result".
	Wrapped bool
}

// Ref is a name and the place where it is written.
type Ref struct {
	Name string
	Pos  token.Position
}

// Names returns the names of refs.
func Names(refs []Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.Name
	}
	return names
}

// Tools yields the package's tools in source order.
func (p *Package) Tools() iter.Seq[*Tool] {
	return func(yield func(*Tool) bool) {
		for _, c := range p.Controllers {
			for _, t := range c.Tools {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// Declares returns the tool's requirements and effects, spelt as options.
func (t *Tool) Declares() []string {
	var options []string
	list := func(key string, refs []Ref) {
		if len(refs) > 0 {
			options = append(options, key+"="+strings.Join(Names(refs), ","))
		}
	}
	list("groups", t.Groups)
	list("enables", t.Enables)
	list("disables", t.Disables)
	if t.Exclusive {
		options = append(options, "exclusive")
	}
	return options
}
