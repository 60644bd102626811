package storetest

import (
	"crypto/rand"
	"slices"

	"github.com/nitrogen/nitrogen/runtime"
)

// operable returns the second handle as a [runtime.OperableStore], and skips the test of a store that is none.
func (s suite) operable() runtime.OperableStore {
	store, isOperable := s.b.(runtime.OperableStore)
	if !isOperable {
		s.Skip("the store does not implement runtime.OperableStore, which is optional")
	}
	return store
}

func (s suite) sessionsAreListed() {
	store := s.operable()
	kept := newKey()
	expiring := runtime.Key{Caller: kept.Caller, Session: rand.Text()}
	longer := runtime.Key{Caller: kept.Caller + "A", Session: kept.Session}
	s.swap(runtime.Update{Key: kept, New: records("session", ""), TTL: long})
	s.swap(runtime.Update{Key: expiring, New: records("session", ""), TTL: brief})
	s.swap(runtime.Update{Key: longer, New: records("session", ""), TTL: long})
	s.swap(runtime.Update{Key: runtime.Key{Caller: kept.Caller}, New: records("", "caller")})
	_, err := s.a.Claim(s.Context(), runtime.Key{Caller: kept.Caller, Session: rand.Text()}, "owner", long)
	s.must(err)
	s.eventually("the caller's one lasting session to be all that is listed", func() bool {
		keys, err := store.Sessions(s.Context(), kept.Caller)
		s.must(err)
		return slices.Equal(keys, []runtime.Key{kept})
	})
}

func (s suite) rateIsCleared() {
	store, key := s.operable(), runtime.Key{Caller: rand.Text()}
	fits := func(name string) bool {
		loaded, err := s.a.Load(s.Context(), runtime.Read{Spend: &runtime.Spend{Key: key, Name: name, ID: rand.Text(), Limit: 1, Window: long}})
		s.must(err)
		return loaded.RetryAfter == 0
	}
	s.expect(fits("a") && fits("b") && !fits("a"), "one call of each name fits")
	s.must(store.ClearRate(s.Context(), key, "a"))
	s.expect(fits("a"), "a call fits after ClearRate")
	s.expect(!fits("b"), "ClearRate leaves other names alone")
}
