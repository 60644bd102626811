package runtime

// A call of a tool with the task option passes the rule and the limits within its request, as
// any other does. Its handler then runs apart from the request, which only waits for it.

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/task"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// beginsTask reports whether the call is to become a task, and is not yet a round of one.
func (c *call) beginsTask() bool { return c.tool.Task && c.request.job == nil }

func (r *request) takesTasks() bool { return r.message.Modern && r.message.Client.Tasks }

// task returns the request's job, or a nil interface.
func (r *request) task() session.Task {
	if r.job == nil {
		return nil
	}
	return r.job
}

// taskRef returns that of the request's job, or "".
func (r *request) taskRef() string {
	if r.job == nil {
		return ""
	}
	return r.job.Ref
}

func (c *call) asTask() task.Call {
	r := c.request
	as := task.Call{Intent: c.intent, Session: r.view.Name, Conversation: r.sender.conversation, State: r.view.Facts.State, Records: r.view.Records}
	as.Needs = c.tool.RequirementOf(r.sender.credentials())
	if as.Conversation == "" && r.sender.local != nil {
		as.Conversation = r.sender.local.own.Handle
	}
	return as
}

// joinTask answers a call that a task is already running, or for whose
// task there is no room. It returns nil for any other.
func (c *call) joinTask(ctx context.Context) *outcome {
	if !c.beginsTask() {
		return nil
	}
	id, err := c.request.server.tasks.Find(ctx, c.asTask())
	if id == "" {
		return c.refuseIf(ctx, err)
	}
	return c.join(ctx, id)
}

// join answers a call with the task that an earlier one has begun.
func (c *call) join(ctx context.Context, id string) *outcome {
	if refusal := c.spendState(ctx); refusal != nil {
		return refusal
	}
	c.audit(ctx, AuditEvent{Kind: AuditTask, Task: task.Ref(id), Reason: "joined"})
	if err := c.request.server.tasks.Collect(ctx, c.asTask()); err != nil {
		return c.refuseIf(ctx, err)
	}
	defer c.leaveTaskForRepeat(ctx, c.asTask(), id)
	return c.answerWithTask(ctx, id, &c.reporter)
}

// startTask takes the call through its remaining steps, and leaves its handler running.
func (c *call) startTask(ctx context.Context) *outcome {
	r, server := c.request, c.request.server
	if refusal := c.checkLimits(ctx); refusal != nil {
		return refusal
	}
	if err := server.hub.Watch(ctx); err != nil {
		return c.refuseIf(ctx, err)
	}
	lasting, work, failure := server.tracker.Start(context.WithoutCancel(ctx), "", "", transport.CallWork)
	if failure != nil {
		return c.refuseWithFailure(ctx, policy.ShuttingDown, failure)
	}
	done := func() {
		work.Answered()
		work.Done()
	}
	job, other, err := server.tasks.Start(lasting, c.asTask(), r.sender.local != nil)
	if job == nil {
		done()
		if err != nil {
			return c.refuseIf(ctx, err)
		}
		return c.join(ctx, other)
	}

	r.view.Records = r.view.Records.Without(task.ListKey(r.view.Name)) // it is out of date, and the job would keep it alive
	first, relay := c.detach(job)
	leave := sync.OnceFunc(relay.Leave)
	defer leave()
	if r.takesTasks() {
		leave() // the extension has no progress or log messages for a task
	}
	go job.Watch()
	// A client that takes back its call has no id to cancel the task by.
	defer context.AfterFunc(ctx, func() {
		if wasStopped(ctx, r.sender.host) {
			job.Cancel()
		}
	})()
	running, refusal := first.prepare(job.Context())
	r.turn = first.request.turn
	// The task's last word is for any call that has joined it meanwhile.
	if refusal == startOver {
		defer done()
		job.Finish(task.End{
			Outcome: wire.ToolError(c.tool.String() + " was not run, since its session changed while it waited. Call it again."),
		})
		return startOver // only now, or the call would join its own task
	}
	if refusal != nil {
		lastWord := first.withNotes(refusal.Clone())
		go func() {
			defer done()
			job.Finish(task.End{Outcome: lastWord})
		}()
		c.listChanges.Changed |= first.listChanges.Changed
		return refusal
	}
	c.notes = disclosure.Notes{} // the task's result has them
	r.turn = nil                 // the task ends it
	first.audit(ctx, AuditEvent{Kind: AuditTask, Task: job.Ref, Reason: "started"})
	go func() {
		defer done()
		first.runTask(running)
	}()
	defer c.leaveTaskForRepeat(ctx, c.asTask(), job.ID)
	return c.answerWithTask(ctx, job.ID, nil) // the job itself reports to this client
}

