package interop

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// target is how a client reaches a bank: by Command or by URL.
type target struct {
	Command []string          `json:"command"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// Modern makes the client prefer 2026-07-28.
	Modern bool `json:"modern"`
	// SessionPerCall makes the Python client open and close a protocol session for each call.
	SessionPerCall bool `json:"sessionPerCall"`
}

func (to target) version() string {
	if to.Modern {
		return mt.Modern
	}
	return mt.Legacy
}

// session is a connected client of any make. It agrees to every new payee, and
// results come back as the JSON that it would encode.
type session struct {
	version       string
	list          func() (any, error)
	call          func(tool string, args mt.Args) (any, error)
	notifications func() int
}

func goSDK(t *testing.T, to target) session {
	var heard atomic.Int64
	c := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { heard.Add(1) },
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
		},
	})
	web := mt.Web(t)
	var over sdk.Transport = &sdk.StreamableClientTransport{Endpoint: to.URL, HTTPClient: &http.Client{
		Transport: mt.RoundTripper(func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			for name, value := range to.Headers {
				r.Header.Set(name, value)
			}
			return web.Transport.RoundTrip(r)
		}),
	}}
	if to.Command != nil {
		over = &sdk.CommandTransport{Command: exec.Command(to.Command[0], to.Command[1:]...)}
	}
	s, err := c.Connect(t.Context(), over, &sdk.ClientSessionOptions{ProtocolVersion: to.version()})
	mt.Must(t, err)
	t.Cleanup(func() { _ = s.Close() }) // it reports the subscription that the close itself cancels
	return session{
		s.InitializeResult().ProtocolVersion,
		func() (any, error) { return s.ListTools(t.Context(), nil) },
		func(tool string, args mt.Args) (any, error) {
			return s.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
		},
		func() int { return int(heard.Load()) },
	}
}

func mcpGo(t *testing.T, to target) session {
	consent := mt.Answering(func(string) any { return mt.Args{"confirm": true} })
	var c *mt.Client
	if to.Command != nil {
		c = mt.Connect(t, transport.NewStdio(to.Command[0], nil, to.Command[1:]...), to.version(), consent)
	} else {
		c = mt.Dial(t, mt.Web(t), to.URL, to.version(), to.Headers, consent)
	}
	heard := 0
	return session{
		c.ProtocolVersion(),
		func() (any, error) { return c.ListTools(t.Context(), mcp.ListToolsRequest{}) },
		func(tool string, args mt.Args) (any, error) {
			reply := c.Try(tool, args)
			return reply.CallToolResult, reply.Err
		},
		func() int {
			for _, method := range c.Changes() {
				if method == "notifications/tools/list_changed" {
					heard++
				}
			}
			return heard
		},
	}
}

func typeScript(generation int) func(*testing.T, target) session {
	return func(t *testing.T, to target) session {
		settings, err := json.Marshal(struct {
			target
			Generation int `json:"generation"`
		}{to, generation})
		mt.Must(t, err)
		return drive(t, exec.Command("node", "driver.mjs", string(settings)))
	}
}

// python is the Python SDK's client. Its interpreter is named by path, since
// its environment is kept off PATH.
func python(t *testing.T, to target) session {
	const interpreter = "../../.tools-python/bin/python"
	if _, err := os.Stat(interpreter); err != nil {
		t.Fatalf("the Python SDK is not installed; run `make python-sdk`: %v", err)
	}
	settings, err := json.Marshal(to)
	mt.Must(t, err)
	// -I keeps PYTHONPATH and the user's own packages from replacing the pinned SDK.
	return drive(t, exec.Command(interpreter, "-I", "driver.py", string(settings)))
}

// drive returns the session of a program that holds a client.
func drive(t *testing.T, program *exec.Cmd) session {
	d := startDriver(t, program)
	return session{
		d.version,
		func() (any, error) { return d.order(mt.Args{}) },
		func(tool string, args mt.Args) (any, error) { return d.order(mt.Args{"name": tool, "arguments": args}) },
		func() int { return int(d.heard.Load()) },
	}
}
