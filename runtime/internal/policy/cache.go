package policy

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

// maxCachedBytes bounds the encoded size of all the states in a cache.
const maxCachedBytes = 32 << 20

// Cache saves decoding the same records for request after request. It never
// stands in for a read: an entry is used only if the store gave the same bytes.
type Cache[Key comparable] struct {
	// Pinned is a key that every request reads. It shares its slot with no other.
	Pinned Key

	pinned atomic.Pointer[State]
	slots  [4096]atomic.Pointer[State]
	bytes  atomic.Int64
	// hand is the slot that was last emptied to make room.
	hand atomic.Uint64
}

var cacheSeed = maphash.MakeSeed()

// Decode is [Decode], unless the cache has the answer.
func (c *Cache[Key]) Decode(key Key, stored Encoded) (*State, error) {
	if stored.Session == nil && stored.Caller == nil {
		return NoState, nil
	}
	cached := c.slot(key).Load()
	if cached != nil && same(cached.Stored.Session, stored.Session) && same(cached.Stored.Caller, stored.Caller) {
		return cached, nil
	}
	s, err := Decode(stored)
	if err == nil {
		c.Keep(key, s)
	}
	return s, err
}

// Keep takes in a state that has been stored.
func (c *Cache[Key]) Keep(key Key, s *State) {
	if key == c.Pinned {
		c.pinned.Store(s)
		return
	}
	total := c.replace(c.slot(key), s)
	for tries := 0; total > maxCachedBytes && tries < len(c.slots); tries++ {
		next := c.hand.Add(1) % uint64(len(c.slots))
		total = c.replace(&c.slots[next], nil)
	}
}

// replace returns the size of the cache afterwards.
func (c *Cache[Key]) replace(slot *atomic.Pointer[State], s *State) int64 {
	old := slot.Swap(s)
	return c.bytes.Add(sizeOf(s) - sizeOf(old))
}

func (c *Cache[Key]) slot(key Key) *atomic.Pointer[State] {
	if key == c.Pinned {
		return &c.pinned
	}
	return &c.slots[maphash.Comparable(cacheSeed, key)%uint64(len(c.slots))]
}

func sizeOf(s *State) int64 {
	if s == nil {
		return 0
	}
	return int64(len(s.Stored.Session) + len(s.Stored.Caller))
}

// same also tells an empty record, which is corrupt, from an absent one.
func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
