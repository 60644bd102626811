package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/nitrogen/nitrogen/generator/internal/directive"
)

// statement returns the text of a type's //mcp:schema lines and where they start.
func (b *builder) statement(t *types.Named, at place) (string, place) {
	doc := b.Program.Decl(t.Obj()).Doc
	if doc == nil {
		return "", at
	}
	var lines []string
	for _, comment := range slices.Backward(doc.List) {
		if d, _ := directive.Parse(comment.Text); d != nil && d.Name == "schema" {
			lines, at = append(lines, d.Argument.Text), place{path: t.Obj().Name(), pos: b.Program.Fset.Position(comment.Pos())}
		}
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n"), at
}

func (b *builder) statesSchema(t *types.Named) bool {
	text, _ := b.statement(t, place{})
	return text != ""
}

// stated returns the schema that a type states, if it does, or whether it says
// that its Go definition can be trusted.
func (b *builder) stated(t *types.Named, at place) (_ *jsonschema.Schema, derived bool) {
	text, at := b.statement(t, at)
	if text == "" || text == "derived" {
		return nil, text != ""
	}
	s, err := parseStated([]byte(text))
	if err != nil {
		return b.errorf(at, "bad //mcp:schema: %v", err), false
	}
	return s, false
}

func parseStated(text []byte) (*jsonschema.Schema, error) {
	document, err := validator.UnmarshalJSON(bytes.NewReader(text))
	if _, isObject := document.(map[string]any); err != nil || !isObject {
		return nil, errors.New(`write one JSON object, such as {"type":"string"}, or the word derived`)
	}
	s := new(jsonschema.Schema)
	if err := json.Unmarshal(text, s); err != nil {
		return nil, fmt.Errorf("%w; hosts reject a list of types, so write anyOf for one", err)
	}
	kept, err := tree(s)
	if err != nil {
		return nil, err
	}
	if keyword := lost(document, kept, ""); keyword != "" {
		return nil, fmt.Errorf("keyword %q is unknown, or its value cannot be kept exactly; correct or remove it", keyword)
	}
	if err := makePortable(s); err != nil {
		return nil, err
	}
	if _, err := compile(s); err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	return s, nil
}

// lost returns a keyword of the document that did not survive in kept.
func lost(document, kept any, keyword string) string {
	switch document := document.(type) {
	case map[string]any:
		members, _ := kept.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(document)) {
			if _, present := members[name]; !present && (document[name] == false || reflect.DeepEqual(document[name], []any{})) {
				continue // the default, which is left out
			}
			if keyword := lost(document[name], members[name], name); keyword != "" {
				return keyword
			}
		}
	case []any:
		items, _ := kept.([]any)
		if len(items) != len(document) {
			return keyword
		}
		for i := range document {
			if keyword := lost(document[i], items[i], keyword); keyword != "" {
				return keyword
			}
		}
	default:
		if document != kept {
			return keyword
		}
	}
	return ""
}

// makePortable respells the forms that hosts reject, or fails on those it cannot.
func makePortable(s *jsonschema.Schema) error {
	if s.Ref != "" || s.DynamicRef != "" || s.Definitions != nil || s.ID != "" || s.Version != "" || s.Comments != "" {
		return errors.New("a stated schema stands inside others; remove its keywords that start with $")
	}
	if err := errors.Join(checkFormat(s.Format), checkPattern(s.Pattern)); err != nil {
		return err
	}
	if reflect.DeepEqual(s, jsonschema.TrueSchema) || reflect.DeepEqual(s, new(jsonschema.Schema)) {
		*s = *anything()
	}
	if s.Type == "array" && s.Items == nil {
		s.Items = anything()
	}
	if s.Type == "object" && s.Properties == nil {
		s.Properties = jsonschema.NewProperties()
	}
	parts := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, slices.Collect(maps.Values(s.PatternProperties)),
		[]*jsonschema.Schema{s.Items, s.AdditionalProperties, s.PropertyNames, s.Contains, s.Not, s.If, s.Then, s.Else})
	if s.Properties != nil {
		parts = slices.AppendSeq(parts, s.Properties.ValuesFromOldest())
	}
	for _, part := range parts {
		if part != nil {
			if err := makePortable(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// tree returns a value as the validator wants it.
func tree(value any) (any, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return validator.UnmarshalJSON(bytes.NewReader(data))
}

// compile compiles a schema as the runtime will.
func compile(s *jsonschema.Schema) (*validator.Schema, error) {
	const location = "urn:schema"
	document, err := tree(s)
	if err != nil {
		return nil, err
	}
	compiler := validator.NewCompiler()
	compiler.UseLoader(validator.SchemeURLLoader{})
	compiler.AssertFormat()
	compiler.AssertContent()
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}
