package schema

import (
	"go/types"
	"regexp"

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

// unaddressable returns the schema of a value whose marshaler encoding/json will
// not call, or nil for any other.
func (b *builder) unaddressable(t types.Type, at place) *jsonschema.Schema {
	method := b.codec(t).used()
	if method == nil || b.input || !at.inMap || !needsPointer(t, method) {
		return nil
	}
	const problem = "encoding/json does not call %s of %s inside a map's value; use a pointer"
	switch {
	case at.foreign:
	case b.isForeign(method):
		b.warnf(at, problem, method.Name(), b.name(t))
	default:
		b.errorf(at, problem, method.Name(), b.name(t))
	}
	return anything()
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
	if s := b.unaddressable(t, at); s != nil {
		return s
	}
	owner, ok := deref(c.used().Signature().Recv().Type()).(*types.Named)
	if !ok || types.IsInterface(owner) {
		return ofType(at.stated)
	}
	if named, _ := types.Unalias(t).(*types.Named); named == nil || named.Origin() != owner.Origin() {
		// The method is an embedded field's, and speaks for the whole struct.
		return b.promoted(t, c.used(), at)
	}

	foreign := b.isForeign(owner.Obj())
	switch {
	case c.json == nil:
		return b.text(owner)
	case at.stated != "":
		return ofType(at.stated)
	case !foreign:
		return b.errorf(at, `%s has its own %s, so its schema is unknown; state it above the type, as in //mcp:schema {"type":"string"}`,
			b.name(t), c.json.Name())
	case c.text != nil && (b.input || at.constrained || b.isStandard(owner.Obj())):
		// A library's type with both methods, such as a decimal, reads its text.
		return b.text(owner)
	case b.input:
		return b.errorf(at, "%s has its own %s, so its schema is unknown; %s", b.name(t), c.json.Name(), b.askForStatement(owner, at))
	case c.text != nil:
		return &jsonschema.Schema{Comments: "Usually a string."}
	}
	return anything()
}

// promoted returns the schema of a struct that gets its marshaler from an embedded field.
func (b *builder) promoted(t types.Type, method *types.Func, at place) *jsonschema.Schema {
	_, index, indirect := types.LookupFieldOrMethod(t, true, nil, method.Name())
	embedded := t.Underlying().(*types.Struct).Field(index[0])
	at.inMap = false
	if named, ok := types.Unalias(t).(*types.Named); ok {
		at.holder = named
	}
	at.foreign = b.isForeign(embedded)
	if indirect && !b.lenient(at) {
		problem := b.name(t) + " gets " + method.Name() + " through an embedded pointer, and encoding/json panics when that is nil"
		return b.unsupported(at, problem, "give the field a name")
	}
	return b.value(embedded.Type(), at)
}

// uuidPackages are known to write a UUID in its standard form.
var uuidPackages = regexp.MustCompile(`^github\.com/(google/uuid|gofrs/uuid(/v\d+)?|satori/go\.uuid)$`)

// text returns the schema of a type that stands for its text.
func (b *builder) text(t *types.Named) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	isUUID := t.Obj().Name() == "UUID" && t.Underlying().String() == "[16]byte"
	trusted := b.input || !b.isForeign(t.Obj()) || uuidPackages.MatchString(t.Obj().Pkg().Path())
	if isUUID && trusted {
		s.Format = "uuid"
	}
	return s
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
