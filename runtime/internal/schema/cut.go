package schema

import (
	"bytes"
	"encoding/json"
)

// Cut returns the first member of a JSON object with the given name, or nil, and
// the object without it. The other members keep their order and their values'
// bytes. Anything but an object is returned as it is.
func Cut(object json.RawMessage, name string) (value, rest json.RawMessage) {
	// Some hosts send an object as a string.
	var quoted string
	if bytes.HasPrefix(object, []byte(`"`)) && json.Unmarshal(object, &quoted) == nil && json.Valid([]byte(quoted)) {
		if value, rest := cut([]byte(quoted), name); value != nil {
			return value, rest
		}
	}
	return cut(object, name)
}

func cut(object json.RawMessage, name string) (value, rest json.RawMessage) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil, object
	}
	rest = []byte("{")
	for decoder.More() {
		var member json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&member) != nil {
			return nil, object
		}
		if key == name && value == nil {
			value = member
			continue
		}
		if len(rest) > 1 {
			rest = append(rest, ',')
		}
		rest = append(append(append(rest, literal(key)...), ':'), member...)
	}
	return value, append(rest, '}')
}

// Canonical spells arguments the same however a client ordered and spaced them.
func Canonical(arguments json.RawMessage) string {
	var value any
	if decode(arguments, &value) != nil || value == nil {
		return "{}"
	}
	return literal(value)
}
