// Package reasons lets nitrotest learn why a call was refused, which the reply
// must not give away.
package reasons

import "context"

type key struct{}

// Listen returns a context whose refusals go to hear.
func Listen(ctx context.Context, hear func(name, reason string)) context.Context {
	return context.WithValue(ctx, key{}, hear)
}

// Tell passes a refusal to the context's listener, if it has one.
func Tell(ctx context.Context, name, reason string) {
	if hear, ok := ctx.Value(key{}).(func(name, reason string)); ok {
		hear(name, reason)
	}
}
