package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// locate reports which part of value made decoding fail with err. A schema
// cannot say all that a Go type accepts, and encoding/json gives no path for
// the error of an UnmarshalText, so each part is decoded alone in its place:
// try decodes the arguments with the given value at this path and nothing else.
func (b *binder) locate(value any, at path, err error, try func(any) error) {
	found := len(b.problems)
	descend := func(part any, at path, try func(any) error) {
		if len(b.problems) <= maxProblems {
			if err := try(part); err != nil {
				b.locate(part, at, err, try)
			}
		}
	}
	// A type that refuses even an empty value judges its parts together.
	switch value := value.(type) {
	case []any:
		if try([]any{}) == nil {
			for i, item := range value {
				descend(item, at.item(i), func(v any) error { return try([]any{v}) })
			}
		}
	case map[string]any:
		if try(map[string]any{}) == nil {
			for _, name := range slices.Sorted(maps.Keys(value)) {
				descend(value[name], at.member(name), func(v any) error { return try(map[string]any{name: v}) })
			}
		}
	}
	if len(b.problems) == found {
		b.report(at, describeDecoding(err))
	}
}

func describeDecoding(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "is not valid: " + clip(err.Error())
	}
	switch zero := reflect.Zero(wrong.Type); {
	case zero.CanInt():
		lowest := int64(-1) << (wrong.Type.Bits() - 1)
		return fmt.Sprintf("must be an integer from %d to %d", lowest, ^lowest)
	case zero.CanUint():
		return fmt.Sprintf("must be an integer from 0 to %d", ^uint64(0)>>(64-wrong.Type.Bits()))
	case zero.CanFloat():
		return fmt.Sprintf("must be a number that fits in %d bits", wrong.Type.Bits())
	}
	return "must not be a JSON " + clip(wrong.Value)
}
