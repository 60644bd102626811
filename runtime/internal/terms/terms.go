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
	// Proviso, if set, is a third record that must be unchanged. It is set only for a
	// store that has said, through ChecksProvisos, that it checks them.
	Proviso        *Proviso
	ChecksProvisos *atomic.Bool
	// Log, if set, is the server's.
	Log *slog.Logger
	// OnlyGuests says that the server has no authenticator.
	OnlyGuests bool
}

// Proviso is the record of a caller, as the server last read it.
type Proviso struct {
	Caller string
	Record []byte
}

// ErrProviso is the error of a Swap whose proviso has changed, or cannot be checked. Nothing was written.
var ErrProviso = errors.New("the record of the proviso may have changed")

type contextKey struct{}

// With returns a context that carries the terms.
func With(ctx context.Context, t Terms) context.Context {
	return context.WithValue(ctx, contextKey{}, t)
}

// Accept returns an operation's terms, and tells the server whether the store checks provisos.
func Accept(ctx context.Context, checksProvisos bool) Terms {
	t, _ := ctx.Value(contextKey{}).(Terms)
	if t.ChecksProvisos != nil {
		t.ChecksProvisos.Store(checksProvisos)
	}
	return t
}
