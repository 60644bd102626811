// Package memory is the store that lives in one process. Its tables are not safe
// for concurrent use: the store has one lock for them all.
package memory

import (
	"container/list"
	"time"
)

// smallRecord is about the size of a new session's record.
const smallRecord = 1 << 10

// Sessions holds records that expire.
type Sessions[Key comparable] struct {
	capacity, maxBytes int
	bytes              int
	byKey              map[Key]*session[Key]
	guests, callers    queues
	// Records whose lifetimes differ do not expire in the order of their queues, so
	// they are swept for. swept is when that was last done, and left how many stayed.
	lastTTL time.Duration
	mixed   bool
	swept   time.Time
	left    int
	// Displaced counts the sessions of guests that held something and gave way to callers.
	Displaced int
}

// queues hold the sessions of guests or of callers, least recently used first, so
// expiry and eviction need neither a scan nor a goroutine.
type queues struct{ disposable, kept queue }

type queue struct {
	list.List
	bytes int
}

type session[Key comparable] struct {
	key     Key
	record  []byte
	expires time.Time
	queue   *queue
	place   *list.Element
}

// Entry is a record to store.
type Entry struct {
	// Record is nil to delete the session.
	Record []byte
	TTL    time.Duration
	// Guest says that the session has no verified caller, and Disposable that it holds nothing yet.
	Guest, Disposable bool
	// Restricts lets the record in even if there is no room. Only a session that was
	// let in once can have such a write, so the limits are passed by little.
	Restricts bool
}

// NewSessions returns a table for at most capacity records, of maxBytes together.
func NewSessions[Key comparable](capacity, maxBytes int) *Sessions[Key] {
	return &Sessions[Key]{capacity: capacity, maxBytes: maxBytes, byKey: map[Key]*session[Key]{}}
}

// Get returns a record, or nil. A ttl that is not zero is its new lifetime.
func (t *Sessions[Key]) Get(key Key, ttl time.Duration, now time.Time) []byte {
	s := t.byKey[key]
	if s == nil {
		return nil
	}
	if !now.Before(s.expires) {
		t.drop(s)
		return nil
	}
	if ttl > 0 {
		s.expires = now.Add(ttl)
		s.queue.MoveToBack(s.place)
	}
	return s.record
}

// Keys returns the keys of the records that have not expired, and that wanted selects.
func (t *Sessions[Key]) Keys(wanted func(Key) bool, now time.Time) (keys []Key) {
	for key, s := range t.byKey {
		if wanted(key) && now.Before(s.expires) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Put stores an entry. It reports false, and leaves the session as it was, if there is no room.
func (t *Sessions[Key]) Put(key Key, e Entry, now time.Time) bool {
	old := t.byKey[key]
	if old != nil {
		t.drop(old)
	}
	if e.Record == nil {
		return true
	}
	t.mixed = t.mixed || t.lastTTL != 0 && t.lastTTL != e.TTL
	t.lastTTL = e.TTL
	grows := old == nil || len(e.Record) > len(old.record)
	if grows && !t.makeRoom(e, now) && !e.Restricts {
		if old != nil {
			t.add(old)
		}
		return false
	}
	of := &t.callers
	if e.Guest {
		of = &t.guests
	}
	s := &session[Key]{key: key, record: e.Record, expires: now.Add(e.TTL), queue: &of.kept}
	if e.Disposable {
		s.queue = &of.disposable
	}
	t.add(s)
	return true
}

// Full reports whether a new session would be refused: a caller's or, if there are
// no callers and none are expected, a guest's.
func (t *Sessions[Key]) Full(expectCallers bool, now time.Time) bool {
	t.expire(now)
	forGuest := !expectCallers && t.callers.kept.Len()+t.callers.disposable.Len() == 0
	return !t.fits(smallRecord) && t.victims(forGuest) == nil
}

func (t *Sessions[Key]) add(s *session[Key]) {
	s.place = s.queue.PushBack(s)
	s.queue.bytes += len(s.record)
	t.bytes += len(s.record)
	t.byKey[s.key] = s
}

func (t *Sessions[Key]) drop(s *session[Key]) {
	s.queue.Remove(s.place)
	s.queue.bytes -= len(s.record)
	t.bytes -= len(s.record)
	delete(t.byKey, s.key)
}

func (t *Sessions[Key]) fits(size int) bool {
	return len(t.byKey) < t.capacity && t.bytes+size <= t.maxBytes
}

// makeRoom drops what must give way to an entry, and reports whether it now fits.
func (t *Sessions[Key]) makeRoom(e Entry, now time.Time) bool {
	t.expire(now)
	for !t.fits(len(e.Record)) {
		victims := t.victims(e.Guest)
		if victims == nil {
			return false
		}
		if victims == &t.guests.kept {
			t.Displaced++
		}
		t.drop(t.oldest(victims))
	}
	return true
}

// victims returns the queue whose oldest session is the first to give way to a guest or a caller, or nil.
func (t *Sessions[Key]) victims(forGuest bool) *queue {
	// A caller that opens session after session must not push out every guest.
	idle := &t.callers.disposable
	manyIdle := idle.Len() > t.capacity/2 || idle.bytes > t.maxBytes/2
	switch {
	case t.guests.disposable.Len() > 0:
		return &t.guests.disposable
	case forGuest:
		return nil
	case t.guests.kept.Len() > 0 && !manyIdle:
		return &t.guests.kept
	case idle.Len() > 0:
		return idle
	}
	return nil
}

func (t *Sessions[Key]) expire(now time.Time) {
	if t.mixed && (len(t.byKey) > 2*t.left || !t.fits(smallRecord) && now.Sub(t.swept) >= time.Second) {
		for _, s := range t.byKey {
			if !now.Before(s.expires) {
				t.drop(s)
			}
		}
		t.swept, t.left = now, len(t.byKey)
	}
	for _, q := range [...]*queue{&t.guests.disposable, &t.guests.kept, &t.callers.disposable, &t.callers.kept} {
		for s := t.oldest(q); s != nil && !now.Before(s.expires); s = t.oldest(q) {
			t.drop(s)
		}
	}
}

func (*Sessions[Key]) oldest(q *queue) *session[Key] {
	if front := q.Front(); front != nil {
		return front.Value.(*session[Key])
	}
	return nil
}
