package runtime

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/claim"
	"github.com/nitrogen/nitrogen/runtime/internal/debts"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/records"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// storeTimeout bounds one operation on the store.
const storeTimeout = 3 * time.Second

var (
	// everyoneKey holds the server-wide revocations, as if they were one caller's.
	everyoneKey = Key(notify.Everyone)
	// secretKey holds the secret that seals dialogues, as if it were a caller's record.
	secretKey = Key{Caller: "secret"}
)

// sessions is the server's way to its Store. It bounds each operation, decodes
// and encodes records, and retries an update that another has got ahead of.
type sessions struct {
	store Store
	ttl   time.Duration
	log   *slog.Logger
	cache policy.Cache[Key]
	turns claim.Turns[Key]
	// checksProvisos is what the store last said of [terms.Proviso].
	checksProvisos atomic.Bool

	// These are for debts.go.
	debts   debts.Book
	catalog *atomic.Pointer[policy.Catalog]
	stopped context.Context
}

func newSessions(server *Server) *sessions {
	s := &sessions{
		store: server.config.store, ttl: server.config.ttl, log: server.log,
		catalog: &server.catalog, stopped: server.tracker.Stopped(),
	}
	s.cache.Pinned = everyoneKey
	return s
}

// storeContext bounds a store operation and shields it from a client that leaves.
func storeContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
}

// bound is storeContext. It saves the timer where the store never waits.
func (s *sessions) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, local := s.store.(*memoryStore); local {
		return ctx, func() {}
	}
	return storeContext(ctx)
}

// failure logs an error from the store and says what the client may know of it.
// It is never a 404, on which a client would drop its session.
func (s *sessions) failure(err error) *wire.Failure {
	s.log.Error("request refused: session store", "error", err)
	switch {
	case errors.Is(err, policy.ErrUnreadable):
		return wire.Internal("This server cannot read the stored session, so the request was not served.")
	case errors.Is(err, ErrStoreFull):
		return wire.Unavailable("The server has no room for a new session. Try again later.")
	}
	return wire.Unavailable("The session store is unavailable, so the request was not served. Try again.")
}

func (s *sessions) load(ctx context.Context, r Read) (Loaded, error) {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	return s.store.Load(ctx, r)
}

// query is what a request reads in its one round trip.
type query struct {
	session Key
	// protocol and handshake are the keys of an Mcp-Session-Id, or zero.
	protocol, handshake Key
	// ttl, if not zero, is the new lifetime of what is found.
	ttl   time.Duration
	spend *Spend
}

// snapshot is the answer to a query.
type snapshot struct {
	// protocol is nil if the query had none.
	everyone, session, protocol *policy.State
	handshake                   []byte
	// unsettled says that session holds removals which the store does not.
	unsettled bool
	// spent says that the store has answered the query's spend, with retryAfter.
	// That may be so even if the query then fails.
	spent      bool
	retryAfter time.Duration
}

// read returns ErrNoSuchSession if the query has a protocol session that does not exist.
func (s *sessions) read(ctx context.Context, q query) (snapshot, error) {
	if s.debts.Len() == 0 {
		return s.readStored(ctx, q)
	}
	if s.debts.Len() >= debts.Limit {
		return snapshot{}, errUnstored
	}
	// The debts are taken first. One that is stored and forgotten meanwhile is then in the read.
	forEveryone, own := s.outstanding(ctx, q.session)
	found, err := s.readStored(ctx, q)
	if err == nil {
		found.everyone, found.session = s.overlay(found.everyone, forEveryone), s.overlay(found.session, own)
		found.unsettled = len(own) > 0
	}
	return found, err
}

