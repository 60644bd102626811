// Package session names, reads and changes sessions. A request finds its session's [Name], and reads it
// through the [Manager] into a [View]. A call's changes go through a [Writer].
package session

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// ErrNoSuchSession is runtime.ErrNoSuchSession.
var ErrNoSuchSession = errors.New("there is no such session")

// Manager is a server's way to the sessions in its store.
type Manager struct {
	Store *storage.Client
	Log   *slog.Logger
	// TTL is the lifetime of a session that is not used.
	TTL     time.Duration
	Catalog *atomic.Pointer[policy.Catalog]
	// LabelMemory is how long labels are remembered apart from their session.
	LabelMemory time.Duration
	// NamesLast says that a header or a caller may name a session, and so name it again after a restart.
	NamesLast bool
	// Stopped ends when the server has shut down.
	Stopped context.Context

	cache    stateCache
	memories memoryCache
	queue    removalQueue
}

// Failure logs an error from the store and says what the client may know of it.
// It is never a 404, on which a client would drop its session.
func (m *Manager) Failure(err error) *wire.Failure {
	m.Log.Error("request refused: session store", "error", err)
	switch {
	case errors.Is(err, storage.ErrUnreadable):
		return wire.Internal("This server cannot read the stored session, so the request was not served.")
	case errors.Is(err, kv.ErrFull), errors.Is(err, kv.ErrFullForGuests):
		return wire.Unavailable("The server has no room for a new session. Try again later.")
	}
	return wire.Unavailable("The session store is unavailable, so the request was not served. Try again.")
}

// Query is what a request reads in its one round trip.
type Query struct {
	Session Key
	// Protocol and Handshake are the keys of an Mcp-Session-Id, or zero.
	Protocol, Handshake Key
	// Touch extends the life of those three.
	Touch bool
	// Also are other records that the request is likely to need.
	Also []kv.Key
}

// Snapshot is the answer to a query.
type Snapshot struct {
	// Protocol is nil if the query had none.
	Everyone, Session, Protocol *policy.State
	Handshake                   []byte
	// HasQueuedRemovals says that Session holds removals which the store does not.
	HasQueuedRemovals bool
	// Records is all that was read.
	Records storage.Records
}

// Read returns ErrNoSuchSession if the query has a protocol session that does not exist.
func (m *Manager) Read(ctx context.Context, q Query) (Snapshot, error) {
	switch queued := m.queue.len(); {
	case queued == 0:
		return m.readStored(ctx, q)
	case queued >= maxQueuedRemovals:
		return Snapshot{}, errQueued
	}
	// The queue is looked at first. A removal that is stored and forgotten meanwhile is then in the read.
	forEveryone := m.stillQueued(ctx, notify.Everyone)
	own := m.stillQueued(ctx, slices.Compact([]Key{{Caller: q.Session.Caller}, q.Session})...)
	found, err := m.readStored(ctx, q)
	if err == nil {
		found.Everyone, found.Session = m.overlay(found.Everyone, forEveryone), m.overlay(found.Session, own)
		found.HasQueuedRemovals = len(own) > 0
	}
	return found, err
}

// LikelyClient returns the name that the client with an Mcp-Session-Id probably gave. It reads nothing, and may be wrong.
func (m *Manager) LikelyClient(protocol Key) string {
	if cached := m.cache.slot(protocol).Load(); cached != nil {
		return cached.Session.Client.Name
	}
	return ""
}

// keys returns those that a query reads, and the lifetimes of the first few.
func (q Query) keys(ttl time.Duration) (keys []kv.Key, lifetimes []time.Duration) {
	keys = make([]kv.Key, 0, 3+len(q.Also))
	for _, key := range [...]Key{q.Session, q.Protocol, q.Handshake} {
		if key.Session != "" && !slices.Contains(keys, sessionKey(key)) {
			keys = append(keys, sessionKey(key))
		}
	}
	if q.Touch {
		lifetimes = slices.Repeat([]time.Duration{ttl}, len(keys))
	}
	keys = append(keys, callerKey(notify.Everyone))
	if q.Session.Caller != "" {
		keys = append(keys, callerKey(q.Session))
	}
	return append(keys, q.Also...), lifetimes
}

func (m *Manager) readStored(ctx context.Context, q Query) (found Snapshot, err error) {
	keys, lifetimes := q.keys(m.TTL)
	found.Records, err = m.Store.Touch(ctx, keys, lifetimes)
	if err != nil {
		return found, err
	}
	if q.Protocol.Session != "" {
		found.Protocol, err = m.stateIn(found.Records, q.Protocol)
		if err != nil {
			return found, err
		}
		if !found.Protocol.Exists() || found.Protocol.Session.HandleOnly {
			return found, ErrNoSuchSession
		}
	}
	found.Handshake = found.Records.Item(sessionKey(q.Handshake)).Value
	found.Everyone, err = m.stateIn(found.Records, notify.Everyone)
	if err != nil {
		return found, err
	}
	found.Session, err = m.stateIn(found.Records, q.Session)
	if err == nil && m.keepsRevocations(q.Session) {
		found.Session, err = m.withKeptRevocations(ctx, q, found.Session)
	}
	return found, err
}

// stateIn returns the state of a key, without what has expired in it.
func (m *Manager) stateIn(found storage.Records, key Key) (*policy.State, error) {
	state, err := m.cache.decode(key, encodedIn(found, key))
	if err != nil {
		return nil, err
	}
	return AsOfNow(m.Catalog.Load(), state), nil
}

// Claim takes a session's one claim, and keeps it until it is released.
func (m *Manager) Claim(ctx context.Context, key Key) (context.Context, *storage.Claim, error) {
	const wait = 10 * time.Second
	return m.Store.Claim(ctx, recordKey(storage.KindClaim, key), wait)
}

// Publish sends events, if there are any, to every replica.
func (m *Manager) Publish(ctx context.Context, events ...notify.Event) error {
	return m.Store.Write(ctx, kv.Txn{Events: notify.Encode(events...)})
}

// Ping reports why the store cannot serve.
func (m *Manager) Ping(ctx context.Context) error {
	if m.queue.len() > 0 {
		return errQueued
	}
	return m.Store.Ping(ctx)
}
