package runtime

import (
	"context"
	"errors"
	"time"
)

// Store keeps sessions. Servers that share one serve the same sessions.
//
// Records and events are opaque bytes whose format belongs to the server, and
// neither side changes a slice once it has been handed over. Every method is
// safe for concurrent use and returns when its context ends.
type Store interface {
	// Load returns the records of each key, in order. If ttl is not zero, each
	// session record that it finds now expires ttl from now.
	Load(ctx context.Context, ttl time.Duration, keys ...Key) ([]Records, error)

	// Swap applies the update if both stored records equal u.Old, as one atomic
	// step. Otherwise it changes nothing and returns the stored records.
	Swap(ctx context.Context, u Update) (current Records, swapped bool, err error)

	// Claim gives the session's one claim to owner for ttl, unless another
	// owner holds it. An owner renews its claim by claiming again.
	Claim(ctx context.Context, key Key, owner string, ttl time.Duration) (bool, error)

	// Release gives up the claim if owner holds it.
	Release(ctx context.Context, key Key, owner string) error

	// Watch passes deliver the event of every update made after it returns, by
	// any server, until stop is called. A nil event says that some may have
	// been lost. deliver does not block and does not call the store.
	Watch(ctx context.Context, deliver func(event []byte)) (stop func(), err error)
}

// Key addresses a session's record and its caller's. Each part is a hash in
// URL-safe base64, or empty when there is no such session or caller.
type Key struct {
	Caller  string
	Session string
}

// Records are the two records of a [Key]. One that does not exist is nil.
type Records struct {
	// Session expires. It belongs to the whole key.
	Session []byte
	// Caller never expires. All keys with the same Caller share it.
	Caller []byte
}

// Update is a conditional write of the records of a key.
type Update struct {
	Key Key
	// Old is what the store must hold, and New replaces it. Nil deletes.
	Old, New Records
	// TTL is the lifetime of New.Session.
	TTL time.Duration
	// Disposable marks a session that holds nothing yet. A full store may drop
	// it; it must keep any other until it expires.
	Disposable bool
	// Event, if not nil, goes to every watcher when the update is applied.
	Event []byte
}

// ErrStoreFull is the error of a [Store] that has no room for a new session.
var ErrStoreFull = errors.New("the session store is full")
