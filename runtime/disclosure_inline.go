package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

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
