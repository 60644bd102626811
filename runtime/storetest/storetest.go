// Package storetest holds the tests that every [runtime.Store] must pass.
package storetest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nitrogen/nitrogen/runtime"
)

const (
	// brief is a lifetime that a test waits out, and long one that it never does.
	brief = 50 * time.Millisecond
	long  = time.Hour
	// patience bounds a wait for something that is due.
	patience = 30 * time.Second
)

// Run tests the contract of [runtime.Store]. a and b are two handles on one
// store, as two replicas hold them; they may be the same value. The tests use
// random keys, so the store need not be empty. That of [runtime.OperableStore] is
// tested if b implements it.
func Run(t *testing.T, a, b runtime.Store) {
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"swap", suite.swapIsConditional}, {"keys", suite.keysAreApart}, {"expiry", suite.sessionsExpire},
		{"claim", suite.claimIsExclusive}, {"rate", suite.rateIsShared}, {"events", suite.eventsArriveOnce},
		{"linearizable", suite.historyIsLinearizable},
		{"sessions", suite.sessionsAreListed}, {"clear rate", suite.rateIsCleared},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := suite{t, a, b}
			s.must(a.Ping(t.Context()))
			test.run(s)
		})
	}
}

type suite struct {
	*testing.T
	a, b runtime.Store
}

func newKey() runtime.Key { return runtime.Key{Caller: rand.Text(), Session: rand.Text()} }

func records(session, caller string) (r runtime.Records) {
	if session != "" {
		r.Session = []byte(session)
	}
	if caller != "" {
		r.Caller = []byte(caller)
	}
	return r
}

func show(r runtime.Records) string {
	return fmt.Sprintf("session %q (%t), caller %q (%t)", r.Session, r.Session != nil, r.Caller, r.Caller != nil)
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) expect(ok bool, what string) {
	s.Helper()
	if !ok {
		s.Fatal("expected: " + what)
	}
}

// eventually polls, since a store has no event for the passing of time.
func (s suite) eventually(what string, happened func() bool) {
	s.Helper()
	ticker := time.NewTicker(brief / 5)
	defer ticker.Stop()
	for giveUp := time.Now().Add(patience); !happened(); <-ticker.C {
		s.expect(time.Now().Before(giveUp), what)
	}
}

func (s suite) swap(u runtime.Update) {
	s.Helper()
	_, swapped, err := s.a.Swap(s.Context(), u)
	s.must(err)
	s.expect(swapped, "a swap from the stored records is applied")
}

func (s suite) load(ttl time.Duration, keys ...runtime.Key) []runtime.Records {
	s.Helper()
	loaded, err := s.b.Load(s.Context(), runtime.Read{Keys: keys, TTL: ttl})
	s.must(err)
	s.expect(len(loaded.Records) == len(keys), "an entry for each key")
	return loaded.Records
}

func (s suite) holds(key runtime.Key, want runtime.Records) {
	s.Helper()
	if got := s.load(0, key)[0]; show(got) != show(want) {
		s.Fatalf("the store holds %s, want %s", show(got), show(want))
	}
}

func (s suite) swapIsConditional() {
	key, first := newKey(), records("+\x00\xff\r\n", "c")
	s.holds(key, runtime.Records{})
	s.swap(runtime.Update{Key: key, New: first, TTL: long})
	for _, stale := range []runtime.Records{{}, {Session: first.Session}, records("other", "c")} {
		current, swapped, err := s.b.Swap(s.Context(), runtime.Update{Key: key, Old: stale, New: records("x", "y"), TTL: long})
		s.must(err)
		s.expect(!swapped && show(current) == show(first), "a stale swap returns the stored records")
		s.holds(key, first)
	}
	s.swap(runtime.Update{Key: key, Old: first, New: records("", "c")})
	s.holds(key, records("", "c"))
	s.swap(runtime.Update{Key: key, Old: records("", "c")})
	s.holds(key, runtime.Records{})
}

func (s suite) keysAreApart() {
	key := newKey()
	guest, caller := runtime.Key{Session: key.Session}, runtime.Key{Caller: key.Caller}
	s.swap(runtime.Update{Key: guest, New: records("guest", ""), TTL: long})
	s.swap(runtime.Update{Key: caller, New: records("", "c")})
	s.swap(runtime.Update{Key: key, Old: records("", "c"), New: records("own", "c"), TTL: long})
	got := s.load(long, key, guest, caller, runtime.Key{Caller: key.Caller, Session: "x"}, runtime.Key{Caller: "x", Session: key.Session}, runtime.Key{})
	for i, want := range []runtime.Records{records("own", "c"), records("guest", ""), records("", "c"), records("", "c"), {}, {}} {
		s.expect(show(got[i]) == show(want), fmt.Sprintf("key %d holds %s, not %s", i, show(want), show(got[i])))
	}
}

