// Package portable respells a generated schema for a list of tools. A server enforces the
// schema as generated, but some model APIs refuse a whole request for one numeric enum,
// propertyNames or exclusive bound, so the list has those as plain bounds or in words.
package portable

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// numericEnum matches an enum up to its first number.
var numericEnum = regexp.MustCompile(`"enum"\s*:\s*\[(?:\s*(?:"(?:[^"\\]|\\.)*"|null|true|false)\s*,)*\s*[-0-9]`)

// isSuspect reports whether a schema may have one of the forms. Most have none, and are not decoded.
//
// This runs for every schema at start-up. A search is quickest when its first letter is rare,
// so these look for the tails of propertyNames, exclusiveMinimum and exclusiveMaximum.
func isSuspect(schema json.RawMessage) bool {
	return bytes.Contains(schema, []byte(`Names"`)) ||
		bytes.Contains(schema, []byte(`xclusiveM`)) ||
		numericEnum.Match(schema)
}

// Schema returns the schema to advertise. It admits every value that the given one does.
func Schema(schema json.RawMessage) json.RawMessage {
	if !isSuspect(schema) {
		return schema
	}
	return respell(schema)
}

// respell leaves alone what is not an object, such as a boolean schema.
func respell(schema json.RawMessage) json.RawMessage {
	s, isObject := parseObject(schema)
	if !isObject {
		return schema
	}
	for i, m := range s {
		switch m.name {
		case "items", "additionalProperties":
			s[i].value = respell(m.value)
		case "properties", "patternProperties", "$defs":
			s[i].value = respellMembers(m.value)
		case "anyOf", "allOf", "prefixItems":
			// Under oneOf or not, a part that admitted more could make the whole admit less.
			s[i].value = respellItems(m.value)
		}
	}
	s.respellEnum()
	s.respellKeys()
	s.respellBound(lower)
	s.respellBound(upper)
	return s.encode()
}

func respellMembers(schemas json.RawMessage) json.RawMessage {
	members, isObject := parseObject(schemas)
	if !isObject {
		return schemas
	}
	for i, m := range members {
		members[i].value = respell(m.value)
	}
	return members.encode()
}

func respellItems(schemas json.RawMessage) json.RawMessage {
	var items []json.RawMessage
	if json.Unmarshal(schemas, &items) != nil {
		return schemas
	}
	for i, item := range items {
		items[i] = respell(item)
	}
	return encode(items)
}

func (s *object) respellEnum() {
	var members []json.RawMessage
	if json.Unmarshal(s.get("enum"), &members) != nil {
		return
	}
	numbers := slices.DeleteFunc(slices.Clone(members), func(m json.RawMessage) bool { return number(m) == nil })
	if len(numbers) == 0 {
		return
	}
	s.remove("enum")
	if len(numbers) == len(members) {
		slices.SortFunc(numbers, func(a, b json.RawMessage) int { return number(a).Cmp(number(b)) })
		s.tighten(lower, numbers[0])
		s.tighten(upper, numbers[len(numbers)-1])
		if s.text("type") == "integer" && consecutive(numbers) {
			return
		}
	}
	s.note("One of " + list(members) + ".")
}

func consecutive(sorted []json.RawMessage) bool {
	for i := 1; i < len(sorted); i++ {
		gap := new(big.Rat).Sub(number(sorted[i]), number(sorted[i-1]))
		if gap.Cmp(big.NewRat(1, 1)) != 0 {
			return false
		}
	}
	return true
}

// The patterns of the keys of a map of integers. Each admits one spelling of an integer,
// so that no two keys of an object are the same key of the map.
const (
	SignedPattern   = `^(0|-?[1-9][0-9]*)$`
	UnsignedPattern = `^(0|[1-9][0-9]*)$`
)

func (s *object) respellKeys() {
	rule, isObject := parseObject(s.get("propertyNames"))
	if !isObject {
		return
	}
	s.remove("propertyNames")
	rule.remove("type")
	var members []json.RawMessage
	switch {
	case len(rule) == 0:
	case json.Unmarshal(rule.get("enum"), &members) == nil:
		s.note("Each key is one of " + list(members) + ".")
	case len(rule) == 1 && rule.text("pattern") == SignedPattern:
		s.note("Each key is an integer.")
	case len(rule) == 1 && rule.text("pattern") == UnsignedPattern:
		s.note("Each key is an integer, 0 or more.")
	default:
		s.note("Each key fits the schema " + string(rule.encode()) + ".")
	}
}

// side is the lower or the upper end of a range.
type side struct {
	inclusive, exclusive, words string
	// inward is the sign of a step into the range.
	inward int
}

var (
	lower = side{"minimum", "exclusiveMinimum", "Greater than ", +1}
	upper = side{"maximum", "exclusiveMaximum", "Less than ", -1}
)

func (s *object) respellBound(end side) {
	bound := s.get(end.exclusive)
	n := number(bound)
	if n == nil {
		return
	}
	s.remove(end.exclusive)
	if s.text("type") == "integer" && n.IsInt() {
		next := new(big.Int).Add(n.Num(), big.NewInt(int64(end.inward)))
		s.tighten(end, json.RawMessage(next.String()))
		return
	}
	s.tighten(end, bound)
	s.note(end.words + string(bound) + ".")
}

// tighten sets an inclusive bound, unless the schema has a tighter one.
func (s *object) tighten(end side, bound json.RawMessage) {
	if current := number(s.get(end.inclusive)); current == nil || number(bound).Cmp(current) == end.inward {
		s.set(end.inclusive, bound)
	}
}

// note adds a line to the description.
func (s *object) note(line string) {
	s.set("description", encode(strings.TrimSpace(s.text("description")+"\n"+line)))
}

// number returns nil for any other value.
func number(value json.RawMessage) *big.Rat {
	n, _ := new(big.Rat).SetString(string(value))
	return n
}

func list(values []json.RawMessage) string {
	var texts []string
	for _, value := range values {
		texts = append(texts, string(encode(value)))
	}
	return strings.Join(texts, ", ")
}