func (s *sessions) readStored(ctx context.Context, q query) (found snapshot, _ error) {
	keys := []Key{everyoneKey, q.session}
	for _, key := range [...]Key{q.protocol, q.handshake} {
		if key.Session != "" && key != q.session {
			keys = append(keys, key)
		}
	}
	loaded, err := s.load(ctx, Read{Keys: keys, TTL: q.ttl, Spend: q.spend})
	if err != nil {
		return found, err
	}
	found.spent, found.retryAfter = true, loaded.RetryAfter
	stored := func(key Key) policy.Encoded { return policy.Encoded(loaded.Records[slices.Index(keys, key)]) }

	if q.protocol.Session != "" {
		if stored(q.protocol).Session == nil {
			return found, ErrNoSuchSession
		}
		found.protocol, err = s.cache.Decode(q.protocol, stored(q.protocol))
		if err != nil {
			return found, err
		}
		if found.protocol.Session.HandleOnly {
			return found, ErrNoSuchSession
		}
	}
	if q.handshake.Session != "" {
		found.handshake = stored(q.handshake).Session
	}
	found.everyone, err = s.cache.Decode(everyoneKey, stored(everyoneKey))
	if err != nil {
		return found, err
	}
	found.session, err = s.cache.Decode(q.session, stored(q.session))
	if err == nil {
		found.session = asOfNow(s.catalog.Load(), found.session)
	}
	return found, err
}

// Get implements [records.Store].
func (s *sessions) Get(ctx context.Context, keys ...records.Key) (found [][]byte, _ error) {
	var read Read
	for _, key := range keys {
		read.Keys = append(read.Keys, Key(key))
	}
	loaded, err := s.load(ctx, read)
	for _, stored := range loaded.Records {
		found = append(found, stored.Session)
	}
	return found, err
}

// Replace implements [records.Store].
func (s *sessions) Replace(ctx context.Context, key records.Key, old, next []byte, ttl time.Duration, events []notify.Event) ([]byte, bool, error) {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	current, swapped, err := s.store.Swap(ctx, Update{
		Key: Key(key), Old: Records{Session: old}, New: Records{Session: next}, TTL: ttl, Event: notify.Encode(events),
	})
	return current.Session, swapped, err
}

// end deletes a session, and tells the streams of every client but the one with
// the label told. It reports whether there was a session.
func (s *sessions) end(ctx context.Context, key Key, told string) (bool, error) {
	return s.replace(ctx, key, nil, endEvents(key, told))
}

func endEvents(key Key, told string) []notify.Event {
	return []notify.Event{{Key: notify.Key(key), Changed: policy.AllLists, Told: told, Ended: true}}
}

// replace stores bytes as a disposable session record, or deletes the record if
// they are nil. It decodes nothing, so it works on a corrupt one. It reports
// whether it changed anything.
func (s *sessions) replace(ctx context.Context, key Key, record []byte, events []notify.Event) (bool, error) {
	loaded, err := s.load(ctx, Read{Keys: []Key{key}})
	if err != nil {
		return false, err
	}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	for old := loaded.Records[0]; old.Session != nil || record != nil; {
		current, swapped, err := s.store.Swap(ctx, Update{
			Key: key, Old: old, New: Records{Session: record, Caller: old.Caller}, TTL: s.ttl, Disposable: true, Event: notify.Encode(events),
		})
		if swapped || err != nil {
			return swapped, err
		}
		old = current
	}
	return false, nil
}

// edit returns the state that should follow the current one, and the events to
// publish with it. If it returns its argument, only the events are published. It
// may be called several times, so it must do nothing else.
type edit func(current *policy.State) (*policy.State, []notify.Event, error)

// update stores what edit makes of the current state, atomically. It starts from
// known, and edits again whenever the store holds something newer. It is not
// cancelled with ctx.
func (s *sessions) update(ctx context.Context, key Key, known *policy.State, offered terms.Terms, edit edit) (*policy.State, error) {
	offered.ChecksProvisos, offered.Log = &s.checksProvisos, s.log
	ctx = terms.With(ctx, offered)
	state, done, err := s.attempt(ctx, key, known, edit)
	if done || err != nil {
		return state, err
	}
	// Retrying in turn keeps n rival requests at about 3n writes, not n².
	contending, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), records.ContentionTimeout, records.ErrContended)
	defer cancel()
	endTurn, err := s.turns.Await(contending, key)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	for contending.Err() == nil {
		state, done, err = s.attempt(ctx, key, state, edit)
		if done || err != nil {
			return state, err
		}
	}
	return nil, records.ErrContended
}

