package apikey_test

import (
	"fmt"
	"net/http/httptest"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/apikey"
)

func ExampleNew() {
	const key = "read-me-from-the-environment"
	keys, err := apikey.New(map[string]runtime.Caller{
		key: {Identity: runtime.Identity{Subject: "billing"}, Roles: []string{"service"}},
	})
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}), runtime.WithAuthenticator(keys))
	if err != nil {
		panic(err)
	}
	for _, sent := range []string{key, "a-guess"} {
		request, reply := example.Initialize(), httptest.NewRecorder()
		request.Header.Set("X-API-Key", sent)
		srv.Handler().ServeHTTP(reply, request)
		fmt.Println(reply.Code)
	}
	// Output:
	// 200
	// 401
}
