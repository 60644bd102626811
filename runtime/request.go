package runtime

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/approval"
	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/host"
	"github.com/nitrogen/nitrogen/runtime/internal/limit"
	"github.com/nitrogen/nitrogen/runtime/internal/once"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/internal/task"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/kv"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// request is one message on its way from a transport to its reply. It is the
// [wire.Service] that answers the message.
type request struct {
	server  *Server
	sender  sender
	message *wire.Request
	began   time.Time
	// ownSession is the sender's, before its conversation or a handle has named another.
	ownSession session.Name
	// toolCall is what a tools/call means, out of call_tool and without its handle.
	toolCall disclosure.Call

	// view is what the last read of the store found.
	view session.View
	// protocolState and handshake are those of the sender's Mcp-Session-Id, if it has one.
	protocolState *policy.State
	handshake     []byte
	// cachedAnswers has the answers that when= methods last gave this session.
	cachedAnswers session.CachedAnswers
	// job is set if the request is the copy in which a task runs.
	job *task.Job
	// turn is set while no other call may use the same key under once=.
	turn *once.Turn
	// waitEnds is when the request stops waiting for people. It is zero until it first does.
	waitEnds time.Time
	// initialized says that the request has begun a protocol session.
	initialized bool
}

func (s *Server) newRequest(from sender, message *wire.Request) *request {
	if from.caller != nil && from.caller.Issuer == "" {
		s.sawNoIssuer.Store(true)
	}
	r := &request{server: s, sender: from, message: message, ownSession: from.Session, began: time.Now()}
	r.sender.request, r.view.Catalog = r, from.catalog()
	return r
}

// answer is the prelude of every request, on either transport: it finds which
// session the request is about, and reads that once.
func (r *request) answer(ctx context.Context) wire.Reply {
	r.adoptHost(r.likelyHost())
	if !r.sender.Session.Exists() && !r.mayLackSession() {
		return r.missingSession().Reply(r.message.ID)
	}
	failure := r.read(ctx)
	local := r.sender.local
	if failure == nil && local != nil && !r.message.Modern && r.sender.Session == r.ownSession {
		failure = local.follow(ctx, r)
	}
	if failure != nil {
		return failure.Reply(r.message.ID)
	}
	if local != nil && r.message.Modern {
		local.register(ctx)
	}
	return r.dispatch(ctx)
}

func (r *request) missingSession() *wire.Failure {
	if unsupported := r.message.CheckVersion(); unsupported != nil {
		return unsupported
	}
	if r.message.Modern {
		return wire.NeedsSession(r.server.config.sessionHeader)
	}
	return wire.MissingSession
}

// readToolCall takes from a call what the read of the store depends
// on: its tool, and the handle that names its session.
func (r *request) readToolCall() {
	handles := r.server.config.handles
	r.toolCall = disclosure.Unwrap(r.message, r.view.Catalog, handles, r.sender.roles(), r.sender.ignoredArguments())
	if handles {
		minted, _ := elicit.SplitHandle(r.message.RequestState)
		r.toolCall.Handle = r.sender.UseHandle(r.toolCall.Handle, minted)
	}
}

// dispatch hands the message to package wire, which comes back to the methods of [wire.Service].
func (r *request) dispatch(ctx context.Context) wire.Reply {
	if r.message.Answers() {
		return r.forwardAnswer(ctx)
	}
	if id := r.message.Cancels(); id != "" {
		return r.forwardCancellation(ctx, id)
	}
	reply := r.server.protocol.Answer(ctx, r.message, r)
	if r.initialized {
		r.server.protocol.SessionBegan(ctx, r.Session())
	}
	return reply
}

// read brings the request's view up to date, and extends its session's life. After the
// request's first read, a call gets another only through [call.checkSession].
func (r *request) read(ctx context.Context) *wire.Failure {
	if r.server.config.sharesStore {
		r.server.hub.WatchSoon()
	}
	r.cachedAnswers = r.server.cachedAnswers(ctx, r.sender.Session)
	err := r.load(ctx, true)
	switch {
	case errors.Is(err, ErrNoSuchSession):
		r.auditRefusal(ctx, AuditEvent{Reason: string(policy.UnknownSession)})
		return wire.UnknownSession
	case err != nil:
		r.auditRefusal(ctx, AuditEvent{Reason: string(policy.StoreFailed)})
		return r.server.sessions.Failure(err)
	}
	return nil
}

// load is one round trip to the store, unless the host was guessed wrongly. It returns
// ErrNoSuchSession if the request's Mcp-Session-Id is not known.
func (r *request) load(ctx context.Context, touch bool) error {
	q := r.query(ctx, touch)
	found, err := r.server.sessions.Read(ctx, q)
	if err != nil {
		return err
	}
	if found.Protocol != nil {
		r.protocolState, r.handshake = found.Protocol, found.Handshake
	}
	if found.Protocol != nil && r.message != nil && host.Named(r.profile().Name) != r.sender.host {
		r.adoptHost(host.Named(r.profile().Name))
		if r.query(ctx, touch).Session != q.Session {
			r.cachedAnswers = r.server.cachedAnswers(ctx, r.sender.Session)
			return r.load(ctx, touch)
		}
	}
	r.view.Records = found.Records
	if r.needsRememberedLabels() {
		if err := r.view.Recall(ctx); err != nil {
			return err
		}
	}
	r.view = r.view.Of(ctx, found)
	return nil
}

