package runtime

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"
	"time"
)

const (
	// storeTimeout bounds one operation on the store.
	storeTimeout = 3 * time.Second
	// contentionTimeout bounds an update that keeps losing to others.
	contentionTimeout = 10 * time.Second
)

// request is what the server knows of one message before mcp-go sees it.
type request struct {
	// key addresses the session. Its Session is empty if there is none.
	key Key
	// protocolKey addresses the Mcp-Session-Id that came with the request, if
	// one did. Unless something else names the session, it equals key.
	protocolKey Key
	// state is what the one read of the store found.
	state *state
	// peer is the connection, for a request that can carry its own notification.
	peer peer
}

// peer is a client of the initialize era, waiting for its reply.
type peer interface {
	// connected reports whether a notification would still reach the client.
	connected() bool
	// notify sends tools/list_changed ahead of the reply.
	notify(ctx context.Context)
}

func (r *request) hasSession() bool { return r.key.Session != "" }

// named reports whether the session has a name that outlives it. Such a
// session begins when it is first used, and again after it has ended.
func (r *request) named() bool { return r.hasSession() && r.key != r.protocolKey }

// client identifies the sender among the clients that share its session.
func (r *request) client() string { return "client:" + r.protocolKey.Session }

// digest hashes its parts so that no two lists of parts give the same input.
func digest(parts ...string) string {
	var input []byte
	for _, part := range parts {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return base64.RawURLEncoding.EncodeToString(sum[:24])
}

var errSessionEnded = errors.New("the session has ended")

// read returns the current state of a request's session and gives it ttl to
// live. It returns errSessionEnded if the request's Mcp-Session-Id is not known.
func (s *Server) read(ctx context.Context, r *request, ttl time.Duration) (*state, error) {
	if r.key == (Key{}) {
		return &state{}, nil
	}
	keys := []Key{r.key}
	if r.protocolKey.Session != "" && r.named() {
		keys = append(keys, r.protocolKey)
	}
	found, err := s.load(ctx, ttl, keys...)
	if err != nil {
		return nil, err
	}
	if r.protocolKey.Session != "" && found[len(found)-1].Session == nil {
		return nil, errSessionEnded
	}
	return decodeState(found[0])
}

func (s *Server) load(ctx context.Context, ttl time.Duration, keys ...Key) ([]Records, error) {
	ctx, cancel := storeContext(ctx)
	defer cancel()
	return s.store.Load(ctx, ttl, keys...)
}

// resume reads the session into the request.
func (s *Server) resume(ctx context.Context, r *request) *failure {
	current, err := s.read(ctx, r, s.ttl)
	switch {
	case errors.Is(err, errSessionEnded):
		return failUnknownSession
	case err != nil:
		return s.storeFailure(err)
	}
	r.state = current
	return nil
}

// begin creates the session unless it exists.
func (s *Server) begin(ctx context.Context, key Key, known *state) (*state, error) {
	return s.update(ctx, key, known, func(current *state) (*state, *event, error) {
		if current.exists() {
			return current, nil, nil
		}
		next := current.clone()
		next.session = newSessionRecord()
		return next, nil, nil
	})
}

// end deletes a session without decoding it, so that it works on a corrupt one,
// and tells the streams of every client but told. It reports whether there was one.
func (s *Server) end(ctx context.Context, key Key, told string) (bool, error) {
	found, err := s.load(ctx, 0, key)
	if err != nil {
		return false, err
	}
	ended := &event{Key: key, Told: told, Ended: true}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	for old := found[0]; old.Session != nil; {
		var swapped bool
		old, swapped, err = s.store.Swap(ctx, Update{Key: key, Old: old, New: Records{Caller: old.Caller}, Event: ended.encode()})
		if swapped || err != nil {
			return swapped, err
		}
	}
	return false, nil
}

// update stores the state that edit makes of the current one, atomically, and
// publishes edit's event with it. It starts from known and runs edit again
// whenever the store holds something newer. An edit that returns its argument
// writes nothing. The update is not cancelled with ctx.
func (s *Server) update(ctx context.Context, key Key, known *state, edit func(current *state) (*state, *event, error)) (*state, error) {
	start := time.Now()
	for attempt, current := 0, known; ; attempt++ {
		next, e, err := edit(current)
		if err != nil || next == current {
			return next, err
		}
		stored, swapped, err := s.swap(ctx, key, current, next, e)
		if swapped || err != nil {
			return next, err
		}
		if attempt == 0 {
			// Retrying in turn keeps n rival requests at about 3n writes, not n².
			unlock := s.contended.lock(key)
			defer unlock()
		}
		if time.Since(start) > contentionTimeout {
			return nil, errors.New("too many concurrent changes to one session")
		}
		if current, err = decodeState(stored); err != nil {
			return nil, err
		}
	}
}

func (s *Server) swap(ctx context.Context, key Key, current, next *state, e *event) (Records, bool, error) {
	if err := next.encode(); err != nil {
		return Records{}, false, err
	}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	return s.store.Swap(ctx, Update{
		Key: key, Old: current.stored, New: next.stored,
		TTL: s.ttl, Disposable: next.session.Revision == 0, Event: e.encode(),
	})
}

// storeContext bounds a store operation and shields it from a client that leaves.
func storeContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
}

// keyLocks is a fixed set of locks that keys share.
type keyLocks [256]sync.Mutex

func (l *keyLocks) lock(key Key) (unlock func()) {
	mu := &l[crc32.ChecksumIEEE([]byte(key.Caller+key.Session))%uint32(len(l))]
	mu.Lock()
	return mu.Unlock
}
