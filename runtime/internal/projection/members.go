package projection

import (
	"iter"
	"reflect"
	"slices"
	"sync"

	"github.com/nitrogen/nitrogen/internal/jsontag"
	"github.com/nitrogen/nitrogen/internal/sensitive"
)

// member is a field of a struct, as encoding/json has it.
type member struct {
	jsontag.Member
	sensitive.Secrecy
	// badTag says why its mcp tag cannot be read. It is then secret.
	badTag error
	index  []int
	goType reflect.Type
}

var membersByType sync.Map

// membersOf returns the members of a struct, in the order in which they are written.
func membersOf(t reflect.Type) []member {
	if known, found := membersByType.Load(t); found {
		return known.([]member)
	}
	members, _ := jsontag.Dominant(candidatesOf(t, member{}, nil), func(m member) jsontag.Member { return m.Member })
	membersByType.Store(t, members)
	return members
}

// Fields yields the fields of a struct by their names in JSON, with those of the structs that it embeds.
func Fields(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		members := membersOf(v.Type())
		for i := range members {
			field, nilEmbedded := v.FieldByIndexErr(members[i].index)
			if nilEmbedded == nil && !yield(members[i].Key, field) {
				return
			}
		}
	}
}

// candidatesOf lists every field of t that could be a member. t is embedded as parent says.
func candidatesOf(t reflect.Type, parent member, enclosing []reflect.Type) (all []member) {
	if slices.Contains(enclosing, t) {
		return nil
	}
	for field := range t.Fields() {
		inner := pointee(field.Type)
		embedsStruct := field.Anonymous && inner.Kind() == reflect.Struct
		if field.Tag.Get("json") == "-" || !field.IsExported() && !embedsStruct {
			continue
		}
		secrecy, err := sensitive.ReadTag(field.Tag)
		m := member{
			Member: jsontag.Read(field.Name, field.Tag, len(parent.index)), Secrecy: secrecy.Within(parent.Secrecy), badTag: err,
			index: slices.Concat(parent.index, field.Index), goType: field.Type,
		}
		if m.IsTagged || !embedsStruct || err != nil {
			all = append(all, m)
		} else {
			all = append(all, candidatesOf(inner, m, append(enclosing, t))...)
		}
	}
	return all
}

// pointee follows pointers, but not round a loop such as type P *P.
func pointee(t reflect.Type) reflect.Type {
	const most = 16
	for i := 0; i < most && t.Kind() == reflect.Pointer; i++ {
		t = t.Elem()
	}
	return t
}

type zeroer interface{ IsZero() bool }

// isOmitted reports whether omitempty or omitzero leaves out the member's value.
func (m *member) isOmitted(v reflect.Value) bool {
	return m.Has("omitempty") && isEmpty(v) || m.Has("omitzero") && isZero(v)
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Array, reflect.Map, reflect.Slice, reflect.String:
		return v.Len() == 0
	case reflect.Struct, reflect.Chan, reflect.Func:
		return false
	default:
		return v.IsZero()
	}
}

func isZero(v reflect.Value) bool {
	wanted := reflect.TypeFor[zeroer]()
	switch t := v.Type(); {
	case t.Implements(wanted):
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() || v.Interface().(zeroer).IsZero()
	case reflect.PointerTo(t).Implements(wanted):
		copied := reflect.New(t)
		copied.Elem().Set(v)
		return copied.Interface().(zeroer).IsZero()
	}
	return v.IsZero()
}

// isQuoted reports whether the option "string" has an effect on the member.
func (m *member) isQuoted() bool {
	if !m.Has("string") {
		return false
	}
	t := m.goType
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	zero := reflect.Zero(t)
	return !encodesItself(t) && (zero.CanInt() || zero.CanUint() || zero.CanFloat() || t.Kind() == reflect.Bool || t.Kind() == reflect.String)
}
