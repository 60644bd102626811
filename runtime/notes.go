package runtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
)

// notes are what the server adds to a call's result.
type notes struct {
	Briefing string `json:",omitempty"`
	// Tools says, under a fixed list, which came (true) and which went.
	Tools  map[ToolName]bool `json:",omitempty"`
	Handle string            `json:",omitempty"`
}

func (n notes) empty() bool { return n.Briefing == "" && len(n.Tools) == 0 && n.Handle == "" }

// noteChanges records what a fixed list cannot show.
func (c *call) noteChanges(after facts) {
	if catalog := c.request.catalog; catalog.disclosure != Dynamic {
		for _, t := range catalog.byKind[kindTool] {
			if visible := after.visible(t); visible != c.origin.visible(t) {
				put(&c.notes.Tools, t.Name, visible)
			} else if was, noted := c.notes.Tools[t.Name]; noted && was != visible {
				delete(c.notes.Tools, t.Name)
			}
		}
	}
}

// annotate adds the notes to a result that is the server's own to change.
func (c *catalog) annotate(result *mcp.CallToolResult, n notes) {
	var before, after []mcp.Content
	if n.Briefing != "" {
		before = append(before, mcp.NewTextContent(n.Briefing))
	}
	if n.Handle != "" {
		after = append(after, mcp.NewTextContent(fmt.Sprintf(handleNote, n.Handle)))
		result.EnsureResultMeta().SetMetaField(metaHandle, n.Handle)
	}
	if len(n.Tools) > 0 {
		came, went := []string{}, []string{}
		added := definitions(c.byKind[kindTool], func(t *tool) bool {
			visible, changed := n.Tools[t.Name]
			if visible {
				came = append(came, t.listedName())
			} else if changed {
				went = append(went, t.listedName())
			}
			return visible
		})
		text := ""
		if len(went) > 0 {
			text = "No longer available: " + strings.Join(went, ", ") + ".\n"
		}
		if len(came) > 0 {
			text += "Now available: " + strings.Join(came, ", ") + "."
		}
		if len(came) > 0 && c.disclosure == Inline {
			text += " Call them with " + callTool + ".\n" + string(slices.Concat(added...))
		}
		after = append(after, mcp.NewTextContent(strings.TrimSpace(text)))
		result.EnsureResultMeta().SetMetaField("nitrogen/tools", map[string][]string{"added": came, "removed": went})
	}
	result.Content = slices.Concat(before, result.Content, after)
}
