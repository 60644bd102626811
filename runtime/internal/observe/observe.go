// Package observe gives package telemetry what an audit event does not say about
// its request. It lets the core do so without importing OpenTelemetry.
package observe

import (
	"context"

	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// Request is the request that an audit event is about.
type Request struct {
	Message *wire.Request
	// Known says that the event's tool is one of the server's. Otherwise its name
	// is the client's invention.
	Known bool
	// Code is the JSON-RPC error code of the reply, or 0 if the reply is a result.
	Code int
}

type requestKey struct{}

// With returns the context in which to send one audit event.
func With(ctx context.Context, r Request) context.Context {
	return context.WithValue(ctx, requestKey{}, r)
}

// From returns what [With] put in an audit hook's context.
func From(ctx context.Context) (Request, bool) {
	r, ok := ctx.Value(requestKey{}).(Request)
	return r, ok
}
