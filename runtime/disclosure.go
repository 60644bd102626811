package runtime

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Disclosure is how a model learns which tools it may call. The visibility rule
// is enforced alike under each.
type Disclosure int

const (
	// Dynamic lists what is visible now, and notifies the client of changes.
	Dynamic Disclosure = iota
	// Inline always lists the starting tools, list_tools and call_tool. A result
	// carries the definitions of the tools that came, and names those that went.
	Inline
	// Static always lists every tool whose roles and scopes the credentials hold.
	// A result names what came and went, and an early call is told the next step.
	Static
)

var disclosureNames = []string{Dynamic: "dynamic", Inline: "inline", Static: "static"}

// MarshalText returns "dynamic", "inline" or "static".
func (d Disclosure) MarshalText() ([]byte, error) {
	if d < Dynamic || d > Static {
		return nil, fmt.Errorf("there is no disclosure %d", d)
	}
	return []byte(disclosureNames[d]), nil
}

// UnmarshalText lets [flag.TextVar] read a disclosure.
func (d *Disclosure) UnmarshalText(text []byte) error {
	i := slices.Index(disclosureNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown disclosure %q; use dynamic, inline or static", text)
	}
	*d = Disclosure(i)
	return nil
}

// The tools of an Inline server.
const (
	listTools = "list_tools"
	callTool  = "call_tool"
)

func (c *catalog) encodeBuiltins() (err error) {
	if c.disclosure != Inline {
		return nil
	}
	for _, spec := range []wiring.Tool{{
		Name: callTool,
		Description: "Calls a tool that is not in this list. Other tools become available as you work: " +
			"results announce them, and " + listTools + " shows them all.",
		Input: `{"type":"object","properties":{"name":{"type":"string","description":"The tool's name."},` +
			`"arguments":{"type":"object","properties":{},"description":"Its arguments, as its inputSchema describes them."}},` +
			`"required":["name"],"additionalProperties":false}`,
	}, {
		Name: listTools, ReadOnly: wiring.Yes,
		Description: "Returns the definitions of the tools that " + callTool + " can call now.",
	}} {
		t := newTool(spec)
		err = errors.Join(err, t.encode(c.handles))
		c.builtin = append(c.builtin, t)
	}
	return err
}

// unwrap turns a call of call_tool into the call inside it, and takes the
// session handle out of the arguments.
func (c *catalog) unwrap(in *invocation) {
	if c.handles {
		in.takeHandle()
	}
	if c.disclosure != Inline || in.name != callTool {
		return
	}
	name, rest := schema.Cut(in.arguments, "name")
	arguments, rest := schema.Cut(rest, "arguments")
	if json.Unmarshal(name, &in.name) != nil || string(rest) != "{}" || in.name == callTool {
		in.mistake = `call_tool takes the "name" of another tool and an object of its "arguments", and nothing else. No tool was run.`
		return
	}
	if in.arguments, in.wrapped = arguments, true; c.handles {
		in.takeHandle()
	}
}

// listVisible is list_tools.
func (r *request) listVisible() *mcp.CallToolResult {
	return structured(fmt.Appendf(nil, `{"tools":%s}`, slices.Concat(definitions(r.catalog.byKind[kindTool], r.visible)...)))
}

// tooEarly tells the caller of a listed tool what stands in its way.
func (r *request) tooEarly(t *tool, why barrier) string {
	text := fmt.Sprintf("%s is not enabled for the current session state, so it was not run.", t)
	switch next := r.nextSteps(t); {
	case why == barrierRevoked:
		return text + " It has been revoked, and no call brings it back."
	case why == barrierCondition:
		return text + " Its condition does not hold at the moment."
	case t.Gate && r.session.GateOpen:
		return text + " The session has already begun."
	case len(next) > 0:
		return text + " Call " + strings.Join(next, " or ") + " first."
	}
	// Go code may enable it, of which directives say nothing.
	var able []string
	for _, other := range r.catalog.byKind[kindTool] {
		if other.Handler.UsesSession && !other.readOnly() && r.visible(other) && r.catalog.listed(r.facts, other) {
			able = append(able, other.listedName())
		}
	}
	if len(able) == 0 {
		return text
	}
	return text + " Of the tools that you can call now, these may change that: " + strings.Join(able, ", ") + "."
}

// nextSteps searches backwards from t, through what directives declare, for the
// nearest tools that can be called now.
func (r *request) nextSteps(t *tool) (next []string) {
	seen := map[*tool]bool{t: true}
	for goals := []*tool{t}; len(goals) > 0 && len(next) == 0; {
		var further []*tool
		for _, step := range r.catalog.byKind[kindTool] {
			if seen[step] || !r.catalog.listed(r.facts, step) || !slices.ContainsFunc(goals, func(goal *tool) bool { return r.helps(step, goal) }) {
				continue
			}
			if seen[step] = true; r.visible(step) {
				next = append(next, step.listedName())
			} else if !r.revoked(step) {
				further = append(further, step)
			}
		}
		goals = further
	}
	return next
}

// helps reports whether a call of step lifts the first thing that keeps goal out.
func (s *state) helps(step, goal *tool) bool {
	switch {
	case goal.gated && !s.session.GateOpen:
		return step.Gate
	case !s.switchedOn(goal):
		return slices.ContainsFunc(step.Enables, func(name ToolName) bool { return name == goal.Name || slices.Contains(goal.Groups, name) })
	}
	return !s.inStateFor(goal) && slices.ContainsFunc(step.To, func(to State) bool { return slices.Contains(goal.From, to) })
}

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

// checkDisclosure reports options that do not go together.
func (c *config) checkDisclosure() error {
	_, err := c.disclosure.MarshalText()
	if c.handles && c.disclosure == Dynamic {
		err = cmp.Or(err, errors.New("WithSessionHandles needs a fixed list, since tools/list carries no handle; add WithDisclosure(Inline) or WithDisclosure(Static)"))
	}
	return err
}
