package memory

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/store"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
)

const (
	// ratesPerSession sizes the store's room for rate counters.
	ratesPerSession = 4
	// A store holds bytesPerSession of records for each session that it may have, or minBytes if that is more.
	bytesPerSession = 1 << 10
	minBytes        = 256 << 20
)

// NewStore is runtime.NewMemoryStore.
func NewStore(maxSessions int) *Store {
	return &Store{
		maxSessions: maxSessions,
		sessions:    NewSessions[store.Key](maxSessions, max(minBytes, bytesPerSession*maxSessions)),
		callers:     map[string][]byte{},
		claims:      map[store.Key]claim{},
		watchers:    map[*func([]byte)]struct{}{},
	}
}

// Store is a [store.Store] for one process.
type Store struct {
	maxSessions int

	mu       sync.Mutex
	sessions *Sessions[store.Key]
	callers  map[string][]byte
	claims   map[store.Key]claim
	watchers map[*func([]byte)]struct{}
	// Guests have a table of their own to fill.
	callerRates, guestRates Rates[rateKey]
}

type rateKey struct {
	store.Key
	name string
}

type claim struct {
	owner   string
	expires time.Time
}

// Load implements [store.Store].
func (m *Store) Load(_ context.Context, r store.Read) (loaded store.Loaded, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	loaded.Records = make([]store.Records, len(r.Keys))
	for i, key := range r.Keys {
		loaded.Records[i] = store.Records{Session: m.sessions.Get(key, r.TTL, now), Caller: m.callers[key.Caller]}
	}
	if r.Spend == nil {
		return loaded, nil
	}
	key := rateKey{r.Spend.Key, r.Spend.Name}
	rates := m.ratesOf(r.Spend.Key)
	if !rates.HasRoomFor(key, ratesPerSession*m.maxSessions, now) {
		return store.Loaded{}, store.ErrFull
	}
	loaded.RetryAfter = rates.Spend(key, r.Spend.ID, Limit{Calls: r.Spend.Limit, Window: r.Spend.Window}, now)
	return loaded, nil
}

func (m *Store) ratesOf(key store.Key) *Rates[rateKey] {
	if key.Caller == "" {
		return &m.guestRates
	}
	return &m.callerRates
}

// Refund implements [store.Store].
func (m *Store) Refund(_ context.Context, s store.Spend) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ratesOf(s.Key).Refund(rateKey{s.Key, s.Name}, s.ID)
	return nil
}

// ClearRate implements [store.Store].
func (m *Store) ClearRate(_ context.Context, key store.Key, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ratesOf(key).Clear(rateKey{key, name})
	return nil
}

// Sessions implements [store.Store].
func (m *Store) Sessions(_ context.Context, caller string) ([]store.Key, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sessions.Keys(func(key store.Key) bool { return key.Caller == caller }, time.Now()), nil
}

// Swap implements [store.Store].
func (m *Store) Swap(ctx context.Context, u store.Update) (store.Records, bool, error) {
	offered := terms.Accept(ctx, true)
	m.mu.Lock()
	before := m.sessions.Displaced
	current, swapped, err := m.swap(u, offered)
	displaced := m.sessions.Displaced - before
	m.mu.Unlock()
	if displaced > 0 && offered.Log != nil {
		offered.Log.Warn("the memory store is full: guests' sessions were ended to make room for a caller's", "count", displaced)
	}
	return current, swapped, err
}

func (m *Store) swap(u store.Update, offered terms.Terms) (store.Records, bool, error) {
	if proviso := offered.Proviso; proviso != nil && !bytes.Equal(m.callers[proviso.Caller], proviso.Record) {
		return store.Records{}, false, terms.ErrProviso
	}
	now := time.Now()
	current := store.Records{Session: m.sessions.Get(u.Key, 0, now), Caller: m.callers[u.Key.Caller]}
	if !bytes.Equal(current.Session, u.Old.Session) || !bytes.Equal(current.Caller, u.Old.Caller) {
		return current, false, nil
	}
	entry := Entry{Record: u.New.Session, TTL: u.TTL, Guest: u.Key.Caller == "", Disposable: u.Disposable, Restricts: offered.Restricts}
	if !m.sessions.Put(u.Key, entry, now) {
		return store.Records{}, false, store.ErrFull
	}
	if u.New.Caller == nil {
		delete(m.callers, u.Key.Caller)
	} else {
		m.callers[u.Key.Caller] = u.New.Caller
	}
	if u.Event != nil {
		m.publish(u.Event)
	}
	return store.Records{}, true, nil
}

// Publish implements [store.Store].
func (m *Store) Publish(_ context.Context, event []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publish(event)
	return nil
}

func (m *Store) publish(event []byte) {
	for deliver := range m.watchers {
		(*deliver)(event)
	}
}

// Ping implements [store.Store]. It fails if the store could not take a new session.
func (m *Store) Ping(ctx context.Context) error {
	offered := terms.Accept(ctx, true)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sessions.Full(!offered.OnlyGuests, time.Now()) {
		return store.ErrFull
	}
	return nil
}

// Claim implements [store.Store].
func (m *Store) Claim(_ context.Context, key store.Key, owner string, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	held := m.claims[key]
	if held.owner != owner && now.Before(held.expires) {
		return false, nil
	}
	m.claims[key] = claim{owner, now.Add(ttl)}
	return true, nil
}

// Release implements [store.Store].
func (m *Store) Release(_ context.Context, key store.Key, owner string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.claims[key].owner == owner {
		delete(m.claims, key)
	}
	return nil
}

// Watch implements [store.Store].
func (m *Store) Watch(_ context.Context, deliver func([]byte)) (func(), error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchers[&deliver] = struct{}{}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.watchers, &deliver)
	}, nil
}
