package briefing_test

import (
	"context"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/briefing"
	"github.com/nitrogen/nitrogen/runtime/upstream"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func TestStructuredFirstCallIsHeldBack(t *testing.T) {
	var runs atomic.Int64
	handler := wiring.CallNoInput(func(context.Context) (deployed, error) {
		runs.Add(1)
		return deployed{true}, nil
	})
	other := server.NewMCPServer("other", "1")
	other.AddTool(mcp.NewTool("deploy", mcp.WithOutputSchema[deployed](), mcp.WithDestructiveHintAnnotation(false)),
		func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			runs.Add(1)
			return mcp.NewToolResultStructuredOnly(deployed{true}), nil
		})
	web := httptest.NewServer(server.NewStreamableHTTPServer(other))
	t.Cleanup(web.Close)
	far, err := upstream.Connect(t.Context(), upstream.Config{Prefix: "far", URL: web.URL})
	mt.Must(t, err)
	t.Cleanup(far.Close)
	gate, err := briefing.New(rules)
	mt.Must(t, err)
	near := mt.Controller{Tools: []wiring.Tool{
		{Name: "deploy", Output: `{"type":"object"}`, Handler: handler},
		{Name: "deploy_slowly", Output: `{"type":"object"}`, Task: true, Handler: handler},
		{Name: "deploy_loosely", NoSchema: true, Handler: handler},
	}}

	for _, version := range []string{mt.Legacy, mt.Modern} {
		for _, tool := range []string{"deploy", "deploy_slowly", "deploy_loosely", "far_deploy"} {
			runs.Store(0)
			c := mt.Pipe(t, mt.NewServer(t, runtime.WithControllers(gate, near, far)).ServeStream, version)
			reply := c.WantError(tool, nil, "was not run, since the briefing comes first")
			mt.Equal(t, tool+": rules", given(reply), "SAFETY DEPLOY")
			mt.Equal(t, tool+": structured content", reply.StructuredContent, nil)
			mt.Equal(t, tool+": runs", runs.Load(), 0)
			mt.Equal(t, tool+": rules in the repeat", given(c.Call(tool, nil)), "")
			mt.Equal(t, tool+": runs", runs.Load(), 1)
		}
	}
}
