// Package lobby is the smallest controller with a login. Tests serve it with
// options that the example bank has no flag for.
package lobby

//go:generate go tool nitrogen generate

import (
	"github.com/nitrogen/nitrogen/runtime"
)

var user = runtime.NewValue[string]("user")

// Lobby logs anybody in.
type Lobby struct{}

// LoginInput says who is logging in.
type LoginInput struct {
	Name string `json:"name"`
}

// Login remembers the user.
//
//mcp:tool enables=greet,logout disables=login
func (Lobby) Login(ctx *runtime.ExecutionContext, in LoginInput) error {
	user.Set(ctx, in.Name)
	return nil
}

// Greet greets the user by name.
//
//mcp:tool hidden readonly
func (Lobby) Greet(ctx *runtime.ExecutionContext) (string, error) {
	name, _ := user.Get(ctx)
	return "Hello, " + name, nil
}

// Logout forgets the user.
//
//mcp:tool hidden
func (Lobby) Logout(ctx *runtime.ExecutionContext) error {
	ctx.ResetSession()
	return nil
}
