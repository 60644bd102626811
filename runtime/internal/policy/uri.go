package policy

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"

	"github.com/yosida95/uritemplate/v3"
)

// MaxURIBytes is the length of the longest URI that can be read.
const MaxURIBytes = 2048

type uriTemplate struct {
	*uritemplate.Template
	// literal is how much of it is not variables.
	literal int
}

var uriExpression = regexp.MustCompile(`\{[^}]*\}`)

func newURITemplate(text string) (*uriTemplate, error) {
	template, err := uritemplate.New(text)
	return &uriTemplate{template, len(uriExpression.ReplaceAllString(text, ""))}, err
}

func (c *Catalog) linkURI(t *Tool) error {
	if other := c.byURI[t.URI]; other != nil {
		return fmt.Errorf("%q has the same URI, %s", other.Name, t.URI)
	}
	if t.URI != "" {
		put(&c.byURI, t.URI, t)
	}
	return c.linkSkill(t)
}

// Declaring returns the resource or template whose uri= is exactly this, or nil.
func (c *Catalog) Declaring(uri string) *Tool { return c.byURI[uri] }

// printableEscape matches the escape of an ASCII character that a URI may hold as it is.
var printableEscape = regexp.MustCompile(`(?i)%(2[146-9A-F]|3[0-9ABDF]|[46][0-9A-F]|5[0-9ABDF]|7[0-9AE])`)

// Resolve returns the resource with a URI or else the most literal template that
// matches it, with the template's variables as arguments. It ignores visibility,
// and looks through escapes: a hidden resource must not be reached through a
// looser template.
func (c *Catalog) Resolve(uri string) (*Tool, json.RawMessage) {
	if len(uri) > MaxURIBytes {
		return nil, nil
	}
	t, arguments := c.match(uri)
	unescaped := printableEscape.ReplaceAllStringFunc(uri, func(escape string) string {
		char, _ := url.PathUnescape(escape) // the pattern has made sure
		return char
	})
	if t == nil || t.Kind == KindResource || unescaped == uri {
		return t, arguments
	}
	closer, closerArguments := c.match(unescaped)
	if closer != nil && (closer.Kind == KindResource || closer.template.literal > t.template.literal) {
		return closer, closerArguments
	}
	return t, arguments
}

func (c *Catalog) match(uri string) (*Tool, json.RawMessage) {
	exact := c.byURI[uri]
	if exact != nil && exact.Kind == KindResource {
		return exact, exact.fileArguments(uri)
	}
	var found *Tool
	var variables uritemplate.Values
	for _, t := range c.byKind[KindTemplate] {
		if found != nil && t.template.literal <= found.template.literal {
			continue
		}
		if matched := t.template.Match(uri); matched != nil {
			found, variables = t, matched
		}
	}
	if found == nil {
		return nil, nil
	}
	arguments := map[string]any{}
	for _, a := range found.Arguments {
		values := variables.Get(a.Name).V
		if len(values) == 1 && !a.List {
			arguments[a.Name] = values[0]
		} else if len(values) > 0 {
			arguments[a.Name] = values
		}
	}
	data, _ := json.Marshal(arguments) // strings always encode
	return found, data
}
