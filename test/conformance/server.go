// Package conformance is the server that the official conformance suite expects.
// Each scenario's description there names the fixture that it needs.
package conformance

//go:generate go tool nitrogen generate

import (
	"github.com/nitrogen/nitrogen/runtime"
)

// NewServer returns one server for both protocol eras. The suite names no session
// at 2026-07-28, hence WithoutSessions.
func NewServer(options ...runtime.Option) (*runtime.Server, error) {
	switches := new(Switches)
	srv, err := runtime.NewServer("conformance", "1.0.0", append(options,
		runtime.WithControllers(Tools{}, Questions{}, Library{}, Tasks{}, switches),
		runtime.WithMiddleware(requireTasks), runtime.WithoutSessions())...)
	switches.server = srv
	return srv, err
}
