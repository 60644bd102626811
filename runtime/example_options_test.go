package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
)

func ExampleWithDefaultVisibleTools() {
	srv, err := runtime.NewServer("shop", "1.0.0",
		runtime.WithControllers(teashop.Store{}),
		runtime.WithDefaultVisibleTools(teashop.ToolLogin),
	)
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	fmt.Println(nitrotest.Connect(t, srv).Tools())
	// Output:
	// [login]
}

// A read-only mode.
func ExampleWithToolFilter() {
	srv, err := runtime.NewServer("shop", "1.0.0",
		runtime.WithControllers(teashop.Store{}, teashop.Support{}),
		runtime.WithToolFilter(func(_ context.Context, tool runtime.ToolInfo) bool { return tool.ReadOnly }),
	)
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	fmt.Println(nitrotest.Connect(t, srv).Tools())
	// Output:
	// [browse read_review]
}

// A translation.
func ExampleWithToolEdit() {
	french := map[runtime.ToolName]string{teashop.ToolBrowse: "Liste les articles en vente."}
	srv, err := runtime.NewServer("shop", "1.0.0",
		runtime.WithControllers(teashop.Store{}),
		runtime.WithToolEdit(func(tool runtime.ToolInfo, edit *runtime.ToolEdit) {
			if text, translated := french[tool.Name]; translated {
				edit.Description = text
			}
		}),
	)
	if err != nil {
		panic(err)
	}
	for _, tool := range srv.Tools() {
		fmt.Printf("%s: %s\n", tool.Name, tool.Description)
	}
	// Output:
	// browse: Liste les articles en vente.
	// checkout: Pays for the basket.
	// login: Signs the customer in.
}

func ExampleWithMiddleware() {
	closeTheTill := func(ctx context.Context, call runtime.Call, next func(context.Context) error) error {
		if call.Tool == teashop.ToolCheckout {
			return runtime.Errorf("the till is closed")
		}
		return next(ctx)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}), runtime.WithMiddleware(closeTheTill))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	fmt.Println(nitrotest.Call[string](c, teashop.ToolLogin, nil))
	_, err = nitrotest.Try[string](c, teashop.ToolCheckout, nil)
	fmt.Println(err)
	// Output:
	// Welcome.
	// the till is closed
}

func ExampleWithAudit() {
	srv, err := runtime.NewServer("shop", "1.0.0",
		runtime.WithControllers(teashop.Store{}),
		runtime.WithAudit(func(_ context.Context, e runtime.AuditEvent) {
			fmt.Printf("%s %s: %s %v\n", e.Kind, e.Tool, e.Reason, e.Names)
		}),
	)
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	c.WantRefused(teashop.ToolCheckout)
	nitrotest.Call[string](c, teashop.ToolLogin, nil)
	// Output:
	// refusal checkout: switched off []
	// grant login: enable [checkout]
	// removal login: disable [login]
	// call login: ok []
}

// For a host that lists only once, Static lists every tool, and tells a call that comes too early what to do first.
func ExampleWithDisclosure() {
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}), runtime.WithDisclosure(runtime.Static))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	fmt.Println(c.Tools())
	_, err = nitrotest.Try[string](c, teashop.ToolCheckout, nil)
	fmt.Println(err)
	// Output:
	// [browse checkout login]
	// the tool is not visible: Tool 'checkout' is not enabled for the current session state, so it was not run. Call login first.
}

// Servers that share a store serve the same sessions. Across processes, use package redisstore.
func ExampleWithStore() {
	store := runtime.NewMemoryStore(1000)
	newReplica := func() *runtime.Server {
		srv, err := runtime.NewServer("shop", "1.0.0",
			runtime.WithControllers(teashop.Store{}),
			runtime.WithStore(store),
			runtime.WithSessionPerCaller(),
		)
		if err != nil {
			panic(err)
		}
		return srv
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	customer := nitrotest.As(teashop.Caller("customer"))
	fmt.Println(nitrotest.Call[string](nitrotest.Connect(t, newReplica(), customer), teashop.ToolLogin, nil))
	fmt.Println(nitrotest.Call[string](nitrotest.Connect(t, newReplica(), customer), teashop.ToolCheckout, nil))
	// Output:
	// Welcome.
	// Paid.
}

// opaqueTokens is an Authenticator that looks each bearer token up.
type opaqueTokens map[string]*runtime.Caller

func (tokens opaqueTokens) Authenticate(r *http.Request) (*runtime.Caller, error) {
	token, sent := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !sent {
		return nil, nil
	}
	caller, known := tokens[token]
	if !known {
		return nil, errors.New("unknown token")
	}
	return caller, nil
}

// Packages oauth and apikey have authenticators. This one is the program's own.
func ExampleWithAuthenticator() {
	var tokens runtime.Authenticator = opaqueTokens{"good": teashop.Caller("customer")}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}), runtime.WithAuthenticator(tokens))
	if err != nil {
		panic(err)
	}
	for _, token := range []string{"good", "bad"} {
		request, reply := example.Initialize(), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		srv.Handler().ServeHTTP(reply, request)
		fmt.Println(token, reply.Code)
	}
	// Output:
	// good 200
	// bad 401
}
