package schema

// What guards need to know of a schema, and of the arguments that it has accepted.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/nitrogen/nitrogen/runtime/internal/projection"
)

// Mentions is Declares for a schema that may be composed of others, and need not compile.
func (s *Schema) Mentions(name string) bool {
	return slices.Contains(s.Properties(), name) || s.compile() == nil && slices.ContainsFunc(partsOf(s.compiled), func(part *jsonschema.Schema) bool { return part.Properties[name] != nil })
}

// partsOf returns the schemas, and all that they are composed of.
func partsOf(schemas ...*jsonschema.Schema) (parts []*jsonschema.Schema) {
	for i := 0; i < len(schemas); i++ {
		if s := schemas[i]; s != nil && !slices.Contains(parts, s) {
			parts = append(parts, s)
			schemas = slices.Concat(schemas, s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.Then, s.Else})
		}
	}
	return parts
}

// NamesAll reports whether the schema mentions each argument, and each member of an object inside one whose members it lists.
func (s *Schema) NamesAll(arguments []byte) bool {
	members, _ := s.Effective(arguments)
	for name := range members {
		if !s.Mentions(name) {
			return false
		}
	}
	return s.compile() != nil || namesAll(members, partsOf(s.compiled))
}

func namesAll(value any, schemas []*jsonschema.Schema) bool {
	switch value := value.(type) {
	case []any:
		var items []*jsonschema.Schema
		for _, s := range schemas {
			older, _ := s.Items.(*jsonschema.Schema)
			items = append(append(items, s.Items2020, older), s.PrefixItems...)
		}
		items = partsOf(items...)
		return !slices.ContainsFunc(value, func(item any) bool { return !namesAll(item, items) })
	case map[string]any:
		listsMembers := slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool { return len(s.Properties) > 0 })
		for name, member := range value {
			var named, others []*jsonschema.Schema
			for _, s := range schemas {
				other, _ := s.AdditionalProperties.(*jsonschema.Schema)
				named, others = append(named, s.Properties[name]), append(others, other)
			}
			if listsMembers && len(partsOf(named...)) == 0 || !namesAll(member, partsOf(append(named, others...)...)) {
				return false
			}
		}
	}
	return true
}

// Properties returns the names of the schema's own properties, in the order written.
func (s *Schema) Properties() (names []string) {
	properties, _ := Cut([]byte(s.source), "properties")
	for name := range Members(properties) {
		names = append(names, string(name))
	}
	return names
}

// Effective returns the members of arguments that Bind has accepted, as they are
// decoded: with defaults, and with what a host has quoted respelt.
func (s *Schema) Effective(arguments []byte) (map[string]any, error) {
	b := binder{foreign: s.foreign}
	root := newPath()
	tree, ok := b.parse(orEmpty(arguments), root)
	if ok && s.compile() == nil {
		tree = b.adjust(tree, s.compiled, root)
	}
	members, isObject := tree.(map[string]any)
	if !isObject {
		return nil, errors.New("the arguments are not an object")
	}
	return members, nil
}

// Masked returns arguments that Bind has accepted, with a mark in place of each secret.
func (s *Schema) Masked(arguments json.RawMessage) json.RawMessage {
	if s.Secrets == nil {
		return arguments
	}
	members, _ := s.Effective(arguments)
	return json.RawMessage(Spell(s.Secrets.Mask(members)))
}

// DecodeInto fills a struct of the author's from the arguments of another server's tool, which Bind has
// accepted. It applies the schema's defaults, as that server will.
func (s *Schema) DecodeInto(arguments []byte, into any) error {
	if err := s.compile(); err != nil {
		return fmt.Errorf("%w: %w", ErrBroken, err)
	}
	var b binder
	root := newPath()
	tree, ok := b.parse(orEmpty(arguments), root)
	if !ok {
		return b.problems
	}
	tree = b.adjust(tree, s.compiled, root)
	if err := cmp.Or(decode(appendValue(nil, tree), into), checkCase(tree, reflect.ValueOf(into))); err != nil {
		return fmt.Errorf("the arguments cannot be checked, so the tool was not run: %w", err)
	}
	return nil
}

// checkCase fails if encoding/json has filled a field from a member whose name is in another case. Most other decoders would not.
func checkCase(sent any, held reflect.Value) (err error) {
	for held.Kind() == reflect.Pointer {
		held = held.Elem()
	}
	switch items, _ := sent.([]any); held.Kind() {
	case reflect.Slice, reflect.Array:
		for i := range min(len(items), held.Len()) {
			err = cmp.Or(err, checkCase(items[i], held.Index(i)))
		}
	case reflect.Map:
		members, _ := sent.(map[string]any)
		for key, entry := range held.Seq2() {
			err = cmp.Or(err, checkCase(members[fmt.Sprint(key)], entry))
		}
	case reflect.Struct:
		members, _ := sent.(map[string]any)
		for name, field := range projection.Fields(held) {
			if asSent := nameAsSent(name, members, held); asSent != name {
				return fmt.Errorf("%q must be spelt %q", clip(asSent), name)
			}
			err = cmp.Or(err, checkCase(members[name], field))
		}
	default:
	}
	return err
}

// WithDefaults returns the members of another server's arguments with the defaults that it will apply.
func (s *Schema) WithDefaults(members map[string]any) map[string]any {
	if !s.foreign || s.compile() != nil {
		return members
	}
	var b binder
	copied := Object(json.RawMessage(Spell(members)))
	b.adjust(copied, s.compiled, newPath())
	return copied
}

// HasCaseTwins reports whether any object in the arguments has names that differ only in case.
// encoding/json reads those as one member, and other decoders as two.
func (s *Schema) HasCaseTwins(arguments []byte) bool {
	members, _ := s.Effective(arguments)
	return hasCaseTwins(members)
}

func hasCaseTwins(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasCaseTwins)
	case map[string]any:
		seen := map[string]bool{}
		for name, member := range value {
			folded := strings.ToLower(strings.ToUpper(name))
			if seen[folded] || hasCaseTwins(member) {
				return true
			}
			seen[folded] = true
		}
	}
	return false
}