// retarget deals with a round of a task that is no longer the call that
// the task was listed as, since its session has changed.
func (c *call) retarget(ctx context.Context) *outcome {
	if c.startsJob {
		return startOver // calls that have joined it are for the session as it was, and nobody has been asked anew
	}
	return c.refuseIf(ctx, c.request.job.Relist(ctx, c.asTask()))
}

// detach returns the call as a round of a task, in a request of its own.
func (c *call) detach(job *task.Job) (*call, *wire.Relay) {
	detached := *c.request
	detached.job = job
	var relay *wire.Relay
	detached.message, relay = c.request.message.Detached()

	first := detached.newCall(c.in, session.ListChanges{})
	first.reviewResult, first.origin, first.notes = c.reviewResult, c.origin, c.notes
	first.allowed, first.startsJob = c.allowed, true
	*first.round.Earlier() = *c.round.Earlier()
	first.fields.add(c.fields.all())
	return first, relay
}

// runTask runs the rounds of a task, of which c is the first, and records its end.
func (c *call) runTask(ctx context.Context) {
	r := c.request
	o := c.run(ctx)
	ctx = r.job.Context()
	c, o = c.followPages(ctx, o)
	for o.Asks() {
		r.announce(ctx, c.listChanges)
		c.listChanges = session.ListChanges{}
		in := c.in
		answers, err := r.job.Ask(o.Result.InputRequests)
		if err != nil {
			o = c.unfinished(err)
			break
		}
		if refusal := c.checkSession(ctx, readAgain); refusal != nil {
			o = refusal
			break
		}
		in.MultiRoundTripParams = mcp.MultiRoundTripParams{RequestState: o.Result.RequestState, InputResponses: answers}
		c = r.newCall(in, session.ListChanges{})
		c, o = c.followPages(ctx, c.perform(ctx))
	}
	r.endTurn()
	untold := r.announce(ctx, c.listChanges)
	r.job.Finish(task.End{
		Outcome: c.withNotes(o.Outcome), Ran: true, Succeeded: o.succeeded, Changed: untold, Roles: c.secretsFor, Overdue: c.overdue,
	})
}

// answerWithTask gives the client a task, or waits for it. reporter gets its progress, and may be nil.
func (c *call) answerWithTask(ctx context.Context, id string, reporter *wire.Reporter) *outcome {
	if c.request.takesTasks() {
		return &outcome{Outcome: c.taskAccess().Created(ctx, id)}
	}
	return c.awaitTask(ctx, id, reporter)
}

// followTask answers a call that is about a task which has begun: one of await_task or
// cancel_task, or one that brings the answers to a task's questions. It returns nil for any other.
func (c *call) followTask(ctx context.Context, badState *wire.Failure) *outcome {
	var builtin *policy.Tool
	if c.in.Kind == policy.KindTool && c.tool == nil {
		builtin = c.request.view.Catalog.Builtin(c.in.Name)
	}
	switch {
	case builtin != nil && badState != nil:
		return c.refuseWithFailure(ctx, policy.BadRequestState, badState)
	case builtin != nil:
		return c.useTaskTool(ctx, builtin)
	case c.round.Task() != "" && c.tool != nil:
		return c.awaitTask(ctx, c.round.Task(), &c.reporter)
	}
	return nil
}

// useTaskTool serves await_task and cancel_task.
func (c *call) useTaskTool(ctx context.Context, builtin *policy.Tool) *outcome {
	c.tool = builtin
	bound, err := builtin.InputSchema.Bind(c.in.Arguments, func() any { return new(task.ToolInput) })
	if err != nil {
		return c.refuseWithText(ctx, policy.InvalidArguments, err.Error())
	}
	id := bound.(*task.ToolInput).ID
	if builtin.Name == wire.AwaitTool {
		return c.awaitTask(ctx, id, &c.reporter)
	}
	o, err := c.taskAccess().CancelAndWait(ctx, id)
	return cmp.Or(c.refuseIf(ctx, err), &outcome{Outcome: o})
}

