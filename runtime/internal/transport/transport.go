// Package transport carries messages over Streamable HTTP and over byte streams:
// framing, streams, deadlines and cancellation. It knows nothing of tools.
package transport

import (
	"context"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

const (
	// transferTimeout bounds the reading of a body and each write of a message.
	transferTimeout = 30 * time.Second
	// DrainTimeout is how long a transport that is stopping waits for running calls.
	DrainTimeout = 30 * time.Second
)

// Client is the server's side of one client.
type Client interface {
	// Answer returns the reply to a message that is within the limits.
	Answer(ctx context.Context, r *wire.Request) wire.Reply
}
