package schema

import (
	"encoding/json"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// Field is a property of an input, seen as something that a person types.
type Field struct {
	model.Argument
	// Type and Format are those of its value or, for a list, of each item.
	Type, Format string
	// Scalar says that Type is one that text can spell.
	Scalar bool
}

// Fields returns the properties of a schema from [Site.Input], in order.
func Fields(input string) (fields []Field) {
	var root jsonschema.Schema
	if json.Unmarshal([]byte(input), &root) != nil || root.Properties == nil {
		return nil // there is no input, or its errors have been reported
	}
	for name, property := range root.Properties.FromOldest() {
		f := Field{Argument: model.Argument{
			Name: name, Title: property.Title, Description: property.Description, Required: slices.Contains(root.Required, name),
		}}
		if f.List = property.Type == "array" && property.Items != nil; f.List {
			property = property.Items
		}
		f.Type, f.Format = property.Type, property.Format
		f.Scalar = slices.Contains([]string{"string", "integer", "number", "boolean"}, f.Type)
		if f.Type == "boolean" && !f.List {
			f.Values = []string{"true", "false"}
		}
		for _, value := range property.Enum {
			text, isText := value.(string)
			if !isText {
				encoded, _ := json.Marshal(value) // it was decoded from JSON
				text = string(encoded)
			}
			f.Values = append(f.Values, text)
		}
		fields = append(fields, f)
	}
	return fields
}
