package schema

// Types of other modules, which the user cannot annotate. In a result their schema
// admits whatever encoding/json writes. In an input, an error gives the line that states one.

import (
	"fmt"
	"go/types"

	"github.com/invopop/jsonschema"
)

// isForeign reports whether another module, or the standard library, declares the object.
func (b *builder) isForeign(object interface{ Pkg() *types.Package }) bool {
	return object.Pkg() != nil && !b.Program.Editable(object.Pkg().Path())
}

func (b *builder) isStandard(object types.Object) bool {
	if object.Pkg() == nil {
		return true
	}
	pkg := b.Program.Package(object.Pkg().Path())
	return pkg == nil || pkg.Module == nil
}

// lenient reports whether the place is in a result, inside another module's type.
func (b *builder) lenient(at place) bool { return at.foreign && !b.input }

// mayWriteNull reports whether t is written by a library's MarshalJSON. Many write null for a zero value.
func (b *builder) mayWriteNull(t types.Type) bool {
	method := b.codec(deref(t)).json
	return !b.input && method != nil && b.isForeign(method) && !b.isStandard(method)
}

// unsupported reports a value that encoding/json cannot handle. fix is for the user's own types.
func (b *builder) unsupported(at place, problem, fix string) *jsonschema.Schema {
	switch {
	case !at.foreign:
		return b.errorf(at, "%s; %s", problem, fix)
	case b.input:
		return b.errorf(at, "%s; %s", problem, b.wayAround(at))
	case at.avoidable:
		return anything()
	}
	return b.errorf(at, "%s, so encoding/json can write no such result; copy the fields that you need to a type of your own", problem)
}

// wayAround says what to do about a part of an input that another module declares.
func (b *builder) wayAround(at place) string {
	if at.holder == nil || !b.isForeign(at.holder.Obj()) {
		return "declare the fields that you need in a type of your own"
	}
	return b.askForStatement(at.holder, at)
}

// askForStatement ends a message with a line that works as it stands.
func (b *builder) askForStatement(t *types.Named, at place) string {
	return fmt.Sprintf("paste this line into the package, and narrow its JSON to what the type reads:\n\t//mcp:schema for=%s %s",
		b.Statements.spell(t.Obj()), b.guess(t, at))
}

// guess returns a schema that admits what t reads.
func (b *builder) guess(t *types.Named, at place) string {
	if at.wire == "" {
		return `{"type":"object"}` // a whole input can be nothing else
	}
	name := b.plainType(t)
	if name == "" {
		name = nullableScalar(t)
	}
	if name == "" {
		return "{}"
	}
	return fmt.Sprintf(`{"type":%q}`, name)
}

// nullableScalar returns the JSON type of the value in a struct such as {String string; Valid bool}, or "".
func nullableScalar(t types.Type) string {
	fields, ok := t.Underlying().(*types.Struct)
	if !ok || fields.NumFields() != 2 || fields.Field(1).Name() != "Valid" {
		return ""
	}
	basic, ok := types.Unalias(fields.Field(0).Type()).(*types.Basic)
	if !ok || scalar(basic) == nil {
		return ""
	}
	return scalar(basic).Type
}