func (s suite) sessionsExpire() {
	// On a slow machine a brief session may be gone before it can be extended.
	var extended runtime.Key
	s.eventually("a session is found while it lives", func() bool {
		extended = newKey()
		s.swap(runtime.Update{Key: extended, New: records("s", ""), TTL: brief})
		return s.load(long, extended)[0].Session != nil
	})
	key := newKey()
	s.swap(runtime.Update{Key: key, New: records("s", "c"), TTL: brief})
	s.eventually("the session expires", func() bool { return s.load(0, key)[0].Session == nil })
	s.holds(key, records("", "c"))
	s.holds(extended, records("s", ""))
	s.swap(runtime.Update{Key: key, Old: records("", "c"), New: records("next", "c"), TTL: long})
}

func (s suite) claimIsExclusive() {
	key := newKey()
	claim := func(store runtime.Store, key runtime.Key, owner string, ttl time.Duration) bool {
		taken, err := store.Claim(s.Context(), key, owner, ttl)
		s.must(err)
		return taken
	}
	s.expect(claim(s.a, key, "a", long), "a free claim is taken")
	s.expect(claim(s.b, runtime.Key{Caller: key.Caller, Session: "other"}, "b", brief), "each session has its own claim")
	s.must(s.b.Release(s.Context(), key, "b"))
	s.expect(!claim(s.b, key, "b", long), "a rival can neither release nor take the claim")
	s.must(s.a.Release(s.Context(), key, "a"))
	s.expect(claim(s.b, key, "b", long), "a released claim is free")
	s.expect(claim(s.b, key, "b", brief), "the owner renews")
	s.eventually("the claim expires", func() bool { return claim(s.a, key, "a", brief) })
}

func (s suite) rateIsShared() {
	limit := runtime.Spend{Key: runtime.Key{Caller: rand.Text()}, Name: "tool", Limit: 5, Window: long}
	spend := func(store runtime.Store, sp runtime.Spend) (runtime.Spend, bool) {
		sp.ID = rand.Text()
		loaded, err := store.Load(s.Context(), runtime.Read{Spend: &sp})
		if err != nil || loaded.RetryAfter < 0 || loaded.RetryAfter > sp.Window {
			s.Errorf("retry after %v of a window of %v: %v", loaded.RetryAfter, sp.Window, err)
		}
		return sp, loaded.RetryAfter == 0
	}
	first, _ := spend(s.a, limit)
	var counted atomic.Int64
	var rivals sync.WaitGroup
	for i := range 20 {
		rivals.Go(func() {
			if _, ok := spend([]runtime.Store{s.a, s.b}[i%2], limit); ok {
				counted.Add(1)
			}
		})
	}
	rivals.Wait()
	s.expect(counted.Load() == 4, fmt.Sprint("4 more calls are counted, not ", counted.Load()))

	s.must(s.b.Refund(s.Context(), first))
	_, again := spend(s.a, limit)
	_, beyond := spend(s.a, limit)
	s.expect(again && !beyond, "a refund makes room for one call")

	limit.Name, limit.Limit, limit.Window = "other", 1, brief
	_, other := spend(s.a, limit)
	s.expect(other, "each name has its own count")
	s.eventually("refused calls do not keep the window shut", func() bool {
		_, ok := spend(s.b, limit)
		return ok
	})
}

func (s suite) eventsArriveOnce() {
	key, events := newKey(), make(chan []byte, 100)
	stop, err := s.b.Watch(s.Context(), func(event []byte) {
		if name, ours := bytes.CutPrefix(event, []byte(key.Session)); ours {
			events <- name
		}
	})
	s.must(err)
	defer stop()
	// Events from different shards may overtake each other, so each is awaited.
	want := func(name string) {
		s.Helper()
		select {
		case got := <-events:
			s.expect(string(got) == name, fmt.Sprintf("the event %q, not %q", name, got))
		case <-time.After(patience):
			s.Fatalf("the event %q did not arrive", name)
		}
	}
	s.swap(runtime.Update{Key: key, New: records("1", ""), TTL: long, Event: []byte(key.Session + "first")})
	want("first")
	_, _, err = s.a.Swap(s.Context(), runtime.Update{Key: key, New: records("2", ""), TTL: long, Event: []byte(key.Session + "stale")})
	s.must(err)
	s.swap(runtime.Update{Key: key, Old: records("1", ""), Event: []byte(key.Session + "deleted")})
	want("deleted")
	s.must(s.a.Publish(s.Context(), []byte(key.Session+"alone")))
	want("alone")
}
