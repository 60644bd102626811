package schema

import (
	"maps"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// WithoutPatterns is [Foreign], except that no argument is refused because of a
// regular expression. All that guards ask of the schema has the same answer.
func WithoutPatterns(source string) *Schema {
	s := Foreign(source)
	s.loose = sync.OnceValue(func() *jsonschema.Schema {
		own, _ := compile(source, false) // Bind has compiled the same source
		dropPatterns(own)
		return own
	})
	return s
}

func (s *Schema) forArguments() *jsonschema.Schema {
	if s.loose != nil {
		return s.loose()
	}
	return s.compiled
}

// dropPatterns removes a schema's patterns, if it has any. With them go the rules
// that could refuse a value because it now matches more.
func dropPatterns(root *jsonschema.Schema) {
	found := map[*jsonschema.Schema]bool{}
	collect(root, found)
	all := slices.Collect(maps.Keys(found))
	if !slices.ContainsFunc(all, func(s *jsonschema.Schema) bool { return s.Pattern != nil || len(s.PatternProperties) > 0 }) {
		return
	}
	for _, s := range all {
		if len(s.PatternProperties) > 0 {
			s.AdditionalProperties = nil
		}
		s.Pattern, s.PatternProperties = nil, nil
		s.Not, s.OneOf, s.If, s.MaxContains = nil, nil, nil, nil
		s.UnevaluatedProperties, s.UnevaluatedItems = nil, nil
	}
}

// collect adds to found a schema and all that it uses.
func collect(s *jsonschema.Schema, found map[*jsonschema.Schema]bool) {
	if s == nil || found[s] {
		return
	}
	found[s] = true
	parts := []*jsonschema.Schema{
		s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else,
		s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems,
	}
	if s.DynamicRef != nil {
		parts = append(parts, s.DynamicRef.Ref)
	}
	parts = slices.Concat(parts, s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems)
	parts = slices.AppendSeq(parts, maps.Values(s.Properties))
	parts = slices.AppendSeq(parts, maps.Values(s.DependentSchemas))
	for _, untyped := range slices.AppendSeq([]any{s.AdditionalProperties, s.Items, s.AdditionalItems}, maps.Values(s.Dependencies)) {
		switch part := untyped.(type) {
		case *jsonschema.Schema:
			parts = append(parts, part)
		case []*jsonschema.Schema:
			parts = append(parts, part...)
		}
	}
	for _, part := range parts {
		collect(part, found)
	}
}
