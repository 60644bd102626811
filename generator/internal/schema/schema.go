// Package schema derives from a Go type the JSON Schema of what encoding/json
// reads into it or writes from it, in forms that every major host can load.
package schema

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/load"
)

// maxNodes bounds a schema, in which every type but a recursive one is written
// out wherever it is used.
const maxNodes = 10_000

// Site is a method's parameter or result.
type Site struct {
	Program  *load.Program
	Package  *types.Package
	Pos      token.Position
	Problems *diag.List
}

// Input returns the schema of a tool's arguments.
func (s Site) Input(t types.Type) string {
	b, at := s.start(t, true)
	fields, isStruct := deref(t).Underlying().(*types.Struct)
	root := b.inline(b.value(t, at))
	if !b.failed && (!isStruct || root.Type != "object" || len(root.AnyOf)+len(root.OneOf) > 0) {
		b.errorf(at, "a tool's input must be a struct that reads a JSON object; put the value in a field of one")
	}
	if !b.failed && fields.NumFields() > 0 && !fields.Field(0).Exported() && root.Properties.Len() == 0 {
		s.Problems.Warnf(s.Pos, "%s has no exported fields, so it takes no arguments; capitalise %s", at.path, fields.Field(0).Name())
	}
	return b.finish(root)
}

// Output returns the schema of a tool's result. Before 2026-07-28 a result must
// be an object, so any other is wrapped in one.
func (s Site) Output(t types.Type) (schema string, wrapped bool) {
	b, at := s.start(t, false)
	value := b.value(t, at)
	if root := b.inline(value); root.Type == "object" && len(root.AnyOf)+len(root.OneOf) == 0 && !isInterface(t) {
		return b.finish(root), false
	}
	root := object()
	root.Properties.Set("result", b.orNull(value, t))
	root.Required = []string{"result"}
	return b.finish(root), true
}

// builder builds one schema.
type builder struct {
	Site
	// input says that encoding/json will read the value, not write it.
	input  bool
	failed bool
	nodes  int
	// open holds the named types being built, and cyclic the name under $defs
	// of each that was met inside itself.
	open   map[string]bool
	cyclic map[string]string
	defs   jsonschema.Definitions
}

// place is where in the root type a value is.
type place struct {
	path string
	// pos is the innermost place on the path that the user can edit.
	pos token.Position
	// inMap says that the value is not addressable, so that encoding/json will
	// not call a marshaler with a pointer receiver.
	inMap bool
	// stated is the JSON type that the field's tag gives a type which encodes itself.
	stated string
}

func (p place) element(inMap bool) place {
	return place{path: p.path + "[]", pos: p.pos, inMap: inMap}
}

func (s Site) start(t types.Type, input bool) (*builder, place) {
	b := &builder{Site: s, input: input, open: map[string]bool{}, cyclic: map[string]string{}, defs: jsonschema.Definitions{}}
	path := b.name(deref(t))
	if strings.HasPrefix(path, "struct{") {
		path = "struct"
	}
	return b, place{path: path, pos: s.Pos}
}

func (b *builder) errorf(at place, format string, args ...any) *jsonschema.Schema {
	b.failed = true
	b.Problems.Errorf(at.pos, "%s: %s", at.path, fmt.Sprintf(format, args...))
	return anything()
}

func (b *builder) name(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == b.Package {
			return ""
		}
		return pkg.Name()
	})
}

const defsPrefix = "#/$defs/"

// inline replaces a reference with a copy of its target: hosts want no $ref at the root.
func (b *builder) inline(s *jsonschema.Schema) *jsonschema.Schema {
	if def := b.defs[strings.TrimPrefix(s.Ref, defsPrefix)]; def != nil {
		return new(*def)
	}
	return s
}

func (b *builder) finish(root *jsonschema.Schema) string {
	if b.failed {
		return ""
	}
	root.Definitions = b.defs
	text, err := format(root)
	if err != nil {
		b.Problems.Errorf(b.Pos, "encoding the schema: %v", err)
	}
	return text
}

func object() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
}

// anything is never empty, because an empty schema is encoded as true.
func anything() *jsonschema.Schema { return &jsonschema.Schema{Description: "Any JSON value."} }

func allowsAnything(s *jsonschema.Schema) bool {
	return s.Type == "" && s.Ref == "" && s.Const == nil && len(s.AnyOf)+len(s.OneOf)+len(s.AllOf)+len(s.Enum) == 0
}

// orNull lets s be null if a value of type t can be. A client may send null
// only for a pointer, where it means something.
func (b *builder) orNull(s *jsonschema.Schema, t types.Type) *jsonschema.Schema {
	switch t.Underlying().(type) {
	case *types.Pointer:
	case *types.Slice, *types.Map, *types.Interface:
		if c := b.codec(t); b.input || c.text != nil && c.json == nil && !isInterface(t) {
			return s
		}
	default:
		return s
	}
	if allowsAnything(s) {
		return s
	}
	outer := &jsonschema.Schema{Title: s.Title, Description: s.Description, AnyOf: []*jsonschema.Schema{s, {Type: "null"}}}
	s.Title, s.Description = "", ""
	return outer
}

// describe gives s the description, followed by the note that its type needs.
func describe(s *jsonschema.Schema, description string) {
	note := s.Comments
	s.Description = cmp.Or(description, strings.TrimSuffix(strings.TrimSuffix(s.Description, note), "\n"))
	s.Description = strings.TrimSpace(s.Description + "\n" + note)
}

// deref follows pointers, short of a loop such as type P *P.
func deref(t types.Type) types.Type {
	for range 16 {
		pointer, ok := t.Underlying().(*types.Pointer)
		if !ok {
			break
		}
		t = pointer.Elem()
	}
	return types.Unalias(t)
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

func isInterface(t types.Type) bool { return types.IsInterface(deref(t)) }

// Resolved reports whether the type checker made sense of t.
func Resolved(t types.Type) bool {
	return t != nil && deref(t).Underlying() != types.Typ[types.Invalid]
}
