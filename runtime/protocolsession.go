package runtime

// A client of the initialize era says things about itself once, and expects any
// replica to remember them: its capabilities, its log level, its subscriptions.

import (
	"context"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// maxForwardedID bounds the request id that a client can have sent to every replica.
const maxForwardedID = 1 << 10

// Session implements [wire.Tools].
func (r *request) Session() wire.Session {
	if r.sender.local != nil {
		return r.sender.local.describe()
	}
	described := wire.Session{ID: r.sender.ProtocolKey.Session, Handshake: r.handshake}
	if r.protocolState != nil {
		described.Profile = wire.CompleteProfile(r.protocolState.Session.Client, r.sender.ID)
	}
	return described
}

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
		r.initialized = r.sender.local.profile.Initialize(client, handshake)
		return nil
	}
	if r.sender.ID == "" {
		return nil // the server mints none
	}
	kept := handshake
	if !r.server.protocol.KeepsHandshakes() {
		kept = nil
	}
	begun, err := r.server.sessions.Initialize(ctx, &r.sender.Names, client, kept)
	if err != nil {
		return r.server.sessions.Failure(err)
	}
	r.protocolState, r.handshake, r.initialized = begun, handshake, true
	return nil
}

// endProtocolSession ends the session of the sender's Mcp-Session-Id.
func (r *request) endProtocolSession(ctx context.Context) *wire.Failure {
	sessions := r.server.sessions
	ended, err := sessions.EndName(ctx, r.sender.ProtocolKey, r.sender.label(), r.server.config.handles)
	if err != nil {
		return sessions.Failure(err)
	}
	if r.handshake != nil {
		if err := sessions.PutHandshake(ctx, &r.sender.Names, nil); err != nil {
			r.server.log.Warn("an ended session's handshake is left to expire", "error", err)
		}
	}
	if ended {
		r.server.protocol.SessionEnded(ctx, r.Session())
	}
	return nil
}

// forwardCancellation passes a notifications/cancelled on to the replica that runs the request.
func (r *request) forwardCancellation(ctx context.Context, id wire.ID) wire.Reply {
	if !r.server.config.sharesStore || r.sender.ID == "" || len(id) > maxForwardedID {
		return wire.Accepted
	}
	if err := r.server.sessions.Publish(ctx, notify.Event{Key: r.sender.ProtocolKey, Cancelled: id, TimedOut: r.message.CancelsForTime()}); err != nil {
		return r.server.sessions.Failure(err).Reply("")
	}
	return wire.Accepted
}

// SetLogLevel implements [wire.Service].
func (r *request) SetLogLevel(ctx context.Context, level string) *wire.Failure {
	return r.editProfile(ctx, func(p *policy.Profile) *wire.Failure {
		p.LogLevel = level
		return nil
	})
}

// Subscribe implements [wire.Service].
func (r *request) Subscribe(ctx context.Context, uri string) *wire.Failure {
	resource, _ := r.view.Catalog.Resolve(uri)
	if refusal := r.refuseUnlessVisible(ctx, policy.KindResource, uri, resource); refusal != nil {
		return refusal
	}
	return r.editProfile(ctx, session.Subscribing(uri, true))
}

// Unsubscribe implements [wire.Service].
func (r *request) Unsubscribe(ctx context.Context, uri string) *wire.Failure {
	return r.editProfile(ctx, session.Subscribing(uri, false))
}

// editProfile edits the client's profile, and tells its streams.
func (r *request) editProfile(ctx context.Context, edit session.ProfileEdit) *wire.Failure {
	if r.sender.local != nil {
		return r.sender.local.profile.Edit(edit)
	}
	if r.sender.ID == "" {
		return wire.NoProtocolSession
	}
	return r.server.sessions.EditProfile(ctx, r.sender.ProtocolKey, r.protocolState, edit)
}
