package runtime_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
)

// Store's tools have these directives:
//
//	Browse    //mcp:tool readonly
//	Login     //mcp:tool enables=@customer disables=login
//	Checkout  //mcp:tool hidden groups=customer
func Example() {
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	fmt.Println(c.Tools())
	fmt.Println(nitrotest.Call[string](c, teashop.ToolLogin, nil))
	fmt.Println(c.Tools())
	// Output:
	// [browse login]
	// Welcome.
	// [browse checkout]
}

// Each stream is a session of its own, so the second has not logged in.
func ExampleServer_ServeStream() {
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}))
	if err != nil {
		panic(err)
	}
	for _, request := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"login"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"checkout"}}`,
	} {
		if err := srv.ServeStream(context.Background(), strings.NewReader(request), os.Stdout); err != nil {
			panic(err)
		}
	}
	// Output:
	// {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}
	// {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Welcome."}]}}
	// {"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Tool 'checkout' is not enabled for the current session state."}}
}

func ExampleServer_RevokeTools() {
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}))
	if err != nil {
		panic(err)
	}
	if err := srv.RevokeTools(context.Background(), runtime.Everyone, teashop.ToolCheckout); err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	nitrotest.Call[string](c, teashop.ToolLogin, nil)
	_, err = nitrotest.Try[string](c, teashop.ToolCheckout, nil)
	fmt.Println(err)
	// Output:
	// the tool is not visible (revoked)
}

func ExampleValue() {
	basket := runtime.NewValue[[]string]("basket")
	addTea := func(ctx *runtime.ExecutionContext) (string, error) {
		items, _ := basket.Get(ctx)
		items = append(items, "tea")
		basket.Set(ctx, items)
		return strings.Join(items, ", "), nil
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(example.Tool("add_tea", addTea)))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	first, second := nitrotest.Connect(t, srv), nitrotest.Connect(t, srv)
	fmt.Println("first:", nitrotest.Call[string](first, "add_tea", nil))
	fmt.Println("first:", nitrotest.Call[string](first, "add_tea", nil))
	fmt.Println("second:", nitrotest.Call[string](second, "add_tea", nil))
	// Output:
	// first: tea
	// first: tea, tea
	// second: tea
}

// Address is a struct with the directive //mcp:question.
func ExampleAsk() {
	deliver := func(ctx *runtime.ExecutionContext) (string, error) {
		address, err := runtime.Ask[teashop.Address](ctx, "Where should the parcel go?")
		if err != nil {
			return "", err
		}
		return "On its way to " + address.Street + ".", nil
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(example.Tool("deliver", deliver)))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv, nitrotest.Answering(func(message string) (teashop.Address, bool) {
		fmt.Println(message)
		return teashop.Address{Street: "1 Example Street"}, true
	}))
	fmt.Println(nitrotest.Call[string](c, "deliver", nil))
	// Output:
	// Where should the parcel go?
	// On its way to 1 Example Street.
}