// awaitTask waits for a task on behalf of a client without the extension, and passes its questions on.
func (c *call) awaitTask(ctx context.Context, id string, reporter *wire.Reporter) *outcome {
	r := c.request
	defer c.reporter.Close()
	var answers mcp.InputResponses
	if c.round.Task() != "" {
		answers = c.round.Earlier().ForRawHandler(c.in.InputResponses).InputResponses
	}
	_ = r.server.hub.Watch(ctx) // without events, the wait looks every few seconds
	s, err := c.taskAccess().Await(ctx, id, answers, reporter)
	_, isRefusal := errors.AsType[*policy.Refusal](err)
	switch {
	case isRefusal:
		return c.refuseIf(ctx, err)
	case err != nil:
		r.server.log.Error("task not read", "error", err)
		return &outcome{Outcome: task.Unread(c.tool.Name, id)}
	case s.Status == task.InputRequired && c.round.CanAsk(s.Questions) != nil:
		return &outcome{Outcome: s.Unfinished("waits for an answer that this client cannot ask for")}
	case s.Status == task.InputRequired:
		*c.round.Earlier() = elicit.State{Task: id} // what the call itself was asked is the task's now
		return c.sealQuestions(ctx, &outcome{Outcome: wire.Questions(s.Questions, "")})
	case s.Changed != 0 && r.sender.local == nil:
		// Streams have heard of the task's changes, but a client over HTTP may have none.
		c.listChanges = session.ListChanges{
			Changed: c.listChanges.Changed | s.Changed, Published: c.listChanges.Published | s.Changed, Told: r.toldWithReply(),
		}
	}
	return &outcome{Outcome: s.Outcome()}
}

func (c *call) taskAccess() task.Access {
	from := &c.request.sender
	return task.Access{
		Manager: from.server.tasks, Readers: from.Session.Readers(), Roles: from.roles(), Wait: from.server.config.taskWait,
		MayRead: c.mayRead, MayAnswer: c.mayAnswer,
		Cancelled: func(ctx context.Context, tool ToolName, ref string) {
			from.audit(ctx, AuditEvent{Kind: AuditTask, Tool: tool, Task: ref, Reason: "cancel"})
		},
	}
}

// mayRead comes before anything that a task has said goes to the request. It refuses credentials
// that could not have begun the task, and gives the request's session the task's labels.
func (c *call) mayRead(ctx context.Context, s *task.Snapshot) error {
	if !s.Needs.IsMetBy(c.request.sender.credentials()) {
		return policy.Refuse(policy.RoleMissing,
			"This task is only for credentials with the roles and scopes that tool '%s' needs. Do not start it again for that.", s.Tool)
	}
	labels := s.Labels.Without(c.labels...) // a wait reads the task many times
	return c.label(ctx, policy.Named(s.Tool), labels)
}

// mayAnswer applies the rule to the request that answers a task's question, since that makes its handler
// run again. The credentials and the headers are the request's own, and the session is the task's.
func (c *call) mayAnswer(ctx context.Context, s *task.Snapshot) error {
	r := c.request
	origin, err := s.Origin()
	if err != nil {
		return err
	}
	from := r.sender
	from.Session = session.NameOf(session.Key{Caller: from.Owner.Caller, Session: origin.Session})
	found, err := r.server.sessions.Read(ctx, session.Query{Session: from.Session.Key})
	if err != nil {
		return err
	}
	view := from.newView(ctx, r.view.Catalog).Of(ctx, found)
	var refusal error
	view.Facts.Obstacles(view.Catalog.Named(s.Tool), func(o policy.Obstacle) bool {
		// Any other obstacle is in the session. The task finds that for itself, and ends.
		if o.DependsOnRequest() {
			refusal = policy.Refuse(o.Reason,
				"The answer was not taken: tool '%s' is not enabled for the request that brought it. The task still waits.", s.Tool)
		}
		return refusal == nil
	})
	return refusal
}

// ServeTask implements [wire.Service].
func (r *request) ServeTask(ctx context.Context, method mcp.MCPMethod, params wire.TaskRequest) (*wire.Task, *wire.Failure) {
	reading := &call{request: r}
	found, err := reading.taskAccess().Serve(ctx, method, params)
	r.announce(ctx, reading.listChanges)
	if refusal, isRefusal := errors.AsType[*policy.Refusal](err); isRefusal {
		r.auditRefusal(ctx, AuditEvent{Reason: string(refusal.Reason)})
		return nil, wire.InvalidParams(refusal.Text)
	}
	if err != nil {
		return nil, r.server.sessions.Failure(err)
	}
	return found, nil
}

// CancelTask stops a task, on whichever replica it runs. It takes the task's id, or the
// [AuditEvent.Task] of its start. It returns the task's tool, and whether it was still running.
func (s *Server) CancelTask(ctx context.Context, id string) (tool ToolName, wasRunning bool, _ error) {
	ref := task.Ref(id)
	if _, isRef := session.ParseRef(id); isRef {
		ref = id
	}
	tool, wasRunning, err := s.tasks.Cancel(ctx, ref)
	if wasRunning {
		s.audit(ctx, AuditEvent{Kind: AuditTask, Tool: tool, Task: ref, Reason: "cancel"})
	}
	return tool, wasRunning, err
}
