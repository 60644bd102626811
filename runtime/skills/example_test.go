package skills_test

import (
	"fmt"
	"testing/fstest"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
	"github.com/nitrogen/nitrogen/runtime/skills"
)

// The instructions for paying appear with the tools of the group @customer, which login enables.
func ExampleNew() {
	folder := fstest.MapFS{ // usually an embed.FS
		"greeting/SKILL.md": {Data: []byte("---\nname: greeting\ndescription: How to greet.\n---\nSay hello.")},
		"paying/SKILL.md":   {Data: []byte("---\nname: paying\ndescription: How to pay.\n---\nRead the total out first.")},
	}
	forCustomers := skills.Policy{Hidden: true, Groups: []runtime.ToolName{teashop.GroupCustomer}}
	manual, err := skills.New(folder, skills.WithPolicy(forCustomers, "paying"))
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}, manual))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	list := func(when string) {
		for resource, err := range c.MCP.IterResources(t.Context(), mcp.ListResourcesRequest{}) {
			if err != nil {
				panic(err)
			}
			fmt.Println(when, resource.URI)
		}
	}
	list("before:")
	nitrotest.Call[string](c, teashop.ToolLogin, nil)
	list("after:")
	// Output:
	// before: skill://greeting/SKILL.md
	// after: skill://greeting/SKILL.md
	// after: skill://paying/SKILL.md
}
