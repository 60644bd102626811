package runtime

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/auth"
	"github.com/nitrogen/nitrogen/runtime/internal/host"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/projection"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
)

// consultTimeout is the deadline of a when=, waive=, describe= or complete= method's context.
const consultTimeout = 3 * time.Second

// sender is who sent a request, and the session that it names. It is the [session.Host] of the request's views.
type sender struct {
	session.Names
	server *Server
	// caller is nil for a guest.
	caller *Caller
	// header is nil on a byte stream, and local is nil over HTTP.
	header http.Header
	local  *localClient
	// named is the value of the session header, if it came.
	named string
	// host is what is known of the client, and conversation is the id that the request has for its conversation.
	host         *host.Host
	conversation string
	// trails are what its labels are remembered under.
	trails []session.Trail
	// request is nil if an operator is asking on the sender's behalf.
	request *request
}

func (c *Caller) owner() session.Owner {
	if c == nil {
		return session.Owner{}
	}
	return session.Owner{Caller: auth.Identity(c.Identity).Digest(), Client: c.Client}
}

// identify returns the sender of a request that came with the given Mcp-Session-Id
// and value of the session header. Either may be empty.
func (s *Server) identify(caller *Caller, id, header string) sender {
	return sender{Names: caller.owner().Identify(id, header, s.config.sessionPerCaller), server: s, caller: caller, named: header, host: host.Unknown}
}

// label tells the sender from other clients that share its session.
func (s *sender) label() string {
	if s.local != nil {
		return "stream:" + s.local.own.Key.Session
	}
	return "http:" + s.ProtocolKey.Session
}

// newView returns the view of the sender's session, which is yet to be read.
func (s *sender) newView(ctx context.Context, catalog *policy.Catalog) session.View {
	v := session.View{Sessions: s.server.sessions, Host: s, Name: s.Session, Local: s.local != nil, Trails: s.trails, Catalog: catalog}
	// A model that names its own session, or has none, could leave its labels behind.
	v.Facts.EveryLabel = s.server.config.handles || !s.Session.Exists()
	credentials := s.credentials()
	v.Facts.Roles, v.Facts.Scopes = credentials.Roles, credentials.Scopes
	v.Facts.ListsWithoutScopes = s.server.config.scopeChallenges && s.header != nil
	if s.request != nil && len(s.server.config.filters) > 0 {
		v.Facts.Filter = s.newFilter(ctx, v)
	}
	return v
}

// Ask implements [session.Host]. Whatever goes wrong in a when= method hides its tools.
func (s *sender) Ask(ctx context.Context, v session.View, c *policy.Condition) (answer policy.Answer) {
	method := s.reading(ctx, v, policy.Named(ToolName(c.Name)))
	err := method.consult(func() (err error) {
		answer.Holds, err = c.Check(method)
		return err
	})
	if given, isReason := errors.AsType[because](err); isReason {
		return policy.Answer{Because: string(given)}
	}
	if err != nil {
		s.server.log.Error("condition failed, so its tools are hidden", "when", c.Name, "error", s.server.redacted(err))
		return policy.Answer{}
	}
	return answer
}

// reading returns the context of code that may not change the session.
func (s *sender) reading(ctx context.Context, v session.View, t *policy.Tool) *ExecutionContext {
	return &ExecutionContext{ctx: ctx, sender: s, writer: &session.Writer{View: v, Tool: t, ReadOnly: true}}
}

// audit sends an event about the sender and its session.
func (s *sender) audit(ctx context.Context, e AuditEvent) {
	e.Session = refOf(s.Session.Key)
	if s.conversation != "" && len(s.trails) > 0 {
		e.Conversation = s.trails[0].Ref
	}
	if s.caller != nil {
		e.Caller, e.Client = s.caller.Identity, s.caller.Client
	}
	s.server.audit(ctx, e)
}

// AuditChange implements [session.Host].
func (s *sender) AuditChange(ctx context.Context, t *policy.Tool, change policy.Change, confirmed bool) {
	e := changeEvent(t.Name, change, confirmed)
	if change.Until != 0 {
		e.Duration = t.For
	}
	s.audit(ctx, e)
}

// roles returns those in the caller's credentials. A role that a session was granted is not among them.
func (s *sender) roles() []string {
	if s.caller == nil {
		return nil
	}
	return s.caller.Roles
}

// credentials returns the caller's, with the scopes that theirs imply.
func (s *sender) credentials() policy.Credentials {
	if s.caller == nil {
		return policy.Credentials{}
	}
	return policy.Credentials{Roles: s.caller.Roles, Scopes: s.server.config.withImplied(s.caller.Scopes)}
}

// reader returns the caller as the reader of a result.
func (s *sender) reader() *projection.Reader { return &projection.Reader{Roles: s.roles()} }
