package schema

// The x-mcp-header keyword, which has a client repeat an argument in an HTTP header.
// A client drops a tool that breaks one of its rules, so each is checked here.

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

const headerKey = "x-mcp-header"

// A header may hold only the integers that a float64 holds exactly.
const (
	minHeaderInteger json.Number = "-9007199254740991"
	maxHeaderInteger json.Number = "9007199254740991"
)

var httpToken = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// header is an argument with the keyword.
type header struct {
	name   string
	schema *jsonschema.Schema
	at     place
}

// mirror adds the keyword to the schema of an argument, if its tag asks for that.
func (b *builder) mirror(s *jsonschema.Schema, tag tag, at place) {
	if tag.values(headerKey) == nil {
		return
	}
	name := strings.TrimSpace(tag.value(headerKey))
	switch {
	case !httpToken.MatchString(name):
		b.errorf(at, "%s=%s: write the part of the header's name after Mcp-Param-, in ASCII letters, digits and -", headerKey, name)
	case !slices.Contains([]string{"string", "integer", "boolean"}, s.Type):
		b.errorf(at, "%s=%s: a header holds only a string, an integer or a boolean; remove the key or change the Go type", headerKey, name)
	default:
		s.Extras = map[string]any{headerKey: name}
		limitToHeader(s)
		b.headers = append(b.headers, header{name, s, at})
	}
}

func limitToHeader(s *jsonschema.Schema) {
	if s.Type != "integer" || s.Enum != nil {
		return
	}
	if s.Minimum == "" || exact(s.Minimum).Cmp(exact(minHeaderInteger)) < 0 {
		s.Minimum = minHeaderInteger
	}
	if s.Maximum == "" || exact(s.Maximum).Cmp(exact(maxHeaderInteger)) > 0 {
		s.Maximum = maxHeaderInteger
	}
}

// checkHeaders reports the rules that depend on the whole input.
func (b *builder) checkHeaders(root *jsonschema.Schema) {
	taken := map[string]bool{}
	for _, h := range b.headers {
		folded := strings.ToLower(h.name)
		switch {
		case !isProperty(h.schema, root) || b.isInDefinitions(h.schema):
			b.errorf(h.at, "%s=%s: a header cannot come from inside a list, a map or a recursive type; move the field", headerKey, h.name)
		case taken[folded]:
			b.errorf(h.at, "%s=%s: another argument has this header, in some letter case; give each its own", headerKey, h.name)
		}
		taken[folded] = true
	}
}

// isProperty reports whether a chain of properties alone leads from root to s.
func isProperty(s, root *jsonschema.Schema) bool {
	if root.Properties == nil {
		return false
	}
	for property := range root.Properties.ValuesFromOldest() {
		if property == s || isProperty(s, property) {
			return true
		}
	}
	return false
}

func (b *builder) isInDefinitions(s *jsonschema.Schema) bool {
	for _, definition := range b.defs {
		if isProperty(s, definition) {
			return true
		}
	}
	return false
}
