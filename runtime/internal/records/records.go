// Package records keeps values other than sessions in a store, each as JSON in the
// place of a session's record. So a feature built on it works with every store.
package records

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/claim"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// ContentionTimeout bounds an update that keeps losing to others.
const ContentionTimeout = 10 * time.Second

// ErrContended is the error of an update that ran into [ContentionTimeout]. It wrote nothing.
var ErrContended = errors.New("too many concurrent changes to one record")

// Key addresses a record. Its Caller, if it has one, must not be a real caller's.
type Key = notify.Key

// Store is the part of runtime.Store that records need. Both methods bound their own time.
type Store interface {
	// Get returns a record for each key, or nil if there is none.
	Get(ctx context.Context, keys ...Key) ([][]byte, error)
	// Replace stores next, or deletes the record for nil, if it is still old. Otherwise it returns
	// what is stored. The events are published with the write.
	Replace(ctx context.Context, key Key, old, next []byte, ttl time.Duration, events []notify.Event) (current []byte, replaced bool, err error)
}

// Table holds records of one type. An absent record reads as the zero T.
type Table[T any] struct {
	Store Store
	// Announce publishes an event with the key of each record that changes.
	Announce bool
	turns    claim.Turns[Key]
}

// Get returns a record.
func (t *Table[T]) Get(ctx context.Context, key Key) (value T, _ error) {
	values, err := t.GetAll(ctx, key)
	if err != nil {
		return value, err
	}
	return values[0], nil
}

// GetAll returns several records in one round trip.
func (t *Table[T]) GetAll(ctx context.Context, keys ...Key) ([]T, error) {
	stored, err := t.Store.Get(ctx, keys...)
	values := make([]T, len(stored))
	for i := 0; err == nil && i < len(stored); i++ {
		values[i], err = decode[T](stored[i])
	}
	return values, err
}

// Edit changes a value, and returns how long the record is to last from now. Zero deletes it.
// An error leaves the record as it was. An edit may be called several times.
type Edit[T any] func(*T) (time.Duration, error)

// Update applies an edit atomically, and returns the result. It is not cancelled with ctx.
func (t *Table[T]) Update(ctx context.Context, key Key, edit Edit[T]) (value T, _ error) {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), ContentionTimeout, ErrContended)
	defer cancel()
	endTurn, err := t.turns.Await(ctx, key)
	if err != nil {
		return value, err
	}
	defer endTurn()
	found, err := t.Store.Get(ctx, key)
	if err != nil {
		return value, err
	}
	stored := found[0]
	for done := false; err == nil && !done; {
		if ctx.Err() != nil {
			return value, ErrContended
		}
		value, stored, done, err = t.attempt(ctx, key, stored, edit)
	}
	return value, err
}

func (t *Table[T]) attempt(ctx context.Context, key Key, stored []byte, edit Edit[T]) (value T, current []byte, done bool, _ error) {
	value, err := decode[T](stored)
	if err != nil {
		return value, nil, false, err
	}
	ttl, err := edit(&value)
	var next []byte
	if err == nil && ttl > 0 {
		next, err = json.Marshal(value)
	}
	if err != nil {
		return value, nil, false, err
	}
	var events []notify.Event
	if t.Announce {
		events = []notify.Event{{Key: key}}
	}
	current, done, err = t.Store.Replace(ctx, key, stored, next, ttl, events)
	return value, current, done, err
}

// decode refuses a member that it does not know, since a later release may have put a restriction there.
func decode[T any](stored []byte) (value T, _ error) {
	if stored == nil {
		return value, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, fmt.Errorf("%w: %w", policy.ErrUnreadable, err)
	}
	return value, nil
}
