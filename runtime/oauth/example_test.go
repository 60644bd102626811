package oauth_test

import (
	"context"

	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/oauth"
)

// New fetches the issuer's metadata, so this example needs a real issuer to run.
func ExampleNew() {
	ctx := context.Background()
	tokens, err := oauth.New(ctx, oauth.Config{
		Issuer:   "https://login.example.com",
		Resource: "https://shop.example.com/mcp",
		Scopes:   []string{"shop"},
	})
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0",
		runtime.WithControllers(teashop.Store{}),
		runtime.WithAuthenticator(tokens),
		runtime.WithAllowedHosts("shop.example.com"),
	)
	if err != nil {
		panic(err)
	}
	if err := srv.ListenAndServe(ctx, "127.0.0.1:8080"); err != nil {
		panic(err)
	}
}
