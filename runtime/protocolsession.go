package runtime

// A client of the initialize era says things about itself once, and expects any
// replica to remember them: its capabilities, its log level, its subscriptions.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

const (
	maxSubscriptions = 100
	// maxForwardedID bounds the request id that a client can have sent to every replica.
	maxForwardedID = 1 << 10
)

// Session implements [wire.Tools].
func (r *request) Session() wire.Session {
	if r.sender.local != nil {
		return r.sender.local.describe()
	}
	session := wire.Session{ID: r.sender.protocolKey.Session, Handshake: r.handshake, Spelt: r.sender.id}
	if r.protocolState != nil {
		session.Profile = r.protocolState.Session.Client
		session.Traits = wire.TraitsIn(r.sender.id)
	}
	return session
}

// Introduce implements [wire.Introducer].
func (r *request) Introduce() mcp.InitializeParams { return wire.Introduction(r.message, r.Session()) }

// profile returns what the client has said of itself, in either era.
func (r *request) profile() policy.Profile {
	if r.message.Modern {
		return r.message.Client
	}
	return r.Session().Profile
}

// Initialize implements [wire.Service].
func (r *request) Initialize(ctx context.Context, client policy.Profile, handshake []byte) *wire.Failure {
	if r.sender.local != nil {
		r.initialized = r.sender.local.initialize(client, handshake)
		return nil
	}
	if !r.sender.hasID() {
		return nil // the server mints none
	}
	client.Traits = policy.Traits{} // the id has them
	sessions := r.server.sessions
	if r.server.protocol.KeepsHandshakes() {
		if _, err := sessions.replace(ctx, r.sender.handshakeKey(), handshake, nil); err != nil {
			return sessions.failure(err)
		}
	}
	begun, err := sessions.update(ctx, r.sender.protocolKey, policy.NoState, terms.Terms{}, func(current *policy.State) (*policy.State, []notify.Event, error) {
		next := r.view.begin(current)
		next.Session.Client = client
		return next, nil, nil
	})
	if err != nil {
		return sessions.failure(err)
	}
	r.protocolState, r.handshake, r.initialized = begun, handshake, true
	return nil
}

// endProtocolSession ends the session of the sender's Mcp-Session-Id.
func (r *request) endProtocolSession(ctx context.Context) *wire.Failure {
	sessions := r.server.sessions
	ended, err := r.server.endName(ctx, r.sender.protocolKey, r.sender.label())
	if err != nil {
		return sessions.failure(err)
	}
	if r.handshake != nil {
		if _, err := sessions.replace(ctx, r.sender.handshakeKey(), nil, nil); err != nil {
			r.server.log.Warn("an ended session's handshake is left to expire", "error", err)
		}
	}
	if ended {
		r.server.protocol.SessionEnded(ctx, r.Session())
	}
	return nil
}

// endName ends the session of an Mcp-Session-Id or of a connection. If a call has
// given out that session's handle, the state stays for whoever has the handle.
func (s *Server) endName(ctx context.Context, key Key, told string) (ended bool, _ error) {
	if !s.config.handles {
		return s.sessions.end(ctx, key, told)
	}
	found, err := s.sessions.read(ctx, query{session: key})
	if err != nil {
		return false, err
	}
	_, err = s.sessions.update(ctx, key, found.session, terms.Terms{Restricts: true}, func(current *policy.State) (*policy.State, []notify.Event, error) {
		ended = current.Exists() && !current.Session.HandleOnly
		if !ended {
			return current, nil, nil
		}
		if current.Session.Revision == 0 {
			return &policy.State{Caller: current.Caller}, endEvents(key, told), nil
		}
		next := current.Clone()
		next.Session.HandleOnly, next.Session.Client = true, policy.Profile{}
		return next, []notify.Event{{Key: notify.Key(key), Reread: true}}, nil
	})
	return ended, err
}

// forwardCancellation passes a notifications/cancelled on to the replica that runs the request.
func (r *request) forwardCancellation(ctx context.Context, id wire.ID) wire.Reply {
	if !r.server.config.sharesStore || !r.sender.hasID() || len(id) > maxForwardedID {
		return wire.Accepted
	}
	if err := r.server.sessions.publish(ctx, notify.Event{Key: notify.Key(r.sender.protocolKey), Cancelled: id}); err != nil {
		return r.server.sessions.failure(err).Reply("")
	}
	return wire.Accepted
}

// SetLogLevel implements [wire.Service].
func (r *request) SetLogLevel(ctx context.Context, level string) *wire.Failure {
	return r.remember(ctx, func(p *policy.Profile) *wire.Failure {
		p.LogLevel = level
		return nil
	})
}

// Subscribe implements [wire.Service].
func (r *request) Subscribe(ctx context.Context, uri string) *wire.Failure {
	resource, _ := r.view.catalog.Resolve(uri)
	if refusal := r.refuseUnlessVisible(ctx, policy.KindResource, uri, resource); refusal != nil {
		return refusal
	}
	return r.remember(ctx, func(p *policy.Profile) *wire.Failure {
		others := without(p.Subscriptions, uri)
		if len(others) >= maxSubscriptions {
			return wire.InvalidParams(fmt.Sprintf("A client may have at most %d subscriptions.", maxSubscriptions))
		}
		p.Subscriptions = slices.Concat(others, []string{uri})
		return nil
	})
}

// Unsubscribe implements [wire.Service].
func (r *request) Unsubscribe(ctx context.Context, uri string) *wire.Failure {
	return r.remember(ctx, func(p *policy.Profile) *wire.Failure {
		p.Subscriptions = without(p.Subscriptions, uri)
		return nil
	})
}

func without(uris []string, uri string) []string {
	return slices.DeleteFunc(slices.Clone(uris), func(other string) bool { return other == uri })
}

// profileEdit changes a profile, or leaves it alone and says why.
type profileEdit func(*policy.Profile) *wire.Failure

// remember edits the client's profile, and tells its streams.
func (r *request) remember(ctx context.Context, edit profileEdit) *wire.Failure {
	if r.sender.local != nil {
		return r.sender.local.remember(edit)
	}
	if !r.sender.hasID() {
		return wire.NoProtocolSession
	}
	key := r.sender.protocolKey
	_, err := r.server.sessions.update(ctx, key, r.protocolState, terms.Terms{}, func(current *policy.State) (*policy.State, []notify.Event, error) {
		if !current.Exists() {
			return nil, nil, wire.UnknownSession
		}
		next := current.Clone()
		if failure := edit(&next.Session.Client); failure != nil {
			return nil, nil, failure
		}
		return next, []notify.Event{{Key: notify.Key(key), Reread: true}}, nil
	})
	failure, isFailure := errors.AsType[*wire.Failure](err)
	if isFailure || err == nil {
		return failure
	}
	return r.server.sessions.failure(err)
}
