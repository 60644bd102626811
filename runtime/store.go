package runtime

import (
	"context"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/memory"
	"github.com/nitrogen/nitrogen/runtime/internal/store"
)

// Store keeps sessions. Servers that share one serve the same sessions. Package
// storetest holds the tests that an implementation must pass.
//
// Records and events are opaque bytes whose format belongs to the server, and
// neither side changes a slice once it has been handed over. Every method is
// safe for concurrent use and returns when its context ends.
type Store interface {
	// Load is the one read that a request makes.
	Load(ctx context.Context, r Read) (Loaded, error)

	// Swap applies the update if both stored records equal u.Old, as one atomic
	// step. Otherwise it changes nothing and returns the stored records.
	Swap(ctx context.Context, u Update) (current Records, swapped bool, err error)

	// Refund forgets a call that Load counted.
	Refund(ctx context.Context, s Spend) error

	// Claim gives the session's one claim to owner for ttl, unless another
	// owner holds it. An owner renews its claim by claiming again.
	Claim(ctx context.Context, key Key, owner string, ttl time.Duration) (bool, error)

	// Release gives up the claim if owner holds it.
	Release(ctx context.Context, key Key, owner string) error

	// Publish passes an event to every watcher.
	Publish(ctx context.Context, event []byte) error

	// Watch passes deliver every event published after it returns, by any
	// server, until stop is called. A nil event says that some may have been
	// lost. deliver does not block and does not call the store.
	Watch(ctx context.Context, deliver func(event []byte)) (stop func(), err error)

	// Ping reports whether the whole store can be reached, and takes writes.
	Ping(ctx context.Context) error
}

// OperableStore is a [Store] on which operators can list sessions and clear rates. The
// stores of this module are. Nothing else needs it.
type OperableStore interface {
	Store
	// Sessions returns each key with the given Caller that has a session record. It may be slow.
	Sessions(ctx context.Context, caller string) ([]Key, error)
	// ClearRate forgets every [Spend] with the key and the name.
	ClearRate(ctx context.Context, key Key, name string) error
}

// Key addresses a session's record and its caller's. Each part is spelt in
// URL-safe base64, or is empty when there is no such session or caller.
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

// Read is what [Store.Load] does in one round trip.
type Read struct {
	Keys []Key
	// TTL, if not zero, is the new lifetime of each session record found.
	TTL time.Duration
	// Spend, if not nil, is a call to count.
	Spend *Spend
}

// Loaded is the answer to a [Read].
type Loaded struct {
	// Records has an entry for each key, in order.
	Records []Records
	// RetryAfter is zero if the call was counted. Otherwise its limit is
	// reached, and this is the time until another call fits.
	RetryAfter time.Duration
}

// Spend is one call under a limit: of the calls with the same Key and Name, at
// most Limit are counted in any span of Window.
type Spend struct {
	Key Key
	// Name and ID are in URL-safe base64. ID is unique to the call.
	Name, ID string
	Limit    int
	Window   time.Duration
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
	// Event, if not nil, is published when the update is applied.
	Event []byte
}

// ErrStoreFull is the error of a [Store] that has no room for a write, and so made none of it.
var ErrStoreFull = store.ErrFull

const defaultMaxSessions = 200_000

// NewMemoryStore returns a [Store] for one process that holds at most maxSessions
// sessions, in at most 256 MiB or 1 KiB for each, whichever is more.
//
// When full it drops the least recently used session that no call has changed; if
// there is none, it refuses new sessions. Guests cannot crowd out verified callers:
// a guest's session never takes the place of a caller's, and is ended, with a warning
// in the log, to make room for one.
//
// A server with no [WithStore] option has one that holds 200,000.
func NewMemoryStore(maxSessions int) Store { return memoryStore{memory.NewStore(maxSessions)} }
