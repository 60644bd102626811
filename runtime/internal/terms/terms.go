// Package terms tells this module's stores more about a write than runtime.Update
// can. It travels in the context, and so passes through a store that wraps another.
// A store that ignores it is still safe: it only costs more, or refuses more.
package terms

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
)

// Terms are those of one call of Swap or Ping.
type Terms struct {
	// Restricts says that the write takes something away, and adds next to nothing.
	// A store that is full should still accept it.
	Restricts bool
	// Guard, if set, is a third record that must be unchanged. It is set only for a
	// store that has said, through ChecksGuards, that it checks them.
	Guard        *Guard
	ChecksGuards *atomic.Bool
	// Log, if set, is the server's.
	Log *slog.Logger
	// OnlyGuests says that the server has no authenticator.
	OnlyGuests bool
}

// Guard is the record of a caller, as the server last read it.
type Guard struct {
	Caller string
	Record []byte
}

// ErrGuard is the error of a Swap whose guard has changed, or cannot be checked. Nothing was written.
var ErrGuard = errors.New("the guarded record may have changed")

type contextKey struct{}

// With returns a context that carries the terms.
func With(ctx context.Context, t Terms) context.Context {
	return context.WithValue(ctx, contextKey{}, t)
}

// Accept returns an operation's terms, and tells the server whether the store checks guards.
func Accept(ctx context.Context, checksGuards bool) Terms {
	t, _ := ctx.Value(contextKey{}).(Terms)
	if t.ChecksGuards != nil {
		t.ChecksGuards.Store(checksGuards)
	}
	return t
}
