package runtime

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// tool is an entry of the catalog. Prompts and resources are tools of another
// kind, so that one rule and one way through serve them all.
type tool struct {
	wiring.Tool
	kind  kind
	owner Controller
	// declared are the changes that a successful call makes before its handler's.
	declared []change
	// onError are those of a call that fails.
	onError []change
	when    *condition
	// gated says that the server has a gate.
	gated bool
	// transient says that the tool's controller may withdraw it and add others.
	transient bool
	// definition is the tool's entry in its list.
	definition    []byte
	input, output *schema.Schema
	headers       []mcp.ParamHeaderBinding
	template      *uriTemplate
}

// kind is the list that a tool is in.
type kind uint8

const (
	kindTool kind = iota
	kindPrompt
	kindResource
	kindTemplate
	kindCount
)

// lists is a set of the lists that have a list_changed notification.
type lists uint8

const (
	toolList lists = 1 << iota
	promptList
	resourceList
	allLists = toolList | promptList | resourceList
)

var kinds = [kindCount]struct {
	noun, prefix string
	list         lists
	// member holds the array in the reply to a list request.
	member string
}{
	kindTool:     {"Tool", "", toolList, "tools"},
	kindPrompt:   {"Prompt", wiring.PromptPrefix, promptList, "prompts"},
	kindResource: {"Resource", wiring.ResourcePrefix, resourceList, "resources"},
	kindTemplate: {"Resource", wiring.ResourcePrefix, resourceList, "resourceTemplates"},
}

func (k kind) String() string { return kinds[k].noun }

func newTool(spec wiring.Tool) *tool {
	t := &tool{Tool: spec}
	switch name := string(spec.Name); {
	case strings.HasPrefix(name, wiring.PromptPrefix):
		t.kind = kindPrompt
	case strings.HasPrefix(name, wiring.ResourcePrefix) && strings.Contains(spec.URI, "{"):
		t.kind = kindTemplate
	case strings.HasPrefix(name, wiring.ResourcePrefix):
		t.kind = kindResource
	}
	return t
}

// listedName is the name that clients know.
func (t *tool) listedName() string { return string(t.Name[len(kinds[t.kind].prefix):]) }

// String names the tool at the start of a sentence.
func (t *tool) String() string { return t.kind.String() + " '" + t.listedName() + "'" }

func (t *tool) readOnly() bool { return t.ReadOnly == wiring.Yes || t.kind != kindTool }

const noArguments = `{"type":"object","properties":{},"additionalProperties":false}`

// encode prepares the tool's schemas and its definition.
func (t *tool) encode(handles bool) (err error) {
	t.Input = cmp.Or(t.Input, noArguments)
	if t.input, t.output = schema.New(t.Input), schema.New(t.Output); t.Handler.Raw != nil {
		t.input = schema.Foreign(t.Input)
	}
	if strings.Contains(t.Input, "x-mcp-header") {
		t.headers = mcp.ExtractParamHeaderBindings(&mcp.Tool{RawInputSchema: json.RawMessage(t.Input)})
	}
	d := definition{Name: t.listedName(), Title: t.Title, Description: t.Description, MIME: t.MIME}
	switch t.kind {
	case kindTool:
		d.Input, d.Output, d.Hints = json.RawMessage(t.Input), json.RawMessage(t.Output), t.hints()
		if handles {
			d.Input, err = withHandleArgument(d.Input)
		}
	case kindPrompt:
		for _, a := range t.Arguments {
			d.Arguments = append(d.Arguments, mcp.PromptArgument{Name: a.Name, Title: a.Title, Description: a.Description, Required: a.Required})
		}
	case kindResource:
		d.URI = t.URI
	case kindTemplate:
		d.Template = t.URI
		t.template, err = newURITemplate(t.URI)
	}
	if err == nil {
		t.definition, err = d.encode(t.Members)
	}
	return err
}

// definition is an entry of any list.
type definition struct {
	Name        string               `json:"name"`
	Title       string               `json:"title,omitempty"`
	Description string               `json:"description,omitempty"`
	Input       json.RawMessage      `json:"inputSchema,omitempty"`
	Output      json.RawMessage      `json:"outputSchema,omitempty"`
	Hints       mcp.ToolAnnotation   `json:"annotations,omitzero"`
	Arguments   []mcp.PromptArgument `json:"arguments,omitempty"`
	URI         string               `json:"uri,omitempty"`
	Template    string               `json:"uriTemplate,omitempty"`
	MIME        string               `json:"mimeType,omitempty"`
}

func (d definition) encode(members map[string]json.RawMessage) ([]byte, error) {
	if members == nil {
		return json.Marshal(d)
	}
	d.Hints = mcp.ToolAnnotation{}
	own, err := json.Marshal(d)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member, memberErr := json.Marshal(map[string]json.RawMessage{name: members[name]})
		if err = errors.Join(err, memberErr); err != nil {
			break
		}
		own = slices.Concat(bytes.TrimSuffix(own, []byte("}")), []byte(","), member[1:])
	}
	return own, err
}

func (t *tool) hints() mcp.ToolAnnotation {
	hint := func(h wiring.Hint) *bool {
		if h == 0 {
			return nil
		}
		return new(h == wiring.Yes)
	}
	return mcp.ToolAnnotation{
		ReadOnlyHint: hint(t.ReadOnly), DestructiveHint: hint(t.Destructive),
		IdempotentHint: hint(t.Idempotent), OpenWorldHint: hint(t.OpenWorld),
	}
}
