package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
)

var (
	// flagKeys may stand alone in a jsonschema tag.
	flagKeys = []string{"required", "nullable", "uniqueItems", "readOnly", "writeOnly", "deprecated"}
	// textKeys have values in which a comma needs no escape.
	textKeys = []string{"title", "description", "pattern"}
	// listKeys may be repeated.
	listKeys = []string{"enum", "default", "example"}
	allKeys  = slices.Concat(flagKeys, textKeys, listKeys, []string{
		"type", "format", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"multipleOf", "minItems", "maxItems", "minProperties", "maxProperties", headerKey,
	})

	keyed = regexp.MustCompile(`^\s*([A-Za-z_][\w-]*)\s*([=:])`)
)

// tag is the content of a jsonschema:"..." tag.
type tag []entry

type entry struct{ key, value string }

func (t tag) values(key string) (values []string) {
	for _, e := range t {
		if e.key == key {
			values = append(values, e.value)
		}
	}
	return values
}

func (t tag) value(key string) string { return strings.Join(t.values(key), "") }

func (t tag) flag(key string) bool { return t.value(key) == "true" }

// constrains reports whether the tag has a key that depends on the field's JSON type.
func (t tag) constrains() bool {
	return slices.ContainsFunc(t, func(e entry) bool {
		return !slices.Contains([]string{"title", "description", "required", "nullable", "readOnly", "writeOnly", "deprecated"}, e.key)
	})
}

// parseTag reads key=value pairs between commas, as invopop/jsonschema writes
// them, or prose, which the official SDK takes for the description.
func parseTag(text string) (tag, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if text == "-" {
		return nil, errors.New(`jsonschema:"-" would hide a field that encoding/json still uses; write json:"-"`)
	}
	segments := splitCommas(text)
	if isProse(segments) {
		return tag{{"description", text}}, nil
	}

	var t tag
	for _, segment := range segments {
		if len(t) > 0 && t[len(t)-1].continuesWith(segment) {
			t[len(t)-1].value += "," + segment
			continue
		}
		key, value, hasValue := strings.Cut(segment, "=")
		switch key = strings.TrimSpace(key); {
		case key == "" && !hasValue:
			continue
		case !hasValue && slices.Contains(flagKeys, key):
			value = "true"
		case slices.Contains(allKeys, key) && !hasValue:
			return nil, fmt.Errorf("tag key %q needs a value; write %[1]s=VALUE", key)
		case !slices.Contains(allKeys, key):
			return nil, unknownKey(key, hasValue, t)
		}
		if !slices.Contains(listKeys, key) && t.values(key) != nil {
			return nil, fmt.Errorf("tag key %q is repeated; keep one", key)
		}
		t = append(t, entry{key, value})
	}
	return t, nil
}

func unknownKey(key string, hasValue bool, before tag) error {
	switch match := keyed.FindStringSubmatch(key); {
	case match != nil && slices.Contains(allKeys, match[1]):
		return fmt.Errorf("write %s=VALUE, with an equals sign", match[1])
	case hasValue || diag.Closest(key, allKeys) != "":
		return fmt.Errorf("unknown tag key %q%s", key, diag.SuggestOr(key, allKeys, "docs/schemas.md lists them"))
	case len(before) > 0 && slices.Contains(listKeys, before[len(before)-1].key):
		return fmt.Errorf(`unknown tag key %q; repeat the key for each value, as in %s=a,%[2]s=b, or write \\, for a comma`, key, before[len(before)-1].key)
	}
	return fmt.Errorf("the tag mixes the prose %q with constraints; put description= before the prose", key)
}

// splitCommas splits at each comma that has no backslash before it.
func splitCommas(text string) (segments []string) {
	for part := range strings.SplitSeq(text, ",") {
		if n := len(segments); n > 0 && strings.HasSuffix(segments[n-1], `\`) && !strings.HasSuffix(segments[n-1], `\\`) {
			segments[n-1] = strings.TrimSuffix(segments[n-1], `\`) + "," + part
		} else {
			segments = append(segments, part)
		}
	}
	return segments
}

// isProse reports whether nothing in the tag looks meant as a constraint.
func isProse(segments []string) bool {
	sentence := false
	for i, segment := range segments {
		match := keyed.FindStringSubmatch(segment)
		tight := match != nil && !strings.Contains(strings.TrimSpace(match[0]), " ")
		switch {
		case match != nil && match[2] == "=" && (i == 0 && tight || diag.Closest(match[1], allKeys) != ""):
			return false
		case tight && slices.Contains(allKeys, match[1]) && !strings.Contains(strings.TrimSpace(segment), " "):
			return false // minimum:5
		}
		sentence = sentence || strings.Contains(strings.TrimSpace(segment), " ")
	}
	return sentence || !slices.ContainsFunc(segments, nearFlag)
}

func nearFlag(segment string) bool {
	word := strings.TrimSpace(segment)
	return !strings.Contains(word, " ") && diag.Closest(word, flagKeys) != ""
}

// continuesWith reports whether the comma before segment is part of the value.
func (e entry) continuesWith(segment string) bool {
	structured := e.key == "pattern" || slices.Contains(listKeys, e.key) && strings.IndexAny(e.value, "[{") == 0
	if structured && unclosed(e.value) {
		return true
	}
	spaced := strings.HasPrefix(segment, " ")
	if match := keyed.FindStringSubmatch(segment); match != nil && match[2] == "=" {
		return spaced && e.key == "description" && diag.Closest(match[1], allKeys) == ""
	}
	if segment == "" && e.key != "pattern" || nearFlag(segment) {
		return false
	}
	return slices.Contains(textKeys, e.key) || spaced && (e.key == "default" || e.key == "example")
}

// unclosed reports whether a pattern or a JSON value has a bracket still open.
func unclosed(text string) bool {
	depth, inClass := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case inClass:
			inClass = c != ']'
		case c == '[':
			inClass = true
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth--
		}
	}
	return inClass || depth > 0
}
