// Package example has stand-ins for the runtime's Example functions: a test to give
// to nitrotest, a client's first request, and a controller for a single handler.
package example

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// T stands in for a *testing.T. A failure panics, which fails the example.
type T struct {
	testing.TB
	cleanups []func()
}

// NewT returns a test that lasts until [T.End].
func NewT() *T { return &T{} }

// End runs the cleanups, last first.
func (t *T) End() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

// Cleanup implements testing.TB.
func (t *T) Cleanup(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

// Context implements testing.TB.
func (*T) Context() context.Context { return context.Background() }

// Helper implements testing.TB.
func (*T) Helper() {}

// Fatal implements testing.TB.
func (*T) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// Fatalf implements testing.TB.
func (*T) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// Errorf implements testing.TB.
func (t *T) Errorf(format string, args ...any) { t.Fatalf(format, args...) }

// Initialize returns the first HTTP request of a client, to give to a handler.
func Initialize() *http.Request {
	const body = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"example","version":"1.0.0"}}}`
	request := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	return request
}

// Tool returns the controller that would be generated for a handler with //mcp:tool on it.
func Tool(name runtime.ToolName, handler func(*runtime.ExecutionContext) (string, error)) runtime.Controller {
	return controller{Tools: []wiring.Tool{{Name: name, Handler: wiring.CallNoInput(handler)}}}
}

type controller wiring.Controller

func (c controller) NitrogenController() wiring.Controller { return wiring.Controller(c) }
