package schema

import (
	"go/types"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// field is a member of the JSON object for a struct.
type field struct {
	*types.Var
	tag reflect.StructTag
	// key is the member's name, and tagged says that the tag gives it.
	key     string
	tagged  bool
	options []string
	// depth counts the embedded structs that the field is promoted through, and
	// pointers holds those of them that are pointers.
	depth    int
	pointers []*types.Var
}

// fieldsOf returns the members of a struct in the order that encoding/json
// writes them. Of several with one name the shallowest wins, then the one that is
// tagged; the names that have no winner, and so no member, are returned as lost.
func fieldsOf(t *types.Struct) (kept, lost []field) {
	all := collect(t, field{}, map[*types.Struct]bool{})
	rank := func(f field) int {
		if f.tagged {
			return 2 * f.depth
		}
		return 2*f.depth + 1
	}
	best, ties := map[string]int{}, map[string]int{}
	for _, f := range all {
		if r, seen := best[f.key]; !seen || rank(f) < r {
			best[f.key], ties[f.key] = rank(f), 0
		} else if rank(f) == r {
			ties[f.key]++
		}
	}
	for _, f := range all {
		switch {
		case rank(f) != best[f.key]:
		case ties[f.key] == 0:
			kept = append(kept, f)
		default:
			lost = append(lost, f)
		}
	}
	return kept, lost
}

// collect lists every candidate member of t, which is embedded as parent says.
func collect(t *types.Struct, parent field, enclosing map[*types.Struct]bool) (all []field) {
	if enclosing[t] {
		return nil
	}
	enclosing[t] = true
	defer delete(enclosing, t)
	for i := range t.NumFields() {
		f := field{Var: t.Field(i), tag: reflect.StructTag(t.Tag(i)), depth: parent.depth, pointers: parent.pointers}
		inner, isStruct := deref(f.Type()).Underlying().(*types.Struct)
		embedsStruct := f.Embedded() && isStruct
		if f.tag.Get("json") == "-" || !f.Exported() && !embedsStruct {
			continue
		}
		parts := strings.Split(f.tag.Get("json"), ",")
		f.key, f.options, f.tagged = parts[0], parts[1:], validKey(parts[0])
		if !f.tagged {
			f.key = f.Name()
		}
		if f.tagged || !embedsStruct {
			all = append(all, f)
			continue
		}
		if f.depth++; isPointer(f.Type()) {
			f.pointers = append(slices.Clip(f.pointers), f.Var)
		}
		all = append(all, collect(inner, f, enclosing)...)
	}
	return all
}

// validKey reports whether encoding/json takes a tag's name: it ignores one with
// a quote, a backslash, or a character that is not ASCII, a letter or a digit.
func validKey(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(r rune) bool {
		printable := ' ' <= r && r <= '~' && !strings.ContainsRune("\"'`\\", r)
		return !printable && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func (f field) has(option string) bool { return slices.Contains(f.options, option) }

// mayBeAbsent reports whether the field's Go declaration makes it optional.
func (f field) mayBeAbsent() bool {
	return f.has("omitempty") || f.has("omitzero") || isPointer(f.Type()) || len(f.pointers) > 0
}
