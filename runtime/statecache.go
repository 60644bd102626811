package runtime

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

// maxCachedBytes keeps large records out of the cache, which bounds its memory.
const maxCachedBytes = 8 << 10

// stateCache saves decoding the same records for request after request. It never
// stands in for a read: an entry is used only if the store gave the same bytes.
type stateCache [4096]atomic.Pointer[state]

var cacheSeed = maphash.MakeSeed()

func (c *stateCache) slot(key Key) *atomic.Pointer[state] {
	return &c[maphash.Comparable(cacheSeed, key)%uint64(len(c))]
}

// noState is the state of a key for which nothing is stored.
var noState = new(state)

func (c *stateCache) decode(key Key, stored Records) (*state, error) {
	if stored.Session == nil && stored.Caller == nil {
		return noState, nil
	}
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	if s := c.slot(key).Load(); s != nil && same(s.stored.Session, stored.Session) && same(s.stored.Caller, stored.Caller) {
		return s, nil
	}
	s, err := decodeState(stored)
	if err == nil {
		c.keep(key, s)
	}
	return s, err
}

func (c *stateCache) keep(key Key, s *state) {
	if len(s.stored.Session)+len(s.stored.Caller) <= maxCachedBytes {
		c.slot(key).Store(s)
	}
}
