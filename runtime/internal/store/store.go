// Package store is runtime.Store for the packages that runtime imports. Each name here
// means what it does there, where it is documented.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// ErrFull is runtime.ErrStoreFull.
var ErrFull = errors.New("the session store is full")

type (
	// Key is runtime.Key.
	Key = notify.Key
	// Records is runtime.Records.
	Records = policy.Encoded
)

// Store is runtime.Store.
type Store interface {
	Load(ctx context.Context, r Read) (Loaded, error)
	Swap(ctx context.Context, u Update) (current Records, swapped bool, err error)
	Refund(ctx context.Context, s Spend) error
	Claim(ctx context.Context, key Key, owner string, ttl time.Duration) (bool, error)
	Release(ctx context.Context, key Key, owner string) error
	Publish(ctx context.Context, event []byte) error
	Watch(ctx context.Context, deliver func(event []byte)) (stop func(), err error)
	Ping(ctx context.Context) error
	// These two fail on a store that is not a runtime.OperableStore.
	Sessions(ctx context.Context, caller string) ([]Key, error)
	ClearRate(ctx context.Context, key Key, name string) error
}

// Read is runtime.Read.
type Read struct {
	Keys  []Key
	TTL   time.Duration
	Spend *Spend
}

// Loaded is runtime.Loaded.
type Loaded struct {
	Records    []Records
	RetryAfter time.Duration
}

// Spend is runtime.Spend.
type Spend struct {
	Key      Key
	Name, ID string
	Limit    int
	Window   time.Duration
}

// Update is runtime.Update.
type Update struct {
	Key        Key
	Old, New   Records
	TTL        time.Duration
	Disposable bool
	Event      []byte
}
