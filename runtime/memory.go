package runtime

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/memory"
)

const (
	defaultMaxSessions = 200_000
	// ratesPerSession sizes the store's room for rate counters.
	ratesPerSession = 4
)

// NewMemoryStore returns a [Store] for one process that holds at most
// maxSessions sessions. When full it drops the least recently used session that
// no call has changed; if there is none, it refuses new sessions.
//
// A server with no [WithStore] option has one that holds 200,000.
func NewMemoryStore(maxSessions int) Store {
	return &memoryStore{
		maxSessions: maxSessions,
		sessions:    memory.NewSessions[Key](maxSessions),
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
	rates    memory.Rates[rateKey]
	watchers map[*func([]byte)]struct{}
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
	if !m.rates.HasRoomFor(key, ratesPerSession*m.maxSessions, now) {
		return Loaded{}, ErrStoreFull
	}
	loaded.RetryAfter = m.rates.Spend(key, r.Spend.ID, memory.Limit{Calls: r.Spend.Limit, Window: r.Spend.Window}, now)
	return loaded, nil
}

func (m *memoryStore) Refund(_ context.Context, s Spend) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rates.Refund(rateKey{s.Key, s.Name}, s.ID)
	return nil
}

func (m *memoryStore) Swap(_ context.Context, u Update) (Records, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	current := Records{Session: m.sessions.Get(u.Key, 0, now), Caller: m.callers[u.Key.Caller]}
	if !bytes.Equal(current.Session, u.Old.Session) || !bytes.Equal(current.Caller, u.Old.Caller) {
		return current, false, nil
	}
	if !m.sessions.Put(u.Key, u.New.Session, u.Disposable, u.TTL, now) {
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

func (*memoryStore) Ping(context.Context) error { return nil }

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
