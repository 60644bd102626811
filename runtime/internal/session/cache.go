package session

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// maxCachedBytes bounds the encoded size of all the states in a cache.
const maxCachedBytes = 32 << 20

// stateCache saves decoding the same records for request after request. It never
// stands in for a read: an entry is used only if the store gave the same records.
type stateCache struct {
	// everyone has a slot of its own, since every request reads it.
	everyone atomic.Pointer[policy.State]
	slots    [4096]atomic.Pointer[policy.State]
	bytes    atomic.Int64
	// hand is the slot that was last emptied to make room.
	hand atomic.Uint64
}

var cacheSeed = maphash.MakeSeed()

// decode is [policy.Decode], unless the cache has the answer.
func (c *stateCache) decode(key Key, stored policy.Encoded) (*policy.State, error) {
	if stored.Session.Version == "" && stored.Caller.Version == "" {
		return policy.NoState, nil
	}
	cached := c.slot(key).Load()
	if cached != nil && isStoredAs(cached, stored) {
		return cached, nil
	}
	s, err := policy.Decode(stored)
	if err != nil {
		return nil, storage.Unreadable(err)
	}
	c.keep(key, s)
	return s, nil
}

// keep takes in a state that has been stored.
func (c *stateCache) keep(key Key, s *policy.State) {
	if key == notify.Everyone {
		c.everyone.Store(s)
		return
	}
	total := c.replace(c.slot(key), s)
	for tries := 0; total > maxCachedBytes && tries < len(c.slots); tries++ {
		next := c.hand.Add(1) % uint64(len(c.slots))
		total = c.replace(&c.slots[next], nil)
	}
}

// replace returns the size of the cache afterwards.
func (c *stateCache) replace(slot *atomic.Pointer[policy.State], s *policy.State) int64 {
	old := slot.Swap(s)
	return c.bytes.Add(sizeOf(s) - sizeOf(old))
}

func (c *stateCache) slot(key Key) *atomic.Pointer[policy.State] {
	if key == notify.Everyone {
		return &c.everyone
	}
	return &c.slots[maphash.Comparable(cacheSeed, key)%uint64(len(c.slots))]
}

func sizeOf(s *policy.State) int64 {
	if s == nil {
		return 0
	}
	return int64(len(s.Stored.Session.Value) + len(s.Stored.Caller.Value))
}

// isStoredAs also compares the values, since two keys may share a slot and a version.
func isStoredAs(s *policy.State, stored policy.Encoded) bool {
	same := func(a, b kv.Item) bool { return a.Version == b.Version && bytes.Equal(a.Value, b.Value) }
	return same(s.Stored.Session, stored.Session) && same(s.Stored.Caller, stored.Caller)
}

// memoryCache saves decoding the same record of labels for call after call. An entry
// is found by the record's bytes, so none is ever stale.
type memoryCache [256]atomic.Pointer[cachedMemory]

type cachedMemory struct {
	stored []byte
	record memoryRecord
}

// decode returns a record that is shared, and must not be changed. It may have labels that have been forgotten.
func (c *memoryCache) decode(item kv.Item) (memoryRecord, error) {
	if item.Version == "" {
		return memoryRecord{}, nil
	}
	slot := &c[maphash.Bytes(cacheSeed, item.Value)%uint64(len(c))]
	if cached := slot.Load(); cached != nil && bytes.Equal(cached.stored, item.Value) {
		return cached.record, nil
	}
	r, err := storage.Decode[memoryRecord](item)
	if err == nil {
		slot.Store(&cachedMemory{stored: item.Value, record: r})
	}
	return r, err
}
