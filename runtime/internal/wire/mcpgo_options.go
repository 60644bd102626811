package wire

// An option of mcp-go's is a function that sets private fields, and its server has
// no getters for them. So an option is judged by its footprint: the fields that it
// changes, compared with those that the options known to be safe change. Fields
// are matched by position, so nothing here depends on their names.

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/mark3labs/mcp-go/tracing"
)

// describing options have no bearing on a list or a call.
var describing = []server.ServerOption{
	server.WithTitle("x"), // and the description, the icons and the website
	server.WithInstructions("x"),
	server.WithLogging(), // and every other capability
	func(s *server.MCPServer) {
		s.AddNotificationHandler("x", func(context.Context, mcp.JSONRPCNotification) {})
	},
}

// observing options run the user's code inside mcp-go, around each request.
var observing = []server.ServerOption{
	server.WithHooks(new(server.Hooks)),
	server.WithTracer(otherTracer{}),
	server.WithLogger(slog.New(slog.DiscardHandler)),
	server.WithPropagator(otherPropagator{}),
	server.WithMetaPropagator(tracing.NoopMetaPropagator()),
}

// These are never called. They differ in type from mcp-go's defaults, and from any
// value of the user's.
type (
	baseTracer      struct{ tracing.Tracer }
	otherTracer     struct{ tracing.Tracer }
	otherPropagator struct{ tracing.Propagator }
)

// vetOptions reports whether any option observes requests. Its error names each one
// that would be ignored, or could answer for a tool before the rule is applied.
func vetOptions(options []server.ServerOption) (observed bool, err error) {
	for i, option := range options {
		changed := footprint(option)
		unexplained := slices.Clone(changed)
		// explains strikes out a known option's fields, if this one changes them all.
		explains := func(known server.ServerOption) bool {
			fields := footprint(known)
			if slices.ContainsFunc(fields, func(field int) bool { return !slices.Contains(changed, field) }) {
				return false
			}
			unexplained = slices.DeleteFunc(unexplained, func(field int) bool { return slices.Contains(fields, field) })
			return len(fields) > 0
		}
		for _, known := range describing {
			explains(known)
		}
		for _, known := range observing {
			observed = explains(known) || observed
		}
		for _, field := range unexplained {
			err = errors.Join(err, fmt.Errorf("WithMCPOptions: option %d sets %s, which would not work under the visibility rule; "+
				"use directives and WithMiddleware instead", i+1, reflect.TypeFor[server.MCPServer]().Field(field).Name))
		}
	}
	return observed, err
}

// footprint returns the positions of the fields that an option changes.
func footprint(option server.ServerOption) (fields []int) {
	// With a tracer of our own to start from, even a tracer that does nothing is a change.
	base := server.WithTracer(baseTracer{})
	before := reflect.ValueOf(server.NewMCPServer("", "", base)).Elem()
	after := reflect.ValueOf(server.NewMCPServer("", "", base, option)).Elem()
	for i := range before.NumField() {
		if differ(before.Field(i), after.Field(i)) {
			fields = append(fields, i)
		}
	}
	return fields
}

func differ(a, b reflect.Value) bool {
	switch {
	case a.Kind() == reflect.Map || a.Kind() == reflect.Slice:
		return a.Len() != b.Len()
	case a.Kind() == reflect.Interface && !a.IsNil() && !b.IsNil():
		return a.Elem().Type() != b.Elem().Type()
	}
	return a.IsZero() != b.IsZero()
}
