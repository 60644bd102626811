package runtime

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// streamInterval is how often an idle stream is kept alive and checks
	// whether its session has expired, for which the store has no event.
	streamInterval = 25 * time.Second
	// streamBacklog is how many notifications wait for a slow reader before
	// they are merged into one.
	streamBacklog = 128
)

// stream tells one client of the changes to its session that it did not hear
// of with a reply: it is a GET, a subscriptions/listen, or a stdio connection.
type stream struct {
	server *Server
	// request is the stream's own copy, which it reads again when it must.
	request request
	// keys are those whose events concern the stream.
	keys []Key
	// legacy streams belong to a client whose own calls carry their notifications.
	legacy bool
	events chan *event
	stale  chan struct{}
	// sessionID is that of the last session known to hold something.
	sessionID string
}

// sink is a stream's way to its client.
type sink interface {
	listChanged() error
	keepAlive() error
}

// openStream starts to collect events; run must follow.
func (s *Server) openStream(ctx context.Context, r *request, legacy bool) (*stream, *failure) {
	if err := s.streams.watch(ctx, s.store); err != nil {
		return nil, s.storeFailure(err)
	}
	st := &stream{server: s, request: *r, legacy: legacy, events: make(chan *event, streamBacklog), stale: make(chan struct{}, 1)}
	st.keys = slices.DeleteFunc([]Key{everyoneKey, {Caller: r.key.Caller}, r.key, r.protocolKey}, func(k Key) bool { return k == Key{} })
	if r.session.Revision > 0 {
		st.sessionID = r.session.ID
	}
	s.streams.add(st)
	return st, nil
}

func (st *stream) close() { st.server.streams.remove(st) }

func (st *stream) offer(e *event) {
	select {
	case st.events <- e:
	default:
		st.markStale()
	}
}

func (st *stream) markStale() {
	select {
	case st.stale <- struct{}{}:
	default:
	}
}

// run sends notifications until the client leaves, its credentials expire, its
// protocol session ends or the server shuts down.
func (st *stream) run(ctx context.Context, to sink) {
	ticker := time.NewTicker(min(streamInterval, max(st.server.ttl/2, 100*time.Millisecond)))
	defer ticker.Stop()
	if who := st.request.who; who != nil && !who.Expires.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, who.Expires)
		defer cancel()
	}
	for {
		var err error
		select {
		case e := <-st.events:
			err = st.handle(ctx, e, to)
		case <-st.stale:
			err = errors.Join(to.listChanged(), st.checkExpiry(ctx, to))
		case <-ticker.C:
			err = errors.Join(to.keepAlive(), st.checkExpiry(ctx, to))
		case <-st.server.streams.closed:
			for len(st.events) > 0 && err == nil {
				err = st.handle(ctx, <-st.events, to)
			}
			return
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (st *stream) handle(ctx context.Context, e *event, to sink) error {
	r := &st.request
	if e.Key == r.key && (e.SessionID != "" || e.Ended) {
		st.sessionID = e.SessionID
	}
	told := st.legacy && e.Told == r.client
	if e.Changed && !told || len(e.Flipped) > 0 && (e.Except == Key{} || e.Except != r.key) && st.couldSee(ctx, e) {
		if err := to.listChanged(); err != nil {
			return err
		}
	}
	if e.Ended && e.Key == r.protocolKey {
		return ErrNoSuchSession
	}
	return nil
}

// couldSee reports whether the client would see one of the event's tools, were
// it not for the revocations that the event is about. In doubt, it could.
func (st *stream) couldSee(ctx context.Context, e *event) bool {
	r := &st.request
	if r.catalog = st.server.catalog.Load(); st.server.read(ctx, r, 0) != nil {
		return true
	}
	f := r.facts
	switch f.state = f.clone(); {
	case e.Key == everyoneKey:
		f.everyone = nil
	case e.Key.Session == "":
		f.caller.Revoked = nil
	default:
		f.session.Revoked, f.session.Locked = nil, false
	}
	return slices.ContainsFunc(e.Flipped, func(name ToolName) bool { return f.visible(r.catalog.byName[name]) })
}

func (st *stream) checkExpiry(ctx context.Context, to sink) error {
	r := &st.request
	if st.sessionID == "" && r.protocolKey.Session == "" {
		return nil
	}
	switch err := st.server.read(ctx, r, 0); {
	case errors.Is(err, ErrNoSuchSession):
		return err
	case err != nil:
		st.server.log.Warn("stream could not check its session", "error", err)
	case st.sessionID != "" && st.sessionID != r.session.ID:
		st.sessionID = ""
		return to.listChanged()
	}
	return nil
}

// subscription is the sink of a subscriptions/listen.
type subscription interface {
	sink
	// complete tells the client that the server has ended the subscription.
	complete()
}

// accompany runs the stream beside hold, in which mcp-go serves a
// subscriptions/listen. Nothing may be sent before mcp-go's acknowledgement.
func (st *stream) accompany(ctx context.Context, acknowledged <-chan struct{}, to subscription, hold func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		defer cancel()
		select {
		case <-acknowledged:
			if st.run(ctx, to); ctx.Err() == nil {
				to.complete()
			}
		case <-ctx.Done():
		}
	})
	hold(ctx)
	cancel()
	running.Wait()
}
