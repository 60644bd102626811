package runtime

// What a request owes to its host: its conversation, its disclosure and the form of its result.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/host"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/task"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// conversationKey is the member of _meta in which any client can name its conversation.
const conversationKey = "nitrogen/conversation"

// likelyHost returns the request's host before the store is read. For a client with an Mcp-Session-Id that is a guess.
func (r *request) likelyHost() *host.Host {
	if r.sender.ID != "" {
		return host.Named(r.server.sessions.LikelyClient(r.sender.ProtocolKey))
	}
	return host.Named(r.profile().Name)
}

// adoptHost works out all that depends on the host, and that the read of the store depends on in turn.
func (r *request) adoptHost(h *host.Host) {
	from, server := &r.sender, r.server
	from.host, from.Session = h, r.ownSession
	r.view = session.View{Catalog: from.catalog()}

	from.conversation = r.message.MetaText(conversationKey)
	if key := h.ConversationKey.Is; key != "" {
		from.conversation = cmp.Or(from.conversation, r.message.MetaText(key))
	}
	if from.local != nil {
		from.conversation = cmp.Or(from.conversation, from.local.conversation)
	}
	keepsNoSession := !from.Session.Exists() || h.SessionPerCall.Is
	if from.conversation != "" && keepsNoSession && (server.needsSessions || server.config.handles) {
		from.UseConversation(from.conversation)
	}
	from.trails = r.trails()
	if r.message.Calls() {
		r.readToolCall()
	}
}

// catalog returns the one that the sender's host gets.
func (s *sender) catalog() *policy.Catalog {
	if s.host.Lists.Is == host.Never {
		return s.server.catalog.Load().Inline()
	}
	return s.server.catalog.Load()
}

// mayLackSession reports whether a request that names no session is served all the same. A host that has
// forms only at 2026-07-28 must not be sent back to initialize, and its calls name a session by their conversation.
func (r *request) mayLackSession() bool {
	h := r.sender.host
	staysModern := r.message.Modern && h.Forms.Is == host.ModernForms && h.ConversationKey.Is != ""
	return !r.server.needsSessions || staysModern || r.message.IsAboutTask()
}

// askable returns what the client can be asked.
func (r *request) askable() policy.Profile {
	client := r.profile()
	if r.sender.host.Forms.Is == host.BrokenForms {
		client.Forms, client.URLs = false, false
	}
	return client
}

// ignoredArguments returns those that the sender's host adds to a call.
func (s *sender) ignoredArguments() []string {
	if added := s.host.AddedArgument.Is; added != "" {
		return append(slices.Clip(s.server.config.ignoredArguments), added)
	}
	return s.server.config.ignoredArguments
}

// withoutOutputSchemas returns a list for a host that drops the text beside structured content. A
// result that has the server's notes comes to it as text alone, which no output schema would allow.
func (r *request) withoutOutputSchemas(listed []*policy.Tool) []*policy.Tool {
	catalog := r.view.Catalog
	if !r.sender.host.DropsText.Is || catalog.Disclosure() == policy.Dynamic && len(catalog.Gates()) == 0 {
		return listed
	}
	for i, t := range listed {
		plain := *t
		plain.Output, plain.Members = "", maps.Clone(t.Members)
		delete(plain.Members, "outputSchema")
		plain.Listing, _ = r.server.config.listing(&plain) // it has been listed with more
		listed[i] = &plain
	}
	return listed
}

// withNotes returns the outcome of a tool's call with the server's notes in it.
func (c *call) withNotes(o wire.Outcome) wire.Outcome {
	return c.notes.AddTo(o, c.request.view.Catalog, c.request.sender.host)
}

// The waits for a host that does not wait for its own list.
const (
	relistTimeout = time.Second
	// relistGrace is for it to take in the list that it has been sent.
	relistGrace = 200 * time.Millisecond
)

// announceAndWait tells of the lists that a call has changed. If the host would give the model its next step before
// it had the new tools, the reply waits until it has listed them.
func (c *call) announceAndWait(ctx context.Context) {
	r := c.request
	if r.sender.host.Lists.Is != host.OneStepLate || r.view.Catalog.Disclosure() != policy.Dynamic || !c.notes.HasNewTools() {
		r.announce(ctx, c.listChanges)
		return
	}
	listed, stop := r.server.hub.Subscribe(r.sender.label())
	defer stop()
	r.announce(ctx, c.listChanges)
	select {
	case <-listed:
		time.Sleep(relistGrace)
	case <-time.After(relistTimeout):
	case <-ctx.Done():
	}
}

// noteListed ends the wait of announceAndWait.
func (r *request) noteListed() {
	if r.sender.host.Lists.Is == host.OneStepLate {
		r.server.hub.Wake(r.sender.label())
	}
}

// repeatGrace is how long a task runs on for a repeat of its call, if its host has not said why it cancelled that.
const repeatGrace = 20 * time.Second

// wasStopped reports whether the request of ctx has surely been taken back. A client that has run out of time, or has gone, has not done that.
func wasStopped(ctx context.Context, by *host.Host) bool {
	return isCancelledOutright(ctx) && !by.CancelsAlike.Is
}

func isCancelledOutright(ctx context.Context) bool {
	cause := context.Cause(ctx)
	return errors.Is(cause, transport.ErrCancelled) && !errors.Is(cause, transport.ErrTimedOut)
}

// leaveTaskForRepeat keeps a task for a repeat of its call, if the client has given up waiting for it.
func (c *call) leaveTaskForRepeat(ctx context.Context, as task.Call, id string) {
	server := c.request.server
	if !transport.Cancelled(ctx) || wasStopped(ctx, c.request.sender.host) {
		return
	}
	var stopAfter time.Duration
	if isCancelledOutright(ctx) {
		stopAfter = repeatGrace
	}
	err := server.tasks.LeaveUncollected(ctx, as, id, stopAfter)
	if err != nil && stopAfter > 0 {
		_, _, err = server.tasks.Cancel(ctx, task.Ref(id))
	}
	if err != nil {
		server.log.Warn("a task runs on, and a repeat of its call may not find it", "tool", c.tool.Name, "error", err)
	}
}
