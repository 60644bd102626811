package model

import (
	"maps"
	"strings"
)

// Icon is the protocol's type of that name.
type Icon struct {
	Source string `json:"src"`
	MIME   string `json:"mimeType,omitempty"`
	Theme  string `json:"theme,omitempty"`
}

// What the MCP Apps extension asks of a view.
const (
	ViewScheme = "ui://"
	ViewMIME   = "text/html;profile=mcp-app"
)

// IsView reports whether the tool is a resource with the URI of a view.
func (t *Tool) IsView() bool { return strings.HasPrefix(t.URI.Name, ViewScheme) }

// Sandbox is a view's content policy, and what else it asks of the frame that it runs in.
type Sandbox struct {
	// Connect, Assets, Frames and BaseURI are origins.
	Connect, Assets, Frames, BaseURI []Ref
	Permissions                      []Ref
	Domain                           Ref
	// Border is nil if the host decides.
	Border *bool
}

// Options spells the sandbox as options.
func (s Sandbox) Options() []string {
	var o options
	o.list("connect", s.Connect...)
	o.list("assets", s.Assets...)
	o.list("frames", s.Frames...)
	o.list("baseuri", s.BaseURI...)
	o.list("permissions", s.Permissions...)
	o.list("domain", s.Domain)
	o.flag("border", s.Border != nil && *s.Border)
	o.flag("border=false", s.Border != nil && !*s.Border)
	return o
}

// object is a JSON object.
type object map[string]any

func (o object) set(wanted bool, key string, value any) {
	if wanted {
		o[key] = value
	}
}

// Members returns what the tool adds to its definition, ready for package json.
func (t *Tool) Members() map[string]any {
	meta := object{}
	maps.Copy(meta, t.Meta)
	ui := t.uiMeta()
	meta.set(len(ui) > 0, "ui", ui)

	members := object{}
	members.set(len(t.Icons) > 0, "icons", t.Icons)
	members.set(len(meta) > 0, "_meta", meta)
	return members
}

// uiMeta returns _meta.ui, from the options and from //mcp:meta.
func (t *Tool) uiMeta() object {
	s := t.Sandbox
	csp := object{}
	csp.set(len(s.Connect) > 0, "connectDomains", Names(s.Connect))
	csp.set(len(s.Assets) > 0, "resourceDomains", Names(s.Assets))
	csp.set(len(s.Frames) > 0, "frameDomains", Names(s.Frames))
	csp.set(len(s.BaseURI) > 0, "baseUriDomains", Names(s.BaseURI))
	permissions := object{}
	for _, permission := range s.Permissions {
		permissions[permission.Name] = object{}
	}

	ui := object{}
	stated, _ := t.Meta["ui"].(map[string]any)
	maps.Copy(ui, stated)
	ui.set(t.ViewURI != "", "resourceUri", t.ViewURI)
	ui.set(t.AppOnly, "visibility", []string{"app"})
	ui.set(len(csp) > 0, "csp", csp)
	ui.set(len(permissions) > 0, "permissions", permissions)
	ui.set(s.Domain.Name != "", "domain", s.Domain.Name)
	ui.set(s.Border != nil, "prefersBorder", s.Border)
	return ui
}
