package nitrotest_test

import (
	"errors"
	"fmt"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
)

func ExampleConnect() {
	t := example.NewT() // stands in for a test's t
	defer t.End()
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}))
	if err != nil {
		t.Fatal(err)
	}
	c := nitrotest.Connect(t, srv)
	c.WantRefused(teashop.ToolCheckout)

	fmt.Println(nitrotest.Call[string](c, teashop.ToolLogin, nil))
	c.WantNotifications(1)
	c.WantTools(teashop.ToolBrowse, teashop.ToolCheckout)

	_, err = nitrotest.Try[string](c, teashop.ToolLogin, nil)
	fmt.Println(err)
	// Output:
	// Welcome.
	// the tool is not visible (switched off)
}

func ExampleRun() {
	t := example.NewT() // stands in for a test's t
	defer t.End()
	effects, err := nitrotest.Run(t, func(ctx *runtime.ExecutionContext) error {
		ctx.EnableTools(teashop.ToolCheckout)
		ctx.DisableTools(teashop.ToolLogin)
		return errors.New("wrong password")
	})
	// A call that fails keeps its removals and loses its grants.
	fmt.Println("error:", err)
	fmt.Println("enabled:", effects.Enabled)
	fmt.Println("disabled:", effects.Disabled)
	// Output:
	// error: wrong password
	// enabled: []
	// disabled: [login]
}
