package runtime

// Internal packages cannot import this one, so package store has twins of Store's types.

import (
	"context"
	"fmt"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/memory"
	"github.com/nitrogen/nitrogen/runtime/internal/store"
)

// adopt returns a user's store as internal packages take it.
func adopt(s Store) store.Store {
	if own, isOwn := s.(memoryStore); isOwn {
		return own.Store
	}
	return userStore{s}
}

type userStore struct{ Store }

func (s userStore) Load(ctx context.Context, r store.Read) (store.Loaded, error) {
	read := Read{Keys: convertKeys[Key](r.Keys), TTL: r.TTL}
	if r.Spend != nil {
		read.Spend = new(publicSpend(*r.Spend))
	}
	loaded, err := s.Store.Load(ctx, read)
	return store.Loaded{Records: convertRecords[store.Records](loaded.Records), RetryAfter: loaded.RetryAfter}, err
}

func (s userStore) Swap(ctx context.Context, u store.Update) (store.Records, bool, error) {
	current, swapped, err := s.Store.Swap(ctx, Update{Key(u.Key), Records(u.Old), Records(u.New), u.TTL, u.Disposable, u.Event})
	return store.Records(current), swapped, err
}

func (s userStore) Refund(ctx context.Context, spend store.Spend) error {
	return s.Store.Refund(ctx, publicSpend(spend))
}

func (s userStore) Claim(ctx context.Context, key store.Key, owner string, ttl time.Duration) (bool, error) {
	return s.Store.Claim(ctx, Key(key), owner, ttl)
}

func (s userStore) Release(ctx context.Context, key store.Key, owner string) error {
	return s.Store.Release(ctx, Key(key), owner)
}

func (s userStore) checkOperable() error {
	if _, isOperable := s.Store.(OperableStore); !isOperable {
		return fmt.Errorf("the store, a %T, does not implement runtime.OperableStore", s.Store)
	}
	return nil
}

func (s userStore) Sessions(ctx context.Context, caller string) ([]store.Key, error) {
	if err := s.checkOperable(); err != nil {
		return nil, err
	}
	keys, err := s.Store.(OperableStore).Sessions(ctx, caller)
	return convertKeys[store.Key](keys), err
}

func (s userStore) ClearRate(ctx context.Context, key store.Key, name string) error {
	if err := s.checkOperable(); err != nil {
		return err
	}
	return s.Store.(OperableStore).ClearRate(ctx, Key(key), name)
}

// memoryStore is the other way round: an internal store as users take it.
type memoryStore struct{ *memory.Store }

func (s memoryStore) Load(ctx context.Context, r Read) (Loaded, error) {
	read := store.Read{Keys: convertKeys[store.Key](r.Keys), TTL: r.TTL}
	if r.Spend != nil {
		read.Spend = new(internalSpend(*r.Spend))
	}
	loaded, err := s.Store.Load(ctx, read)
	return Loaded{Records: convertRecords[Records](loaded.Records), RetryAfter: loaded.RetryAfter}, err
}

func (s memoryStore) Swap(ctx context.Context, u Update) (Records, bool, error) {
	current, swapped, err := s.Store.Swap(ctx, store.Update{
		Key: store.Key(u.Key), Old: store.Records(u.Old), New: store.Records(u.New), TTL: u.TTL, Disposable: u.Disposable, Event: u.Event,
	})
	return Records(current), swapped, err
}

func (s memoryStore) Refund(ctx context.Context, spend Spend) error {
	return s.Store.Refund(ctx, internalSpend(spend))
}

func (s memoryStore) Claim(ctx context.Context, key Key, owner string, ttl time.Duration) (bool, error) {
	return s.Store.Claim(ctx, store.Key(key), owner, ttl)
}

func (s memoryStore) Release(ctx context.Context, key Key, owner string) error {
	return s.Store.Release(ctx, store.Key(key), owner)
}

func (s memoryStore) Sessions(ctx context.Context, caller string) ([]Key, error) {
	keys, err := s.Store.Sessions(ctx, caller)
	return convertKeys[Key](keys), err
}

func (s memoryStore) ClearRate(ctx context.Context, key Key, name string) error {
	return s.Store.ClearRate(ctx, store.Key(key), name)
}

func publicSpend(s store.Spend) Spend { return Spend{Key(s.Key), s.Name, s.ID, s.Limit, s.Window} }

func internalSpend(s Spend) store.Spend {
	return store.Spend{Key: store.Key(s.Key), Name: s.Name, ID: s.ID, Limit: s.Limit, Window: s.Window}
}

func convertKeys[To, From Key | store.Key](from []From) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = To(from[i])
	}
	return to
}

func convertRecords[To, From Records | store.Records](from []From) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = To(from[i])
	}
	return to
}
