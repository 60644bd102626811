package schema

// A handler may get other values than were sent: a float32 rounds, and a type's own UnmarshalJSON
// can do anything. Guards must see what the handler gets, so the values are read back from its input.

import (
	"encoding/json"
	"errors"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/internal/projection"
)

// Received returns the members of a call's arguments as its handler finds them in input, which
// [Schema.Bind] has made of them. sent is what [Schema.Effective] gave, and is not changed.
//
// It reads the Go values themselves, since a MarshalJSON method may mask one. A value that is held
// in another form than it was sent in, such as a time, is returned as it was sent.
func Received(sent map[string]any, input any) (map[string]any, error) {
	var r reader
	members, isObject := r.value(sent, reflect.ValueOf(input)).(map[string]any)
	if !isObject {
		return sent, r.err
	}
	return members, r.err
}

// reader reads values back from a handler's input.
type reader struct{ err error }

// value returns what has become of a value that was sent.
func (r *reader) value(sent any, held reflect.Value) any {
	for held.Kind() == reflect.Pointer || held.Kind() == reflect.Interface {
		held = held.Elem()
	}
	if !held.IsValid() {
		return nil
	}
	switch typed := sent.(type) {
	case nil:
		if !held.IsZero() && held.Type() != reflect.TypeFor[json.RawMessage]() {
			return r.encoded(held)
		}
	case bool:
		if held.Kind() == reflect.Bool {
			return held.Bool()
		}
	case string:
		if text := r.text(typed, held); text != typed {
			return text
		}
	case json.Number:
		if number := r.number(typed, held); number != typed {
			return number
		}
	case []any:
		return r.items(typed, held)
	case map[string]any:
		if held.Kind() == reflect.Struct {
			return r.fields(typed, held)
		}
		if held.Kind() == reflect.Map {
			return r.entries(typed, held)
		}
	}
	return sent
}

func (r *reader) text(sent string, held reflect.Value) string {
	switch {
	case held.Kind() == reflect.String && sent == held.String():
	case held.Kind() == reflect.String && sent != strconv.Quote(held.String()): // which the option ",string" sends
		return held.String()
	case held.CanFloat() && exact(json.Number(sent)) != nil:
		return r.number(json.Number(sent), held).String()
	}
	return sent
}

// number keeps the spelling that was sent if the value is the same.
func (r *reader) number(sent json.Number, held reflect.Value) json.Number {
	var number json.Number
	decodesItself := has[json.Unmarshaler](held)
	switch {
	case decodesItself && has[json.Marshaler](held):
		encoded, _ := encode(held) // one that cannot be written is taken as it was sent
		number, _ = encoded.(json.Number)
	case decodesItself:
		// It may be held in another unit than it is sent in, and nothing converts it back.
	case held.CanInt():
		number = json.Number(strconv.FormatInt(held.Int(), 10))
	case held.CanUint():
		number = json.Number(strconv.FormatUint(held.Uint(), 10))
	case held.CanFloat():
		number = json.Number(strconv.FormatFloat(held.Float(), 'f', -1, held.Type().Bits()))
	}
	if number == sent || exact(number) == nil || exact(number).Cmp(exact(sent)) == 0 {
		return sent
	}
	return number
}

// has reports whether a value's type has the methods of an interface.
func has[Interface any](held reflect.Value) bool {
	return reflect.PointerTo(held.Type()).Implements(reflect.TypeFor[Interface]())
}

// exact returns the value of a JSON number, or nil for any other text.
func exact(number json.Number) *big.Rat {
	if !json.Valid([]byte(number)) || !NumberFits([]byte(number)) {
		return nil
	}
	value, _ := new(big.Rat).SetString(number.String())
	return value
}

func (r *reader) items(sent []any, held reflect.Value) []any {
	isList := held.Kind() == reflect.Slice || held.Kind() == reflect.Array
	if !isList || held.Type().Elem().Kind() == reflect.Uint8 {
		return sent
	}
	items := make([]any, held.Len())
	for i := range items {
		if i < len(sent) {
			items[i] = r.value(sent[i], held.Index(i))
		} else {
			items[i] = r.encoded(held.Index(i))
		}
	}
	return items
}

func (r *reader) entries(sent map[string]any, held reflect.Value) map[string]any {
	members := make(map[string]any, held.Len())
	for key, entry := range held.Seq2() {
		var name string
		switch {
		case key.Kind() == reflect.String:
			name = key.String()
		case key.CanInt() && key.Type().NumMethod() == 0:
			name = strconv.FormatInt(key.Int(), 10)
		case key.CanUint() && key.Type().NumMethod() == 0:
			name = strconv.FormatUint(key.Uint(), 10)
		default:
			return sent
		}
		if member, wasSent := sent[name]; wasSent {
			members[name] = r.value(member, entry)
		} else {
			members[name] = r.encoded(entry)
		}
	}
	return members
}

// fields returns the members that were sent, and the fields that are set although they were not.
func (r *reader) fields(sent map[string]any, held reflect.Value) map[string]any {
	members := maps.Clone(sent)
	for name, field := range projection.Fields(held) {
		name = nameAsSent(name, sent, held)
		if member, wasSent := sent[name]; wasSent {
			members[name] = r.value(member, field)
		} else if !field.IsZero() {
			members[name] = r.encoded(field)
		}
	}
	// A type that encodes itself may keep a default in a field that is not exported.
	if has[json.Marshaler](held) {
		encoded, _ := encode(held) // one that cannot be written has only its fields to show
		own, _ := encoded.(map[string]any)
		for name, member := range own {
			if _, isKnown := members[nameAsSent(name, sent, held)]; !isKnown && !isEmpty(member) {
				members[name] = member
			}
		}
	}
	return members
}

// nameAsSent returns the name of the member that package json puts in a field. That may be
// spelt in another case, if no other field could have taken it.
func nameAsSent(field string, sent map[string]any, held reflect.Value) string {
	if _, found := sent[field]; found {
		return field
	}
	var spellings []string
	for name := range sent {
		if strings.EqualFold(name, field) {
			spellings = append(spellings, name)
		}
	}
	if spellings == nil {
		return field
	}
	for other := range projection.Fields(held) {
		if other != field && strings.EqualFold(other, field) {
			return field
		}
	}
	return slices.Min(spellings)
}

func isEmpty(member any) bool {
	return member == nil || member == json.Number("0") || reflect.ValueOf(member).IsZero()
}

// encoded returns a value that was not sent, as package json would write it.
func (r *reader) encoded(held reflect.Value) any {
	if !held.CanInterface() {
		return r.value(map[string]any{}, held) // an embedded struct that is not exported
	}
	value, err := encode(held)
	r.err = errors.Join(r.err, err)
	return value
}

func encode(held reflect.Value) (value any, _ error) {
	if !held.CanInterface() {
		return nil, nil
	}
	if held.CanAddr() {
		held = held.Addr() // for a MarshalJSON with a pointer receiver
	}
	data, err := json.Marshal(held.Interface())
	if err != nil {
		return nil, err
	}
	err = decode(data, &value)
	return value, err
}
