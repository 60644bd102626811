package schema

import (
	"go/types"

	"github.com/invopop/jsonschema"
)

var (
	errorType = types.Universe.Lookup("error").Type()
	bytesType = types.NewSlice(types.Typ[types.Byte])

	marshalSignature   = types.NewSignatureType(nil, nil, nil, nil, tuple(bytesType, errorType), false)
	unmarshalSignature = types.NewSignatureType(nil, nil, nil, tuple(bytesType), tuple(errorType), false)
)

func tuple(of ...types.Type) *types.Tuple {
	var vars []*types.Var
	for _, t := range of {
		vars = append(vars, types.NewParam(0, nil, "", t))
	}
	return types.NewTuple(vars...)
}

// codec holds the methods by which a type encodes, or decodes, itself.
type codec struct{ json, text *types.Func }

func (c codec) any() bool { return c.json != nil || c.text != nil }

// used returns the method that encoding/json calls.
func (c codec) used() *types.Func {
	if c.json != nil {
		return c.json
	}
	return c.text
}

func (b *builder) codec(t types.Type) codec { return codecOf(t, b.input) }

func codecOf(t types.Type, input bool) codec {
	verb, signature := "Marshal", marshalSignature
	if input {
		verb, signature = "Unmarshal", unmarshalSignature
	}
	find := func(name string) *types.Func {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, verb+name)
		if method, ok := found.(*types.Func); ok && types.Identical(method.Type(), signature) {
			return method
		}
		return nil
	}
	return codec{find("JSON"), find("Text")}
}

func needsPointer(t types.Type, method *types.Func) bool {
	found, _, _ := types.LookupFieldOrMethod(t, false, nil, method.Name())
	return found == nil
}

func (b *builder) checkAddressable(t types.Type, at place) {
	if method := b.codec(t).used(); method != nil && !b.input && at.inMap && needsPointer(t, method) {
		b.errorf(at, "encoding/json does not call %s of %s inside a map's value; use a pointer", method.Name(), b.name(t))
	}
}

// wellKnown returns the schema of a standard type that needs one of its own. The
// note in Comments ends up in the description.
func wellKnown(t *types.Named) *jsonschema.Schema {
	switch t.String() {
	case "time.Time":
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case durationType:
		return &jsonschema.Schema{Type: "integer", Comments: "In nanoseconds."}
	case "encoding/json.Number":
		return &jsonschema.Schema{Type: "number"}
	case "encoding/json.RawMessage":
		return anything()
	case "math/big.Int":
		return &jsonschema.Schema{Type: "integer"}
	}
	return nil
}

const durationType = "time.Duration"

// custom returns the schema of a type that encodes itself, or nil for any other.
func (b *builder) custom(t types.Type, at place) *jsonschema.Schema {
	c := b.codec(t)
	if !c.any() || types.IsInterface(t) {
		return nil
	}
	b.checkAddressable(t, at)
	owner, ok := deref(c.used().Signature().Recv().Type()).(*types.Named)
	if !ok || types.IsInterface(owner) {
		return ofType(at.stated)
	}
	if named, _ := types.Unalias(t).(*types.Named); named == nil || named.Origin() != owner.Origin() {
		// The method is an embedded field's, and speaks for the whole struct.
		_, index, indirect := types.LookupFieldOrMethod(t, true, nil, c.used().Name())
		at.inMap = false
		s := b.value(t.Underlying().(*types.Struct).Field(index[0]).Type(), at)
		if indirect {
			return b.errorf(at, "%s gets %s through an embedded pointer, and encoding/json panics when that is nil; "+
				"give the field a name", b.name(t), c.used().Name())
		}
		return s
	}

	editable := b.Program.Editable(owner.Obj().Pkg().Path())
	switch {
	case c.json != nil && at.stated != "":
		return ofType(at.stated)
	case c.json == nil, c.text != nil && !editable:
		// A library's type with both methods, such as a decimal, writes its text.
		s := &jsonschema.Schema{Type: "string"}
		if owner.Obj().Name() == "UUID" && owner.Underlying().String() == "[16]byte" {
			s.Format = "uuid"
		}
		return s
	case editable:
		return b.errorf(at, `%s has its own %s, so its schema is unknown; state it above the type, as in //mcp:schema {"type":"string"}`,
			b.name(t), c.json.Name())
	}
	return b.errorf(at, `%s has its own %s, so its schema is unknown; state its JSON type in the field's tag, as in jsonschema:"type=string"`,
		b.name(t), c.json.Name())
}

var jsonTypes = []string{"string", "integer", "number", "boolean", "array", "object", "any"}

// ofType returns the schema of any value of one of jsonTypes.
func ofType(name string) *jsonschema.Schema {
	switch name {
	case "", "any":
		return anything()
	case "array":
		return &jsonschema.Schema{Type: name, Items: anything()}
	case "object":
		return &jsonschema.Schema{Type: name, Properties: jsonschema.NewProperties()}
	}
	return &jsonschema.Schema{Type: name}
}
