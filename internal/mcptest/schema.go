package mcptest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Validate checks a value with another validator than the runtime's: the one in
// the official SDK.
func Validate(schema, value []byte) error {
	var (
		parsed   jsonschema.Schema
		instance any
	)
	if err := errors.Join(json.Unmarshal(schema, &parsed), json.Unmarshal(value, &instance)); err != nil {
		return err
	}
	resolved, err := parsed.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		return err
	}
	return resolved.Validate(instance)
}

// Portable reports a form in the schema that some host is known to reject.
func Portable(schema []byte) error {
	var root map[string]any
	if err := json.Unmarshal(schema, &root); err != nil {
		return err
	}
	if root["type"] != "object" || root["anyOf"] != nil || root["oneOf"] != nil || root["$ref"] != nil {
		return fmt.Errorf("the root is not a plain object: %s", schema)
	}
	definitions, _ := root["$defs"].(map[string]any)
	for name, definition := range definitions {
		if text, _ := json.Marshal(definition); !strings.Contains(string(text), `"$ref"`) {
			return fmt.Errorf("$defs holds %s, which is in no cycle", name)
		}
	}
	return portable(root)
}

func portable(schema any) (err error) {
	s, isObject := schema.(map[string]any)
	_, typeList := s["type"].([]any)
	format, _ := s["format"].(string)
	if !isObject || typeList || strings.Contains(format, "int") && !strings.Contains(format, "pointer") ||
		s["type"] == "object" && s["properties"] == nil || s["type"] == "array" && s["items"] == nil {
		return fmt.Errorf("hosts reject the schema %v", schema)
	}
	for keyword, value := range s {
		switch {
		case keyword == "properties" || keyword == "$defs":
			for _, part := range value.(map[string]any) {
				err = errors.Join(err, portable(part))
			}
		case slices.Contains([]string{"anyOf", "oneOf", "allOf"}, keyword):
			for _, part := range value.([]any) {
				err = errors.Join(err, portable(part))
			}
		case keyword == "items" || keyword == "propertyNames" || keyword == "additionalProperties" && value != false:
			err = errors.Join(err, portable(value))
		}
	}
	return err
}
