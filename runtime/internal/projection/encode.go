// Package projection keeps from the model what keep= leaves out and what mcp:"secret" marks.
//
// A result is written as encoding/json would write it, less those members. Only the way to them is
// walked here, and every other part goes to encoding/json whole. Secrets are found by reflection and not
// by the generator, so that one inside an interface value is found too.
package projection

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Reader is who a value is written for.
type Reader struct {
	// Roles are those in the caller's credentials.
	Roles []string
	// Used are those of them to which a secret has been written.
	Used []string
}

// HasAll reports whether credentials with some roles may read a result for which others were [Reader.Used].
func HasAll(roles, used []string) bool {
	return !slices.ContainsFunc(used, func(role string) bool { return !slices.Contains(roles, role) })
}

// mayRead reports whether the reader may have a member.
func (r *Reader) mayRead(m *member) bool {
	if !m.IsSecret {
		return true
	}
	i := slices.IndexFunc(m.Roles, func(role string) bool { return slices.Contains(r.Roles, role) })
	if i >= 0 && !slices.Contains(r.Used, m.Roles[i]) {
		r.Used = append(r.Used, m.Roles[i])
	}
	return i >= 0
}

// Encode returns the JSON of a value with the members that keep names, or with all if that is nil,
// and without the secrets that the reader may not have. It leaves <, > and & as they are, since a model reads JSON as text.
func (r *Reader) Encode(value any, keep wiring.Projection) ([]byte, error) {
	e := encoders.Get().(*encoder)
	e.reader = r
	var err error
	if keep == nil && Check(value) == nil {
		err = e.whole(value)
	} else {
		err = e.value(reflect.ValueOf(value), keep, 0)
	}
	data := e.Bytes()
	e.Buffer, e.reader = bytes.Buffer{}, nil
	encoders.Put(e)
	return data, err
}

type encoder struct {
	bytes.Buffer
	reader *Reader
	json   *json.Encoder
}

// encoders have no reader and no buffer, so nothing of one result can reach another.
var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.json = json.NewEncoder(&e.Buffer)
	e.json.SetEscapeHTML(false)
	return e
}}

// whole leaves a value to encoding/json.
func (e *encoder) whole(value any) error {
	if err := e.json.Encode(value); err != nil {
		return err
	}
	e.Truncate(e.Len() - len("\n"))
	return nil
}

func (e *encoder) value(v reflect.Value, keep wiring.Projection, depth int) error {
	if !v.IsValid() {
		return e.whole(nil)
	}
	of := shapeOf(v.Type(), false)
	switch {
	case depth > maxDepth:
		return errTooDeep
	case of.isOpaque && keep != nil:
		return fmt.Errorf("%s encodes itself, so keep= cannot choose among its members", v.Type())
	case of.isOpaque:
		if err := new(search).in(v, of, depth); err != nil {
			return fmt.Errorf("%s encodes itself: %w", v.Type(), err)
		}
		return e.whole(interfaceOf(v))
	case keep == nil && !of.mayHaveSecret() && v.CanInterface():
		return e.whole(interfaceOf(v))
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return e.value(v.Elem(), keep, depth+1)
	case reflect.Struct:
		return e.object(v, keep, depth+1)
	case reflect.Slice, reflect.Array:
		return e.list(v, keep, depth+1)
	case reflect.Map:
		return e.entries(v, of, keep, depth+1)
	default:
		return fmt.Errorf("%s has no members for keep= to choose among", v.Type())
	}
}

// interfaceOf returns a pointer where it can, through which encoding/json finds the same methods as it would in place.
func interfaceOf(v reflect.Value) any {
	if v.CanAddr() {
		v = v.Addr()
	}
	return v.Interface()
}

func (e *encoder) object(v reflect.Value, keep wiring.Projection, depth int) error {
	e.WriteByte('{')
	start, members := e.Len(), membersOf(v.Type())
	for i := range members {
		m := &members[i]
		inside, isKept := keep[m.Key]
		if keep != nil && !isKept {
			continue
		}
		if m.badTag != nil {
			return fmt.Errorf("%s of %s: %w", m.Key, v.Type(), m.badTag)
		}
		field, nilEmbedded := v.FieldByIndexErr(m.index)
		if nilEmbedded != nil || m.isOmitted(field) || !e.reader.mayRead(m) {
			continue
		}
		if e.Len() > start {
			e.WriteByte(',')
		}
		e.WriteString(`"` + m.Key + `":`) // a name has no character that needs an escape
		if err := e.member(m, field, inside, depth); err != nil {
			return err
		}
	}
	return e.WriteByte('}')
}

func (e *encoder) member(m *member, v reflect.Value, keep wiring.Projection, depth int) error {
	start := e.Len()
	if err := e.value(v, keep, depth); err != nil || !m.isQuoted() || v.Kind() == reflect.Pointer && v.IsNil() {
		return err
	}
	text := string(e.Bytes()[start:])
	e.Truncate(start)
	return e.whole(text)
}

func (e *encoder) list(v reflect.Value, keep wiring.Projection, depth int) error {
	if v.Kind() == reflect.Slice && v.IsNil() {
		return e.whole(nil)
	}
	e.WriteByte('[')
	for i := range v.Len() {
		if i > 0 {
			e.WriteByte(',')
		}
		if err := e.value(v.Index(i), keep, depth); err != nil {
			return err
		}
	}
	return e.WriteByte(']')
}

// entries writes each value of a map, and leaves the spelling and the order of its keys to encoding/json.
func (e *encoder) entries(v reflect.Value, of *shape, keep wiring.Projection, depth int) error {
	if v.IsNil() {
		return e.whole(nil)
	}
	written := reflect.MakeMapWithSize(reflect.MapOf(v.Type().Key(), reflect.TypeFor[json.RawMessage]()), v.Len())
	for key, entry := range v.Seq2() {
		if err := new(search).in(key, of.parts[0].shape, depth); err != nil {
			return err
		}
		start := e.Len()
		if err := e.value(entry, keep, depth); err != nil {
			return err
		}
		written.SetMapIndex(key, reflect.ValueOf(json.RawMessage(bytes.Clone(e.Bytes()[start:]))))
		e.Truncate(start)
	}
	return e.whole(written.Interface())
}