// attempt returns the state that it stored or, if it is not done, the one that the store holds.
func (s *sessions) attempt(ctx context.Context, key Key, current *policy.State, edit edit) (_ *policy.State, done bool, _ error) {
	current = asOfNow(s.catalog.Load(), current)
	next, events, err := edit(current)
	if err != nil {
		return nil, false, err
	}
	if next == current {
		return next, true, s.publish(ctx, events...)
	}
	if current.NextLapse() != 0 || next.NextLapse() != 0 {
		events = append(events, notify.Event{Key: notify.Key(key), Rescheduled: true, NextLapse: next.NextLapse()})
	}
	if err := next.Encode(); err != nil {
		return nil, false, err
	}
	ctx, cancel := s.bound(ctx)
	defer cancel()
	stored, swapped, err := s.store.Swap(ctx, Update{
		Key: key, Old: Records(current.Stored), New: Records(next.Stored),
		TTL: s.ttl, Disposable: next.Session.Revision == 0, Event: notify.Encode(events),
	})
	if err != nil {
		return nil, false, err
	}
	if swapped {
		s.cache.Keep(key, next)
		return next, true, nil
	}
	newer, err := policy.Decode(policy.Encoded(stored))
	return newer, false, err
}

func (s *sessions) publish(ctx context.Context, events ...notify.Event) error {
	if len(events) == 0 {
		return nil
	}
	ctx, cancel := s.bound(ctx)
	defer cancel()
	return s.store.Publish(ctx, notify.Encode(events))
}

// spend counts a call. It returns the time until one fits instead, if the limit is reached.
func (s *sessions) spend(ctx context.Context, spend Spend) (time.Duration, error) {
	loaded, err := s.load(ctx, Read{Spend: &spend})
	return loaded.RetryAfter, err
}

func (s *sessions) refund(ctx context.Context, spend Spend) {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	if err := s.store.Refund(ctx, spend); err != nil {
		s.log.Warn("a refused call still counts against its rate", "error", err)
	}
}

// IsClaimed reports whether anyone holds a key's claim. All who ask use one name, so none is taken for a holder.
func (s *sessions) IsClaimed(ctx context.Context, key records.Key) (bool, error) {
	const asker = "probe"
	ctx, cancel := s.bound(ctx)
	defer cancel()
	isFree, err := s.store.Claim(ctx, Key(key), asker, time.Second)
	if isFree {
		_ = s.store.Release(ctx, Key(key), asker) // it expires soon enough
	}
	return !isFree, err
}

// Claim takes a key's one claim, and keeps it until it is released.
func (s *sessions) Claim(ctx context.Context, claimed records.Key) (context.Context, *claim.Held, error) {
	key, owner := Key(claimed), rand.Text()
	return claim.Lease{
		Timeout: storeTimeout,
		Take: func() (bool, error) {
			ctx, cancel := s.bound(ctx)
			defer cancel()
			return s.store.Claim(ctx, key, owner, claim.TTL)
		},
		Release: func() {
			ctx, cancel := s.bound(ctx)
			defer cancel()
			if err := s.store.Release(ctx, key, owner); err != nil {
				s.log.Error("claim not released; it will expire", "error", err)
			}
		},
		Lost: func() { s.log.Error("cancelling an exclusive call or a task", "error", claim.ErrLost) },
	}.Hold(ctx)
}

// secret returns the secret of all servers on the store, and makes it if there is
// none. It is read each time, so servers agree again after the store has lost it.
func (s *sessions) secret(ctx context.Context) ([]byte, error) {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	mine := []byte(rand.Text() + rand.Text())
	stored, swapped, err := s.store.Swap(ctx, Update{Key: secretKey, New: Records{Caller: mine}})
	if swapped {
		return mine, err
	}
	return stored.Caller, err
}

// ping reports why the store cannot serve. onlyGuests says that the server verifies no callers.
func (s *sessions) ping(ctx context.Context, onlyGuests bool) error {
	if s.debts.Len() > 0 {
		return errUnstored
	}
	ctx, cancel := s.bound(ctx)
	defer cancel()
	return s.store.Ping(terms.With(ctx, terms.Terms{OnlyGuests: onlyGuests}))
}
