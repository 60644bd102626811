package upstream_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
	"github.com/nitrogen/nitrogen/runtime/upstream"
)

// Another server's tools get a prefix, and appear after this server's login.
func ExampleConnect() {
	courier := server.NewMCPServer("courier", "1.0.0")
	courier.AddTool(mcp.NewTool("track"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("Out for delivery."), nil
	})
	remote := httptest.NewServer(server.NewStreamableHTTPServer(courier))
	defer remote.Close()

	parcels, err := upstream.Connect(context.Background(), upstream.Config{
		Prefix: "parcels",
		URL:    remote.URL, // or Command, for a program that serves stdio
		Policy: upstream.Policy{Hidden: true, Groups: []runtime.ToolName{teashop.GroupCustomer}},
	})
	if err != nil {
		panic(err)
	}
	defer parcels.Close()
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}, parcels))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	fmt.Println(c.Tools())
	nitrotest.Call[string](c, teashop.ToolLogin, nil)
	fmt.Println(c.Tools())
	fmt.Println(nitrotest.Call[string](c, "parcels_track", nil))
	// Output:
	// [browse login]
	// [browse checkout parcels_track]
	// Out for delivery.
}

// A tool that was written for mcp-go needs a role.
func ExampleMount() {
	takings := server.ServerTool{
		Tool: mcp.NewTool("takings"),
		Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("120.00 today."), nil
		},
	}
	mounted, err := upstream.Mount(upstream.Policy{Roles: []string{"manager"}}, takings)
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(mounted))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	fmt.Println("clerk:", nitrotest.Connect(t, srv, nitrotest.As(teashop.Caller("clerk"))).Tools())
	fmt.Println("owner:", nitrotest.Connect(t, srv, nitrotest.As(teashop.Caller("owner", "manager"))).Tools())
	// Output:
	// clerk: []
	// owner: [takings]
}

func ExampleSet() {
	offers, err := upstream.NewSet("offers", upstream.Policy{})
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(offers))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	err = offers.Add(server.ServerTool{
		Tool: mcp.NewTool("free_sample"),
		Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("Enjoy."), nil
		},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(c.Tools())
	offers.Remove("free_sample")
	fmt.Println(c.Tools())
	// Output:
	// [free_sample]
	// []
}
