package runtime

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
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
	// wants are the lists that it tells of.
	wants lists
	// subscription is the id of a subscriptions/listen, and uris what that watches.
	subscription mcp.RequestId
	uris         []string
	events       chan *event
	stale        chan struct{}
	// sessionID is that of the last session known to hold something.
	sessionID string
}

// sink is a stream's way to its client.
type sink interface {
	sender
	keepAlive() error
}

// openStream starts to collect events; run must follow.
func (s *Server) openStream(ctx context.Context, x *exchange) (*stream, *failure) {
	if err := s.streams.watch(ctx, s.store); err != nil {
		return nil, s.storeFailure(err)
	}
	r := x.request
	st := &stream{server: s, request: *r, wants: r.catalog.present, events: make(chan *event, streamBacklog), stale: make(chan struct{}, 1)}
	if st.request.prepaid = nil; r.modern {
		st.subscribe(x)
	}
	st.keys = slices.DeleteFunc([]Key{everyoneKey, {Caller: r.key.Caller}, r.key, r.protocolKey}, func(k Key) bool { return k == Key{} })
	if r.session.Revision > 0 {
		st.sessionID = r.session.ID
	}
	s.streams.add(st)
	return st, nil
}

// subscribe applies the filter of a subscriptions/listen, and takes from it the
// resources that the acknowledgement must leave out.
func (st *stream) subscribe(x *exchange) {
	filter := &x.Params.Notifications
	for list, wanted := range map[lists]bool{toolList: filter.ToolsListChanged, promptList: filter.PromptsListChanged, resourceList: filter.ResourcesListChanged} {
		if !wanted {
			st.wants &^= list
		}
	}
	uris := filter.ResourceSubscriptions
	filter.ResourceSubscriptions = slices.DeleteFunc(slices.Clone(uris[:min(len(uris), maxSubscriptions)]), func(uri string) bool { return !x.canRead(uri) })
	st.subscription, st.uris = x.ID, filter.ResourceSubscriptions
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
			err = errors.Join(st.tell(to, allLists), st.tellUpdated(ctx, to, ""), st.checkExpiry(ctx, to))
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
	var changed lists
	switch {
	case e.Updated != "":
		return st.tellUpdated(ctx, to, e.Updated)
	case e.Reread:
		return st.checkExpiry(ctx, to)
	case e.was != nil:
		changed = st.redefined(ctx, e)
	case len(e.Flipped) > 0 && (e.Except == Key{} || e.Except != r.key):
		changed = st.couldSee(ctx, e)
	case r.modern || e.Told != r.client:
		changed = e.Changed & r.catalog.varying()
	}
	if err := st.tell(to, changed); err != nil {
		return err
	}
	if e.Ended && e.Key == r.protocolKey {
		return ErrNoSuchSession
	}
	return nil
}

func (st *stream) tell(to sink, changed lists) error {
	return sendListChanged(to, changed&st.wants, st.subscription)
}

// reread brings the stream's facts up to date, and reports whether it could.
func (st *stream) reread(ctx context.Context) bool {
	st.request.catalog = st.server.catalog.Load()
	return st.server.read(ctx, &st.request, 0) == nil
}

// couldSee returns the lists in which the client would see one of the event's
// tools, were it not for the revocations that the event is about.
func (st *stream) couldSee(ctx context.Context, e *event) (changed lists) {
	r := &st.request
	if !st.reread(ctx) {
		return allLists
	}
	f, concerned := r.facts, r.catalog.varying()
	switch f.state = f.clone(); {
	case e.Key == everyoneKey:
		f.everyone, concerned = nil, allLists
	case e.Key.Session == "":
		f.caller.Revoked = nil
	default:
		f.session.Revoked, f.session.Locked = nil, false
	}
	for _, name := range e.Flipped {
		if t := r.catalog.byName[name]; t != nil && r.catalog.listed(f, t) {
			changed |= kinds[t.kind].list
		}
	}
	return changed & concerned
}

// redefined returns the tool list if a change of catalog alters the client's.
func (st *stream) redefined(ctx context.Context, e *event) lists {
	if r := &st.request; st.reread(ctx) && slices.EqualFunc(e.was.list(r.facts, kindTool), e.now.list(r.facts, kindTool), bytes.Equal) {
		return 0
	}
	return toolList
}

// tellUpdated tells of the subscribed URI with the given digest or, for "", of each.
func (st *stream) tellUpdated(ctx context.Context, to sink, updated string) (err error) {
	uris := st.uris
	if !st.request.modern {
		uris = st.request.profile().Subscriptions
	}
	for _, uri := range uris {
		if (updated == "" || updated == digest(uri)) && st.reread(ctx) && st.request.canRead(uri) {
			err = errors.Join(err, to.send(tagged(notification(mcp.MethodNotificationResourceUpdated, map[string]any{"uri": uri}), st.subscription)))
		}
	}
	return err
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
		return st.tell(to, r.catalog.varying())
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
