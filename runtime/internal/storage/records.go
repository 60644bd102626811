package storage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nitrogen/nitrogen/runtime/kv"
)

// The kinds of record that more than one package knows of.
const (
	// KindClaim records hold a random token.
	KindClaim kv.Kind = "claim"
	// KindCaller records hold the revocations for a caller, or for everyone. They never expire.
	KindCaller kv.Kind = "caller"
	// KindRevoked records hold the revocations for a session that the default store keeps in memory.
	KindRevoked kv.Kind = "revoked"
	// KindBriefCount records are the counts that the default store keeps in memory.
	KindBriefCount kv.Kind = "brief-count"
)

// Records are some keys, and what they held when they were last seen. The slices are never changed.
type Records struct {
	Keys  []kv.Key
	Items []kv.Item
}

// Absent returns records that are taken not to exist yet.
func Absent(keys ...kv.Key) Records { return Records{}.Select(keys...) }

// Item returns that of a key. It is zero for a key that is not among the records.
func (r Records) Item(key kv.Key) kv.Item {
	if i := slices.Index(r.Keys, key); i >= 0 {
		return r.Items[i]
	}
	return kv.Item{}
}

// Select returns some of the records.
func (r Records) Select(keys ...kv.Key) Records {
	items := make([]kv.Item, len(keys))
	for i, key := range keys {
		items[i] = r.Item(key)
	}
	return Records{Keys: keys, Items: items}
}

// With returns the records and one more.
func (r Records) With(key kv.Key, item kv.Item) Records {
	return Records{Keys: append(slices.Clip(r.Keys), key), Items: append(slices.Clip(r.Items), item)}
}

// Without returns the records less one.
func (r Records) Without(key kv.Key) Records {
	return r.Select(slices.DeleteFunc(slices.Clone(r.Keys), func(k kv.Key) bool { return k == key })...)
}

// Unchanged returns the conditions that the records are still as they were seen.
func (r Records) Unchanged() []kv.Condition {
	conditions := make([]kv.Condition, len(r.Keys))
	for i, key := range r.Keys {
		conditions[i] = kv.Condition{Key: key, Version: r.Items[i].Version}
	}
	return conditions
}

func (r Records) has(keys []kv.Key) bool {
	return !slices.ContainsFunc(keys, func(key kv.Key) bool { return !slices.Contains(r.Keys, key) })
}

// Decode reads a record in JSON. One that is absent reads as the zero T. It refuses a
// member that it does not know, since a later release may have put a restriction there.
func Decode[T any](item kv.Item) (value T, _ error) {
	if item.Version == "" {
		return value, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(item.Value))
	decoder.DisallowUnknownFields()
	return value, Unreadable(decoder.Decode(&value))
}

// Put returns the write of a record in JSON. With no lifetime left, it deletes the record.
func Put[T any](key kv.Key, value T, lifetime time.Duration) (kv.Write, error) {
	if lifetime <= 0 {
		return kv.Write{Key: key}, nil
	}
	data, err := json.Marshal(value)
	return kv.Write{Key: key, Value: data, TTL: lifetime}, err
}

// Unreadable wraps the error of decoding a record in [ErrUnreadable]. It returns nil for nil.
func Unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, err)
}

var sortKeys atomic.Uint32

// SortKey returns text of a fixed length that sorts by the time and then, within one process, by when it was asked for.
func SortKey(t time.Time) string { return fmt.Sprintf("%016x%08x", t.UnixNano(), sortKeys.Add(1)) }

// NeedsTouch reports whether a record with some time left is worth a write to give it a new
// lifetime, which may be zero for none. A store that goes by this lets a record expire a little early.
func NeedsTouch(left, lifetime time.Duration) bool {
	slack := min(lifetime/16, time.Minute)
	return lifetime > 0 && (left < lifetime-slack || left > lifetime+slack)
}