// query returns what the request reads. It makes the request's view, if that has yet to be made.
func (r *request) query(ctx context.Context, touch bool) session.Query {
	if r.view.Host == nil {
		r.view = r.sender.newView(ctx, r.view.Catalog)
	}
	q := session.Query{Session: r.sender.Session.Key, Touch: touch, Also: r.readAhead()}
	if r.needsRememberedLabels() {
		q.Also = append(q.Also, r.view.MemoryKeys()...)
	}
	if list, via := r.postedQuestions(); via != "" && r.message != nil && r.message.RunsHandler() {
		q.Also = append(q.Also, list.Key())
	}
	// A task outlives its client's Mcp-Session-Id, and keeps what that said.
	if r.sender.ID == "" || r.job != nil {
		return q
	}
	q.Protocol = r.sender.ProtocolKey
	if r.server.protocol.KeepsHandshakes() {
		q.Handshake = r.sender.HandshakeKey()
	}
	return q
}

// readAhead returns the records that the steps of a tool call will need.
// Reading them with the session saves each step a round trip.
func (r *request) readAhead() []kv.Key {
	t := r.view.Catalog.Find(policy.KindTool, r.toolCall.Name)
	if t == nil {
		return nil
	}
	keys := limit.Call{Meter: r.server.meter, Tool: t, View: &r.view}.Keys()
	if t.Task && r.job == nil {
		keys = append(keys, task.ListKey(r.sender.Session))
	}
	if t.NeedsApproval() && r.sender.caller != nil {
		keys = append(keys, approval.AskerKey(r.sender.Owner.Caller))
	}
	if t.NeedsApproval() || r.message.RequestState != "" {
		keys = append(keys, storage.SecretKey)
	}
	return keys
}

// List implements [wire.Tools].
func (r *request) List(_ context.Context, kind policy.Kind) []*policy.Tool {
	listed := r.view.Catalog.List(r.view.Facts, kind)
	r.cachedAnswers.Keep(r.view.Facts.State, r.view.Answers)
	if kind != policy.KindTool {
		return listed
	}
	r.noteListed()
	return r.withoutOutputSchemas(listed)
}

// refuse records that a request for t, which may be nil, is turned away before
// any handler runs. name is as the client spelt it. failure is nil if the reply is a tool error.
func (r *request) refuse(ctx context.Context, kind policy.Kind, name string, t *policy.Tool, event AuditEvent, failure *wire.Failure) {
	audited := ToolName(wire.Clip(kind.Prefix() + name))
	if t != nil {
		audited = t.Name
	} else if kind == policy.KindResource {
		audited = wiring.ResourcePrefix // a URI holds arguments
	}
	reason := policy.Reason(event.Reason)
	if reason == policy.Assertion {
		r.server.log.Error("call refused: it would break an assertion, and nothing else stood in its way",
			"tool", t.Name, "after", event.Names[0])
	}
	event.Tool = audited
	r.auditRefusal(r.describe(ctx, t, failure), event)
	if hooks := policy.TestHooksOf(ctx); hooks != nil {
		hooks.Refused(string(audited), reason)
	}
}

// describe returns the context of an audit event, with what package telemetry needs besides the event.
func (r *request) describe(ctx context.Context, t *policy.Tool, failure *wire.Failure) context.Context {
	described := wire.Observed{Message: r.message, Known: t != nil}
	if failure != nil {
		described.Code = failure.Code
	}
	return wire.WithObserved(ctx, described)
}

func (r *request) auditRefusal(ctx context.Context, e AuditEvent) {
	e.Kind, e.Duration = AuditRefusal, time.Since(r.began)
	r.sender.audit(ctx, e)
}

// refuseUnlessVisible applies the rule to a request that runs no handler.
func (r *request) refuseUnlessVisible(ctx context.Context, kind policy.Kind, name string, t *policy.Tool) *wire.Failure {
	obstacle := r.view.Facts.Obstacle(t)
	if obstacle.Reason == "" {
		return nil
	}
	failure := cmp.Or(r.scopeChallenge(t), wire.NotEnabled(kind, name, r.message.Modern))
	r.refuse(ctx, kind, name, t, obstacleEvent(obstacle), failure)
	return failure
}

// toldWithReply returns the sender's label if its reply is the place for the
// list_changed that it causes. An HTTP client that has gone hears on its other streams.
func (r *request) toldWithReply() string {
	peer := r.message.Peer
	if peer == nil || r.message.Modern || r.sender.Session.ByOtherHandle {
		return ""
	}
	if r.sender.local == nil || r.job != nil {
		select {
		case <-peer.Gone():
			return ""
		default:
		}
	}
	return r.sender.label()
}

// announce sends one notification for each list that the request has changed. It returns those that
// only streams have been told of.
func (r *request) announce(ctx context.Context, n session.ListChanges) (toStreams policy.Lists) {
	if n.Changed == 0 {
		return 0
	}
	return r.view.Announce(ctx, n, r.toldWithReply(), r.message.Peer)
}

// cachedAnswers returns a session's place in the memory of when= methods. The memory is
// right only while this replica hears of what the others do.
func (s *Server) cachedAnswers(ctx context.Context, name session.Name) session.CachedAnswers {
	if s.conditions == nil || !name.Shared() || s.hub.Watch(ctx) != nil {
		return session.CachedAnswers{}
	}
	return s.conditions.Lookup(name.Key)
}

// RefuseSkill implements [wire.Service].
func (r *request) RefuseSkill(ctx context.Context, uri, wanted string) *wire.Failure {
	skill := r.view.Catalog.SkillAt(uri)
	if refusal := r.refuseUnlessVisible(ctx, policy.KindResource, uri, skill); refusal != nil {
		return refusal
	}
	failure := wire.InvalidParams("'" + wire.Clip(uri) + "' is not " + wanted + ".")
	r.refuse(ctx, policy.KindResource, uri, skill, AuditEvent{Reason: string(policy.InvalidArguments)}, failure)
	return failure
}
