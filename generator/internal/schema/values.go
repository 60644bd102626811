package schema

import (
	"errors"
	"fmt"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
)

// applyValues applies enum=, default= and example=, each of whose values must
// pass the rest of the field's schema.
func (t target) applyValues(tag tag) error {
	item := t.items()
	members, err := item.literals("enum", tag.values("enum"))
	if err != nil {
		return err
	}
	if members != nil {
		if err := item.admits("enum", members); err != nil {
			return err
		}
		item.Enum = members
	}

	defaults, err := t.literals("default", tag.values("default"))
	if err != nil {
		return err
	}
	if len(defaults) > 1 {
		return errors.New(`tag key "default" is repeated; keep one`)
	}
	examples, err := t.literals("example", tag.values("example"))
	if err != nil {
		return err
	}
	if err := errors.Join(t.admits("default", defaults), t.admits("example", examples)); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if defaults != nil {
		t.Default = defaults[0]
	}
	t.Examples = append(t.Examples, examples...)
	return nil
}

// literals reads the values of a key. For an array, they are either whole arrays
// in JSON or the elements of one.
func (t target) literals(key string, texts []string) (values []any, _ error) {
	if t.Type == "array" && len(texts) > 0 && !strings.HasPrefix(texts[0], "[") {
		elements, err := t.items().literals(key, texts)
		return []any{elements}, err
	}
	for _, text := range texts {
		value, err := t.literal(text)
		if err != nil {
			return nil, fmt.Errorf("%s=%s: %w", key, text, err)
		}
		values = append(values, value)
	}
	return values, nil
}

func (t target) literal(text string) (any, error) {
	switch t.Type {
	case "string":
		return text, nil
	case "integer", "number":
		return t.number(strings.TrimSpace(text))
	case "boolean":
		var value bool
		err := setFlag(&value, strings.TrimSpace(text))
		return value, err
	}
	value, err := validator.UnmarshalJSON(strings.NewReader(text))
	if err != nil && allowsAnything(t.Schema) {
		return text, nil
	} else if err != nil || value == nil {
		return nil, errors.New("write the value in JSON")
	}
	return value, nil
}

func (t target) admits(key string, values []any) error {
	if len(values) == 0 {
		return nil
	}
	compiled, err := compile(t.Schema)
	if err != nil {
		return fmt.Errorf("%s= cannot be checked on a recursive type; remove it", key)
	}
	for _, value := range values {
		if invalid, ok := errors.AsType[*validator.ValidationError](compiled.Validate(value)); ok {
			for len(invalid.Causes) > 0 {
				invalid = invalid.Causes[0]
			}
			return fmt.Errorf("%s=%v does not fit the field (%s); correct one", key, value, strings.TrimPrefix(invalid.Error(), "at '': "))
		}
	}
	return nil
}
