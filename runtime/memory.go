package runtime

import (
	"bytes"
	"container/list"
	"context"
	"sync"
	"time"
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
		sessions:    map[Key]*memorySession{},
		callers:     map[string][]byte{},
		claims:      map[Key]memoryClaim{},
		watchers:    map[*func([]byte)]struct{}{},
	}
}

type memoryStore struct {
	maxSessions int

	mu       sync.Mutex
	sessions map[Key]*memorySession
	// Each session is in one of these, least recently used first, so expiry and
	// eviction need neither a scan nor a goroutine.
	disposable, kept list.List
	callers          map[string][]byte
	claims           map[Key]memoryClaim
	rates            memoryRates
	watchers         map[*func([]byte)]struct{}
}

type memorySession struct {
	key     Key
	record  []byte
	expires time.Time
	queue   *list.List
	place   *list.Element
}

type memoryClaim struct {
	owner   string
	expires time.Time
}

func (m *memoryStore) Load(_ context.Context, r Read) (loaded Loaded, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	loaded.Records = make([]Records, len(r.Keys))
	for i, key := range r.Keys {
		var s *memorySession
		if loaded.Records[i], s = m.find(key, now); s != nil && r.TTL > 0 {
			s.expires = now.Add(r.TTL)
			s.queue.MoveToBack(s.place)
		}
	}
	if r.Spend != nil {
		loaded.RetryAfter, err = m.rates.spend(r.Spend, now, ratesPerSession*m.maxSessions)
	}
	return loaded, err
}

func (m *memoryStore) Swap(_ context.Context, u Update) (Records, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	current, old := m.find(u.Key, now)
	if !bytes.Equal(current.Session, u.Old.Session) || !bytes.Equal(current.Caller, u.Old.Caller) {
		return current, false, nil
	}
	if old != nil {
		m.drop(old)
	}
	if u.New.Session != nil {
		if !m.makeRoom(now) {
			return Records{}, false, ErrStoreFull
		}
		s := &memorySession{key: u.Key, record: u.New.Session, expires: now.Add(u.TTL), queue: &m.kept}
		if u.Disposable {
			s.queue = &m.disposable
		}
		s.place = s.queue.PushBack(s)
		m.sessions[u.Key] = s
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

func (m *memoryStore) find(key Key, now time.Time) (Records, *memorySession) {
	records := Records{Caller: m.callers[key.Caller]}
	s := m.sessions[key]
	if s == nil {
		return records, nil
	}
	if !now.Before(s.expires) {
		m.drop(s)
		return records, nil
	}
	records.Session = s.record
	return records, s
}

func (m *memoryStore) drop(s *memorySession) {
	s.queue.Remove(s.place)
	delete(m.sessions, s.key)
}

// makeRoom frees expired sessions and reports whether one more now fits.
func (m *memoryStore) makeRoom(now time.Time) bool {
	for _, queue := range []*list.List{&m.disposable, &m.kept} {
		for s := oldest(queue); s != nil && !now.Before(s.expires); s = oldest(queue) {
			m.drop(s)
		}
	}
	if s := oldest(&m.disposable); s != nil && len(m.sessions) >= m.maxSessions {
		m.drop(s)
	}
	return len(m.sessions) < m.maxSessions
}

func oldest(queue *list.List) *memorySession {
	if front := queue.Front(); front != nil {
		return front.Value.(*memorySession)
	}
	return nil
}

func (m *memoryStore) Claim(_ context.Context, key Key, owner string, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if held, ok := m.claims[key]; ok && held.owner != owner && now.Before(held.expires) {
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
