package runtime

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/memory"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
)

const (
	defaultMaxSessions = 200_000
	// ratesPerSession sizes the store's room for rate counters.
	ratesPerSession = 4
	// A store holds bytesPerSession of records for each session that it may have, or minBytes if that is more.
	bytesPerSession = 1 << 10
	minBytes        = 256 << 20
)

// NewMemoryStore returns a [Store] for one process that holds at most maxSessions
// sessions, in at most 256 MiB or 1 KiB for each, whichever is more.
//
// When full it drops the least recently used session that no call has changed; if
// there is none, it refuses new sessions. Guests cannot crowd out verified callers:
// a guest's session never takes the place of a caller's, and is ended, with a warning
// in the log, to make room for one.
//
// A server with no [WithStore] option has one that holds 200,000.
func NewMemoryStore(maxSessions int) Store {
	return &memoryStore{
		maxSessions: maxSessions,
		sessions:    memory.NewSessions[Key](maxSessions, max(minBytes, bytesPerSession*maxSessions)),
		callers:     map[string][]byte{},
		claims:      map[Key]memoryClaim{},
		watchers:    map[*func([]byte)]struct{}{},
	}
}

type memoryStore struct {
	maxSessions int

	mu       sync.Mutex
	sessions *memory.Sessions[Key]
	callers  map[string][]byte
	claims   map[Key]memoryClaim
	watchers map[*func([]byte)]struct{}
	// Guests have a table of their own to fill.
	callerRates, guestRates memory.Rates[rateKey]
}

type rateKey struct {
	Key
	name string
}

type memoryClaim struct {
	owner   string
	expires time.Time
}

func (m *memoryStore) Load(_ context.Context, r Read) (loaded Loaded, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	loaded.Records = make([]Records, len(r.Keys))
	for i, key := range r.Keys {
		loaded.Records[i] = Records{Session: m.sessions.Get(key, r.TTL, now), Caller: m.callers[key.Caller]}
	}
	if r.Spend == nil {
		return loaded, nil
	}
	key := rateKey{r.Spend.Key, r.Spend.Name}
	rates := m.ratesOf(r.Spend.Key)
	if !rates.HasRoomFor(key, ratesPerSession*m.maxSessions, now) {
		return Loaded{}, ErrStoreFull
	}
	loaded.RetryAfter = rates.Spend(key, r.Spend.ID, memory.Limit{Calls: r.Spend.Limit, Window: r.Spend.Window}, now)
	return loaded, nil
}

func (m *memoryStore) ratesOf(key Key) *memory.Rates[rateKey] {
	if key.Caller == "" {
		return &m.guestRates
	}
	return &m.callerRates
}

func (m *memoryStore) Refund(_ context.Context, s Spend) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ratesOf(s.Key).Refund(rateKey{s.Key, s.Name}, s.ID)
	return nil
}

func (m *memoryStore) ClearRate(_ context.Context, key Key, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ratesOf(key).Clear(rateKey{key, name})
	return nil
}

func (m *memoryStore) Sessions(_ context.Context, caller string) ([]Key, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sessions.Keys(func(key Key) bool { return key.Caller == caller }, time.Now()), nil
}

func (m *memoryStore) Swap(ctx context.Context, u Update) (Records, bool, error) {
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

func (m *memoryStore) swap(u Update, offered terms.Terms) (Records, bool, error) {
	if proviso := offered.Proviso; proviso != nil && !bytes.Equal(m.callers[proviso.Caller], proviso.Record) {
		return Records{}, false, terms.ErrProviso
	}
	now := time.Now()
	current := Records{Session: m.sessions.Get(u.Key, 0, now), Caller: m.callers[u.Key.Caller]}
	if !bytes.Equal(current.Session, u.Old.Session) || !bytes.Equal(current.Caller, u.Old.Caller) {
		return current, false, nil
	}
	entry := memory.Entry{Record: u.New.Session, TTL: u.TTL, Guest: u.Key.Caller == "", Disposable: u.Disposable, Restricts: offered.Restricts}
	if !m.sessions.Put(u.Key, entry, now) {
		return Records{}, false, ErrStoreFull
	}
	if u.New.Caller == nil {
		delete(m.callers, u.Key.Caller)
	} else {
		m.callers[u.Key.Caller] = u.New.Caller
	}
	if u.Event != nil {
		m.publish(u.Event)
	}
	return Records{}, true, nil
}

func (m *memoryStore) Publish(_ context.Context, event []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publish(event)
	return nil
}

func (m *memoryStore) publish(event []byte) {
	for deliver := range m.watchers {
		(*deliver)(event)
	}
}

// Ping fails if the store could not take a new session.
func (m *memoryStore) Ping(ctx context.Context) error {
	offered := terms.Accept(ctx, true)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sessions.Full(!offered.OnlyGuests, time.Now()) {
		return ErrStoreFull
	}
	return nil
}

func (m *memoryStore) Claim(_ context.Context, key Key, owner string, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	held := m.claims[key]
	if held.owner != owner && now.Before(held.expires) {
		return false, nil
	}
	m.claims[key] = memoryClaim{owner, now.Add(ttl)}
	return true, nil
}

func (m *memoryStore) Release(_ context.Context, key Key, owner string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.claims[key].owner == owner {
		delete(m.claims, key)
	}
	return nil
}

func (m *memoryStore) Watch(_ context.Context, deliver func([]byte)) (func(), error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchers[&deliver] = struct{}{}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.watchers, &deliver)
	}, nil
}
