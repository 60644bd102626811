package parse

import (
	"go/types"
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// resultWithoutSchema reads the result of a tool with noschema. A value is wrapped unless it is sure to be a JSON object.
func (s signatures) resultWithoutSchema(t *model.Tool, result *types.Var) {
	value := pointee(result.Type())
	switch value.Underlying().(type) {
	case *types.Struct, *types.Map:
		t.Wrapped = encodesItself(value)
	default:
		t.Wrapped = true
	}
	if part := unwritable(value); part != nil {
		s.errorf(result.Pos(), "encoding/json cannot write %s; return another type", types.TypeString(part, types.RelativeTo(s.loaded.Types)))
	}
}

// reportIdleNoSchema reports noschema on a tool that would have no output schema anyway.
func (s signatures) reportIdleNoSchema(t *model.Tool, results *types.Tuple) {
	if t.NoSchema && results.Len() > 0 && (results.Len() == 1 || slices.Contains(contentTypes, typeName(results.At(0).Type()))) {
		s.problems.Idlef(t.Pos, "noschema has no effect, since %s returns no structured result; remove it", t.Method)
		t.NoSchema = false
	}
}

// maxTypeDepth ends the walk of a type that holds itself, such as type P *P.
const maxTypeDepth = 16

// pointee follows pointers.
func pointee(t types.Type) types.Type {
	for range maxTypeDepth {
		pointer, ok := t.Underlying().(*types.Pointer)
		if !ok {
			break
		}
		t = pointer.Elem()
	}
	return t
}

func encodesItself(t types.Type) bool {
	return slices.ContainsFunc([]string{"MarshalJSON", "MarshalJSONTo", "MarshalText"}, func(name string) bool {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		_, isMethod := found.(*types.Func)
		return isMethod
	})
}

// unwritable returns t, or the type of its elements, if that has no JSON form. It does not
// look inside structs, where such a field may never be set.
func unwritable(t types.Type) types.Type {
	for range maxTypeDepth {
		if encodesItself(t) {
			break
		}
		switch u := t.Underlying().(type) {
		case *types.Chan, *types.Signature:
			return t
		case *types.Basic:
			if u.Info()&types.IsComplex != 0 || u.Kind() == types.UnsafePointer {
				return t
			}
			return nil
		case interface{ Elem() types.Type }:
			t = u.Elem()
		default:
			return nil
		}
	}
	return nil
}
