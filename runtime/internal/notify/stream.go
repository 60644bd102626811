package notify

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// ErrEnded is the error of [Listener.Read] when the client's protocol session is no more.
var ErrEnded = errors.New("the protocol session has ended")

// Listener is a client that wants to hear of changes that it was not told of with
// a reply: one with a GET, a subscriptions/listen, or a stdio connection.
type Listener struct {
	// Key is its session's, and ProtocolKey that of its Mcp-Session-Id, if it has one.
	Key, ProtocolKey Key
	// Name is what [Event.Told] calls it. It is empty if no reply tells it anything.
	Name string
	// Wants are the lists that it wants to hear of.
	Wants policy.Lists
	// Subscription is the id of a subscriptions/listen.
	Subscription wire.ID
	// Expires is when its credentials do, or zero.
	Expires    time.Time
	SessionTTL time.Duration
	// Read reads its session again, without extending its life.
	Read func(context.Context) (View, error)
	// Publish is set if the client may have other streams with the same ProtocolKey.
	Publish func(Event)
	Log     *slog.Logger
}

// View is what one read of a listener's session found.
type View struct {
	Catalog *policy.Catalog
	Facts   policy.Facts
	// Subscriptions returns the URIs that the client watches.
	Subscriptions func() []string
}

// Stream is a [wire.Stream] for one listener.
type Stream struct {
	hub      *Hub
	listener Listener
	view     View
	// sessionID is that of the last session known to hold something.
	sessionID string
	inbox     inbox
	siblings  *siblings
	expiries  expiries
}

// Open starts to collect a listener's events. The hub must be watching.
func (h *Hub) Open(listener Listener, view View) *Stream {
	s := &Stream{hub: h, listener: listener, view: view, inbox: inbox{arrived: make(chan struct{}, 1)}}
	if session := &view.Facts.State.Session; session.Revision > 0 {
		s.sessionID = session.ID
	}
	h.add(s)
	if listener.Publish != nil {
		s.siblings = newSiblings(func(p Presence) { s.listener.Publish(Event{Key: s.listener.ProtocolKey, Presence: &p}) })
	}
	return s
}

// Close implements [wire.Stream].
func (s *Stream) Close() {
	s.hub.remove(s)
	s.siblings.tell(closed)
}

// keys returns those whose events concern the stream.
func (s *Stream) keys() []Key {
	own := s.listener.Key
	return slices.DeleteFunc([]Key{Everyone, {Caller: own.Caller}, own, s.listener.ProtocolKey}, func(k Key) bool { return k == Key{} })
}

