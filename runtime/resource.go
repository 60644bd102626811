package runtime

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"
)

const (
	maxURIBytes      = 2048
	maxSubscriptions = 100
)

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

func (c *catalog) linkURI(t *tool) error {
	if other := c.byURI[t.URI]; other != nil {
		return fmt.Errorf("%q has the same URI, %s", other.Name, t.URI)
	}
	if t.URI != "" {
		put(&c.byURI, t.URI, t)
	}
	return nil
}

// printableEscape matches the escape of an ASCII character that a URI may hold as it is.
var printableEscape = regexp.MustCompile(`(?i)%(2[146-9A-F]|3[0-9ABDF]|[46][0-9A-F]|5[0-9ABDF]|7[0-9AE])`)

// resolve returns the resource with a URI or else the most literal template that
// matches it, with the template's variables as arguments. It ignores visibility,
// and looks through escapes: a hidden resource must not be reached through a
// looser template.
func (c *catalog) resolve(uri string) (*tool, json.RawMessage) {
	if len(uri) > maxURIBytes {
		return nil, nil
	}
	t, arguments := c.match(uri)
	plain := printableEscape.ReplaceAllStringFunc(uri, func(escape string) string {
		char, _ := url.PathUnescape(escape) // the pattern has made sure
		return char
	})
	if t != nil && t.kind == kindTemplate && plain != uri {
		if other, arguments := c.match(plain); other != nil && (other.kind == kindResource || other.template.literal > t.template.literal) {
			return other, arguments
		}
	}
	return t, arguments
}

func (c *catalog) match(uri string) (found *tool, _ json.RawMessage) {
	if t := c.byURI[uri]; t != nil && t.kind == kindResource {
		return t, nil
	}
	var variables uritemplate.Values
	for _, t := range c.byKind[kindTemplate] {
		if found == nil || t.template.literal > found.template.literal {
			if matched := t.template.Match(uri); matched != nil {
				found, variables = t, matched
			}
		}
	}
	if found == nil {
		return nil, nil
	}
	arguments := map[string]any{}
	for _, a := range found.Arguments {
		if values := variables.Get(a.Name).V; len(values) == 1 && !a.List {
			arguments[a.Name] = values[0]
		} else if len(values) > 0 {
			arguments[a.Name] = values
		}
	}
	data, _ := json.Marshal(arguments) // strings always encode
	return found, data
}

func (t *tool) resourceContents(uri string, output any) ([]mcp.ResourceContents, error) {
	switch output := output.(type) {
	case *[]mcp.ResourceContents:
		return *output, nil
	case *[]byte:
		return []mcp.ResourceContents{mcp.BlobResourceContents{URI: uri, MIMEType: t.MIME, Blob: base64.StdEncoding.EncodeToString(*output)}}, nil
	case *string:
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: t.MIME, Text: *output}}, nil
	}
	data, err := encodeForModel(output)
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: t.MIME, Text: string(data)}}, err
}

// ResourceUpdated tells those of the target's clients that have subscribed to a
// URI, and can still see its resource, to read it again.
func (s *Server) ResourceUpdated(ctx context.Context, target Target, uri string) error {
	key, err := target.target()
	if err != nil {
		return err
	}
	if t, _ := s.catalog.Load().resolve(uri); t == nil {
		return fmt.Errorf("this server has no resource %q", uri)
	}
	return s.publish(ctx, event{Key: key, Updated: digest(uri)})
}

func (r *request) canRead(uri string) bool {
	t, _ := r.catalog.resolve(uri)
	return r.visible(t)
}

// subscribe answers resources/subscribe.
func (s *Server) subscribe(ctx context.Context, r *request, uri string) *failure {
	c := &call{server: s, request: r, invocation: invocation{kind: kindResource, name: uri}}
	c.tool = r.catalog.find(&c.invocation)
	if o, ok := c.applyRule(ctx); !ok {
		return o.failure
	}
	return s.remember(ctx, r, func(p *profile) *failure {
		if p.Subscriptions = append(without(p.Subscriptions, uri), uri); len(p.Subscriptions) > maxSubscriptions {
			return newFailure(http.StatusOK, mcp.INVALID_PARAMS, fmt.Sprintf("A client may have at most %d subscriptions.", maxSubscriptions))
		}
		return nil
	})
}

func (s *Server) unsubscribe(ctx context.Context, r *request, uri string) *failure {
	return s.remember(ctx, r, func(p *profile) *failure {
		p.Subscriptions = without(p.Subscriptions, uri)
		return nil
	})
}

func without(uris []string, uri string) []string {
	return slices.DeleteFunc(slices.Clone(uris), func(other string) bool { return other == uri })
}
