package admin_test

import (
	"fmt"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/admin"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
)

func ExampleNew() {
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}, admin.New("operator")))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	customer := nitrotest.Connect(t, srv, nitrotest.As(teashop.Caller("customer")))
	fmt.Println(customer.Tools())

	operator := nitrotest.Connect(t, srv, nitrotest.As(teashop.Caller("on-call", "operator")))
	nitrotest.Call[string](operator, admin.ToolAdminRevoke, map[string]any{"tools": []string{"login"}, "everyone": true})
	fmt.Println(customer.Tools())
	// Output:
	// [browse login]
	// [browse]
}
