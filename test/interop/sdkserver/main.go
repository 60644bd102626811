// Command sdkserver is a server on the official SDK that speaks one protocol
// version, for gateways to stand in front of. It runs until its input ends.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	version = flag.String("version", "", "the protocol version")
	web     = flag.Bool("http", false, "serve HTTP on loopback, and print the URL")
)

type terms struct {
	A    int `json:"a" jsonschema:"the first term"`
	B    int `json:"b"`
	Note any `json:"note,omitempty"`
}

type total struct {
	Sum int `json:"sum"`
}

type located struct {
	Region string `json:"region"`
}

func newServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ServerOptions{
		Instructions: "Add with add.", PageSize: 2, SupportedProtocolVersions: []string{*version},
	})
	mcp.AddTool(s, &mcp.Tool{Name: "add", Title: "Add", Description: "Adds two numbers.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in terms) (*mcp.CallToolResult, total, error) {
			return nil, total{in.A + in.B}, nil
		})
	mcp.AddTool(s, &mcp.Tool{Name: "fail"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, nil, errors.New("it did not work")
	})
	mcp.AddTool(s, &mcp.Tool{Name: "picture", Meta: mcp.Meta{"example.com/kind": "demo"}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			image := &mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")}
			return &mcp.CallToolResult{Content: []mcp.Content{image}, Meta: mcp.Meta{"example.com/cost": 3}}, nil, nil
		})
	region := map[string]any{"type": "string", "x-mcp-header": "Region"}
	mcp.AddTool(s, &mcp.Tool{Name: "locate", InputSchema: map[string]any{"type": "object", "properties": map[string]any{"region": region}}},
		func(_ context.Context, _ *mcp.CallToolRequest, in located) (*mcp.CallToolResult, located, error) {
			return nil, in, nil
		})
	mcp.AddTool(s, &mcp.Tool{Name: "primes"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, []int, error) {
		return nil, []int{2, 3, 5}, nil
	})
	return s
}

func main() {
	flag.Parse()
	s := newServer()
	if !*web {
		if err := s.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
			log.Fatal(err)
		}
		return
	}
	options := &mcp.StreamableHTTPOptions{Stateless: *version >= "2026-07-28"}
	fmt.Println(httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, options)).URL)
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		log.Fatal(err)
	}
}