// Run sends notifications until the client leaves, its credentials expire, its
// protocol session ends or the hub closes.
func (s *Stream) Run(ctx context.Context, to wire.Peer) {
	// On each tick it also checks whether its session has expired, for which the store has no event.
	ticker := time.NewTicker(min(wire.KeepAliveInterval, max(s.listener.SessionTTL/2, 100*time.Millisecond)))
	defer ticker.Stop()
	defer s.expiries.stop()
	var expired <-chan time.Time
	if !s.listener.Expires.IsZero() {
		expired = time.After(time.Until(s.listener.Expires))
	}
	for {
		var err error
		select {
		case <-s.expiries.alarm(s.view):
			err = s.tellExpired(ctx, to)
		case <-s.inbox.arrived:
			err = s.drain(ctx, to)
		case <-ticker.C:
			err = errors.Join(to.KeepAlive(), s.tell(to, s.siblings.tick()), s.checkSession(ctx, to))
		case <-s.hub.closed:
			_ = s.drain(ctx, to) // the stream ends either way
			return
		case <-expired:
			if s.listener.Subscription != "" {
				// Some clients do not listen again. A list at least makes them renew their credentials.
				_ = s.tell(to, policy.AllLists) // the stream ends either way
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

// drain tells of all that has arrived.
func (s *Stream) drain(ctx context.Context, to wire.Peer) error {
	events, missed := s.inbox.take()
	for _, e := range events {
		if err := s.handle(ctx, e, to); err != nil {
			return err
		}
	}
	if !missed {
		return nil
	}
	if s.siblings != nil {
		clear(s.siblings.newer)
	}
	_ = s.reread(ctx) // for its expiries; after an error, the next tick tries again
	return errors.Join(s.tell(to, policy.AllLists), s.tellUpdated(ctx, to, ""), s.checkSession(ctx, to))
}

func (s *Stream) handle(ctx context.Context, e *Event, to wire.Peer) error {
	own := s.listener.Key
	if e.Key == own && (e.SessionID != "" || e.Ended) {
		s.sessionID = e.SessionID
	}
	var changed policy.Lists
	switch {
	case e.Presence != nil && s.siblings != nil:
		return s.send(to, s.siblings.hear(*e.Presence))
	case e.Updated != "" && !s.siblings.speaks():
	case e.Updated != "":
		return s.tellUpdated(ctx, to, e.Updated)
	case e.Rescheduled && e.Key == own:
		s.reschedule(ctx, e.NextExpiry)
	case e.Reread:
		return s.checkSession(ctx, to)
	case e.Role != "" && !s.hasRole(ctx, e.Role):
	case e.was != nil:
		changed = s.redefined(ctx, e)
	case len(e.Flipped) > 0 && (e.Except == Key{} || e.Except != own):
		changed = s.couldSee(ctx, e)
	case e.Told == "" || e.Told != s.listener.Name:
		changed = e.Changed & s.view.Catalog.Varying()
	}
	if err := s.tell(to, changed); err != nil {
		return err
	}
	if e.Ended && e.Key == s.listener.ProtocolKey {
		return ErrEnded
	}
	return nil
}

func (s *Stream) tell(to wire.Peer, changed policy.Lists) error {
	if !s.siblings.speaks() {
		s.siblings.withheld |= changed
		return nil
	}
	return s.send(to, changed)
}

func (s *Stream) send(to wire.Peer, changed policy.Lists) error {
	err := wire.SendListChanged(to, changed&s.listener.Wants, s.listener.Subscription)
	if err == nil && s.siblings != nil {
		s.siblings.told |= changed
	}
	return err
}

// reread brings the stream's view up to date. After an error it is as it was.
func (s *Stream) reread(ctx context.Context) error {
	view, err := s.listener.Read(ctx)
	if err == nil {
		s.expiries.pass(&s.view)
		s.view = view
	}
	return err
}

// hasRole reports whether the client's credentials or its session hold a role. When in doubt, they do.
func (s *Stream) hasRole(ctx context.Context, role string) bool {
	if slices.Contains(s.view.Facts.Roles, role) {
		return true
	}
	// Only a session that holds something can have been granted it.
	return s.sessionID != "" && (s.reread(ctx) != nil || s.view.Facts.State.Session.Roles.Has(role))
}

// couldSee returns the lists in which the client would see one of the event's
// tools, were it not for the revocations that the event is about.
func (s *Stream) couldSee(ctx context.Context, e *Event) (changed policy.Lists) {
	if s.reread(ctx) != nil {
		return policy.AllLists
	}
	catalog := s.view.Catalog
	concerned := catalog.Varying()
	unrevoked := s.view.Facts.At(s.view.Facts.State.Clone())
	switch {
	case e.Key == Everyone:
		unrevoked.Everyone = nil
		concerned = policy.AllLists // even a fixed list follows these
	case e.Key.Session == "":
		unrevoked.State.Caller.Revoked = nil
	default:
		unrevoked.State.Session.Revoked = nil
		unrevoked.State.Session.Locked = false
	}
	for _, name := range e.Flipped {
		t := catalog.Named(name)
		if t != nil && catalog.Listed(&unrevoked, t) {
			changed |= t.Kind.List()
		}
	}
	return changed & concerned
}

// redefined returns the tool list if a change of catalogue alters the client's.
func (s *Stream) redefined(ctx context.Context, e *Event) policy.Lists {
	if s.reread(ctx) != nil {
		return policy.ToolList
	}
	same := func(a, b *policy.Tool) bool { return bytes.Equal(a.Listing.Definition, b.Listing.Definition) }
	was, now := e.was.Like(s.view.Catalog), e.now.Like(s.view.Catalog)
	if slices.EqualFunc(was.List(s.view.Facts, policy.KindTool), now.List(s.view.Facts, policy.KindTool), same) {
		return 0
	}
	return policy.ToolList
}

// tellUpdated tells of the subscribed URI with the given digest or, for "", of each.
func (s *Stream) tellUpdated(ctx context.Context, to wire.Peer, digest string) (err error) {
	for _, uri := range s.view.Subscriptions() {
		if digest != "" && digest != seal.Digest(uri) || s.reread(ctx) != nil {
			continue
		}
		resource, _ := s.view.Catalog.Resolve(uri)
		if s.view.Facts.Visible(resource) {
			err = errors.Join(err, wire.SendResourceUpdated(to, uri, s.listener.Subscription))
		}
	}
	return err
}

// checkSession reads the session again, if there is one that could have expired.
func (s *Stream) checkSession(ctx context.Context, to wire.Peer) error {
	if s.sessionID == "" && s.listener.ProtocolKey.Session == "" {
		return nil
	}
	err := s.reread(ctx)
	switch {
	case errors.Is(err, ErrEnded):
		return err
	case err != nil:
		s.listener.Log.Warn("stream could not check its session", "error", err)
	case s.sessionID != "" && s.sessionID != s.view.Facts.State.Session.ID:
		s.sessionID = ""
		return s.tell(to, s.view.Catalog.Varying())
	}
	return nil
}
