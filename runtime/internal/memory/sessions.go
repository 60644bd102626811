// Package memory has the tables of the store that lives in one process. They are
// not safe for concurrent use: the store has one lock for them all.
package memory

import (
	"container/list"
	"time"
)

// Sessions holds records that expire.
type Sessions[Key comparable] struct {
	capacity int
	byKey    map[Key]*session[Key]
	// Each session is in one of these, least recently used first, so expiry and
	// eviction need neither a scan nor a goroutine.
	disposable, kept list.List
}

type session[Key comparable] struct {
	key     Key
	record  []byte
	expires time.Time
	queue   *list.List
	place   *list.Element
}

// NewSessions returns a table for at most capacity records.
func NewSessions[Key comparable](capacity int) *Sessions[Key] {
	return &Sessions[Key]{capacity: capacity, byKey: map[Key]*session[Key]{}}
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

// Put stores a record, or deletes it if it is nil. It reports false if there is no room.
func (t *Sessions[Key]) Put(key Key, record []byte, disposable bool, ttl time.Duration, now time.Time) bool {
	if old := t.byKey[key]; old != nil {
		t.drop(old)
	}
	if record == nil {
		return true
	}
	if !t.makeRoom(now) {
		return false
	}
	s := &session[Key]{key: key, record: record, expires: now.Add(ttl), queue: &t.kept}
	if disposable {
		s.queue = &t.disposable
	}
	s.place = s.queue.PushBack(s)
	t.byKey[key] = s
	return true
}

func (t *Sessions[Key]) drop(s *session[Key]) {
	s.queue.Remove(s.place)
	delete(t.byKey, s.key)
}

// makeRoom frees expired sessions and reports whether one more now fits.
func (t *Sessions[Key]) makeRoom(now time.Time) bool {
	for _, queue := range []*list.List{&t.disposable, &t.kept} {
		for s := t.oldest(queue); s != nil && !now.Before(s.expires); s = t.oldest(queue) {
			t.drop(s)
		}
	}
	if len(t.byKey) >= t.capacity && t.disposable.Len() > 0 {
		t.drop(t.oldest(&t.disposable))
	}
	return len(t.byKey) < t.capacity
}

func (*Sessions[Key]) oldest(queue *list.List) *session[Key] {
	if front := queue.Front(); front != nil {
		return front.Value.(*session[Key])
	}
	return nil
}
