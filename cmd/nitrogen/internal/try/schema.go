package try

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// kind is a type of JSON Schema.
type kind string

const (
	kindString  kind = "string"
	kindInteger kind = "integer"
	kindNumber  kind = "number"
	kindBoolean kind = "boolean"
	kindArray   kind = "array"
	kindObject  kind = "object"
	kindNull    kind = "null"
)

// kinds is the keyword "type", which holds one type or a list.
type kinds []kind

func (k *kinds) UnmarshalJSON(data []byte) error {
	var one kind
	if json.Unmarshal(data, &one) == nil {
		*k = kinds{one}
		return nil
	}
	_ = json.Unmarshal(data, (*[]kind)(k)) // a type that cannot be read allows anything
	return nil
}

// schema is as much of a JSON Schema as it takes to type and complete a value.
// The server does the validating.
type schema struct {
	Type        kinds             `json:"type"`
	Title       string            `json:"title"`
	Description string            `json:"description"`
	Default     json.RawMessage   `json:"default"`
	Const       json.RawMessage   `json:"const"`
	Enum        []json.RawMessage `json:"enum"`

	Properties map[string]schema `json:"properties"`
	Additional *schema           `json:"additionalProperties"`
	Required   []string          `json:"required"`
	Items      *schema           `json:"items"`

	AnyOf       []schema          `json:"anyOf"`
	OneOf       []schema          `json:"oneOf"`
	AllOf       []schema          `json:"allOf"`
	Ref         string            `json:"$ref"`
	Defs        map[string]schema `json:"$defs"`
	Definitions map[string]schema `json:"definitions"`
}

// field is a property of an object: a tool's argument, or a part of a form.
type field struct {
	name        string
	title       string
	description string
	required    bool
	fallback    json.RawMessage
	// kinds is empty if any value will do.
	kinds kinds
	// choices are the values of an enumeration, and itemChoices those of an array's items.
	choices, itemChoices []json.RawMessage
}

func parseSchema(raw json.RawMessage) schema {
	var s schema
	_ = json.Unmarshal(raw, &s) // parts of another shape, such as a boolean schema, stay empty
	return s
}

// fields returns the required properties in their order, and then the others by name.
func (s schema) fields() []field {
	var required, all []string
	for _, part := range s.parts(s, map[string]bool{}) {
		required = append(required, part.Required...)
		all = slices.AppendSeq(all, maps.Keys(part.Properties))
	}
	slices.Sort(all)
	var fields []field
	seen := map[string]bool{}
	for _, name := range slices.Concat(required, all) {
		if !seen[name] {
			seen[name] = true
			fields = append(fields, s.field(name))
		}
	}
	return fields
}

// field describes a property, whether or not the schema names it.
func (s schema) field(name string) field {
	f := field{name: name, required: slices.Contains(s.Required, name)}
	var described []schema
	for _, part := range s.parts(s, map[string]bool{}) {
		if property, ok := part.Properties[name]; ok {
			described = append(described, s.parts(property, map[string]bool{})...)
		}
	}
	if described == nil && s.Additional != nil {
		described = s.parts(*s.Additional, map[string]bool{})
	}
	if described != nil {
		f.title = described[0].Title
		f.description = described[0].Description
		f.fallback = described[0].Default
	}
	for _, part := range described {
		f.kinds = append(f.kinds, part.Type...)
		f.choices = append(f.choices, part.choices()...)
		if part.Items == nil {
			continue
		}
		for _, item := range s.parts(*part.Items, map[string]bool{}) {
			f.itemChoices = append(f.itemChoices, item.choices()...)
		}
	}
	if len(f.kinds) == 0 {
		for _, choice := range f.choices {
			f.kinds = append(f.kinds, kindOf(choice))
		}
	}
	slices.Sort(f.kinds)
	f.kinds = slices.Compact(f.kinds)
	return f
}

func (s schema) choices() []json.RawMessage {
	if s.Const != nil {
		return []json.RawMessage{s.Const}
	}
	return s.Enum
}

// parts returns sub and every schema that it combines or refers to. The receiver is the root.
func (s schema) parts(sub schema, followed map[string]bool) []schema {
	inner := slices.Concat(sub.AnyOf, sub.OneOf, sub.AllOf)
	if !followed[sub.Ref] {
		followed[sub.Ref] = true
		if name, ok := strings.CutPrefix(sub.Ref, "#/$defs/"); ok {
			inner = append(inner, s.Defs[name])
		} else if name, ok := strings.CutPrefix(sub.Ref, "#/definitions/"); ok {
			inner = append(inner, s.Definitions[name])
		}
	}
	parts := []schema{sub}
	for _, next := range inner {
		parts = append(parts, s.parts(next, followed)...)
	}
	return parts
}
