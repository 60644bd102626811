package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
)

const (
	sessionHeader = "X-Session-Id"
	description   = "Places an order and returns its receipt."
	listed        = 50
)

func toolName(i int) string { return fmt.Sprintf("order_%03d", i) }

// shop returns total copies of the generated tool, of which login shows the first
// visible, and the other generated tools that are named.
func shop(total, visible int, others ...runtime.ToolName) (copies mt.Controller) {
	for _, tool := range (Shop{}).NitrogenController().Tools {
		if tool.Name == ToolLogin || slices.Contains(others, tool.Name) {
			copies.Tools = append(copies.Tools, tool)
		}
		for i := 0; tool.Name == ToolOrder && i < total; i++ {
			tool := tool
			if tool.Name = runtime.ToolName(toolName(i)); i >= visible {
				tool.Groups = nil
			}
			copies.Tools = append(copies.Tools, tool)
		}
	}
	return copies
}

// newNitrogen formats the audit log as it does by default, and then drops it.
func newNitrogen(t testing.TB, tools runtime.Controller, options ...runtime.Option) *runtime.Server {
	return mt.NewServer(t, append(options, runtime.WithControllers(tools), runtime.WithSessionHeader(sessionHeader),
		runtime.WithLogger(slog.New(slog.NewTextHandler(io.Discard, nil))))...)
}

// newGoSDK serves 2026-07-28 only if it is stateless.
func newGoSDK(tools int, version string) http.Handler {
	s := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	for i := range tools {
		sdk.AddTool(s, &sdk.Tool{Name: toolName(i), Description: description},
			func(_ context.Context, _ *sdk.CallToolRequest, in Order) (*sdk.CallToolResult, Receipt, error) {
				return nil, place(in), nil
			})
	}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{JSONResponse: true, Stateless: version == mt.Modern})
}

// newMCPGo validates arguments. Unlike the other two, it does not validate results.
func newMCPGo(tools int) http.Handler {
	s := server.NewMCPServer("test", "1", server.WithInputSchemaValidation())
	for i := range tools {
		s.AddTool(mcp.NewTool(toolName(i), mcp.WithDescription(description), mcp.WithInputSchema[Order](), mcp.WithOutputSchema[Receipt]()),
			mcp.NewStructuredToolHandler(func(_ context.Context, _ mcp.CallToolRequest, in Order) (Receipt, error) { return place(in), nil }))
	}
	return server.NewStreamableHTTPServer(s, server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))
}

// newFloor decodes a request once, checks nothing, and has its list encoded ahead.
func newFloor(list []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments Order }
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		result := list
		if request.Method == "tools/call" {
			receipt, _ := json.Marshal(place(request.Params.Arguments)) // it always encodes
			result = fmt.Appendf(nil, `{"content":[{"type":"text","text":%q}],"structuredContent":%[1]s}`, receipt)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result) // the client checks what came
	})
}
