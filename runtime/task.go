package runtime

// A call of a tool with the task option passes the rule and the limits within its request, as
// any other does. Its handler then runs apart from the request, which only waits for it.

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/dialogue"
	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/internal/tasks"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// beginsTask reports whether the call is to become a task, and is not yet a round of one.
func (c *call) beginsTask() bool { return c.tool.Task && c.request.job == nil }

func (r *request) takesTasks() bool { return r.message.Modern && r.message.Client.Tasks }

// asTask describes the call to package tasks. A task is its caller's, or else its guest
// session's. Guests with no session count as one caller.
func (c *call) asTask() tasks.Call {
	r := c.request
	described := tasks.Call{Tool: c.tool, Arguments: c.tool.InputSchema.Normal(c.in.Arguments), Caller: r.sender.session.key.Caller, Reader: r.sender.readers()[0]}
	if r.sender.caller == nil && r.view.session.shared() {
		described.Caller = r.view.session.key.Session
	}
	return described
}

// joinTask answers a call that a task is already running, or for whose task there is no room. It returns nil for any other.
func (c *call) joinTask(ctx context.Context) *outcome {
	if !c.beginsTask() {
		return nil
	}
	id, err := c.request.server.tasks.Find(ctx, c.asTask())
	if err != nil || id != "" {
		return c.answerWithTask(ctx, id, err)
	}
	return nil
}

// startTask takes the call through its remaining steps, and leaves its handler running.
func (c *call) startTask(ctx context.Context) *outcome {
	r, server := c.request, c.request.server
	if err := server.watch(ctx); err != nil {
		return c.storeFailed(ctx, err)
	}
	lasting, work, failure := server.tracker.Start(context.WithoutCancel(ctx), "", "", false)
	if failure != nil {
		return c.reject(ctx, reasons.ShuttingDown, failure)
	}
	done := func() {
		work.Answered()
		work.Done()
	}
	job, other, err := server.tasks.Start(lasting, c.asTask(), r.sender.local != nil)
	if job == nil {
		done()
		return c.answerWithTask(ctx, other, err)
	}

	first, relay := c.detach(job)
	leave := sync.OnceFunc(relay.Leave)
	defer leave()
	if r.takesTasks() {
		leave() // the extension has no progress or log messages for a task
	}
	running, refusal := first.prepare(job.Context())
	if refusal != nil {
		first.request.refund(ctx)
		go func() {
			defer done()
			job.Finish(first.asLastWord(refusal), false, 0) // for any call that has joined it meanwhile
		}()
		return refusal
	}
	c.notes = disclosure.Notes{} // the task's result has them
	r.view.audit(ctx, AuditEvent{Kind: AuditTask, Tool: c.tool.Name, Task: job.Ref, Reason: "started"})
	go server.watchJob(job, c.tool, r.sender.session.key)
	go func() {
		defer done()
		first.runTask(running)
	}()

	c.relayed = true
	o := c.answerWithTask(ctx, job.ID, nil)
	if errors.Is(context.Cause(ctx), transport.ErrCancelled) {
		// The client has taken back a call whose id it never got.
		_ = r.cancelTask(ctx, job.ID) // the task then runs on, as for a client that has gone
	}
	return o
}

// detach returns the call as a round of a task, in a request of its own.
func (c *call) detach(job *tasks.Job) (*call, *wire.Relay) {
	detached := *c.request
	detached.job = job
	var relay *wire.Relay
	detached.message, relay = c.request.message.Detached()
	c.request.prepaid = nil

	first := detached.newCall(c.in, news{})
	first.settled, first.origin, first.notes = c.settled, c.origin, c.notes
	first.round.Earlier = c.round.Earlier
	return first, relay
}

// runTask runs the rounds of a task, of which c is the first, and records its end.
func (c *call) runTask(ctx context.Context) {
	r := c.request
	o := c.run(ctx)
	r.refund(ctx)
	ctx = r.job.Context()
	for o.Asks() {
		r.announce(ctx, c.news)
		c.news = news{}
		in := c.in
		answers, err := r.job.Ask(o.Result.InputRequests)
		if err != nil {
			o = c.unfinished(err)
			break
		}
		if refusal := r.readAgain(ctx); refusal != nil {
			o = refusal
			break
		}
		in.MultiRoundTripParams = mcp.MultiRoundTripParams{RequestState: o.Result.RequestState, InputResponses: answers}
		c = r.newCall(in, news{})
		o = c.perform(ctx)
	}
	untold := r.announce(ctx, c.news)
	r.job.Finish(c.asLastWord(o), o.succeeded, untold)
}

// asLastWord returns an outcome as a task keeps it.
func (c *call) asLastWord(o *outcome) wire.Outcome {
	if o.Asks() {
		return wire.ToolError(fmt.Sprintf("%s was not run, since the user must confirm it first. Call it again.", c.tool))
	}
	return c.notes.AddTo(o.Outcome, c.request.view.catalog)
}

// watchJob stops a job if its tool is revoked for the session with the key.
func (s *Server) watchJob(job *tasks.Job, t *policy.Tool, key Key) {
	job.Watch([]notify.Key{notify.Everyone, {Caller: key.Caller}, notify.Key(key)}, func() bool {
		found, err := s.sessions.read(job.Context(), query{session: key})
		return err == nil && (found.session.Revoked(t) && !job.RevokedItself.Load() || found.everyone.Caller.Revoked.Covers(t))
	})
}

// answerWithTask gives the client a task, or waits for it. err is why there is none.
func (c *call) answerWithTask(ctx context.Context, id string, err error) *outcome {
	r := c.request
	switch {
	case errors.Is(err, tasks.ErrTooMany), errors.Is(err, tasks.ErrNoRoom):
		return c.notRun(ctx, reasons.TooManyTasks, err)
	case err != nil:
		return c.storeFailed(ctx, err)
	case r.takesTasks():
		return &outcome{Outcome: wire.Created(tasks.Seed(id))}
	}
	return c.awaitTask(ctx, id)
}

// followTask answers a call that is about a task which has begun: one of await_task or
// cancel_task, or one that brings the answers to a task's questions. It returns nil for any other.
func (c *call) followTask(ctx context.Context, badState *wire.Failure) *outcome {
	var builtin *policy.Tool
	if c.in.Kind == policy.KindTool && c.tool == nil {
		builtin = c.request.view.catalog.Builtin(c.in.Name)
	}
	switch {
	case builtin != nil && badState != nil:
		return c.reject(ctx, reasons.BadRequestState, badState)
	case builtin != nil:
		return c.useTaskTool(ctx, builtin)
	case c.round.Earlier.Task != "" && c.tool != nil:
		return c.awaitTask(ctx, c.round.Earlier.Task)
	}
	return nil
}

// useTaskTool serves await_task and cancel_task.
func (c *call) useTaskTool(ctx context.Context, builtin *policy.Tool) *outcome {
	c.tool = builtin
	bound, err := builtin.InputSchema.Bind(c.in.Arguments, func() any { return new(tasks.ToolInput) })
	if err != nil {
		return c.decline(ctx, reasons.InvalidArguments, err.Error())
	}
	id := bound.(*tasks.ToolInput).ID
	if builtin.Name == tasks.AwaitTool {
		return c.awaitTask(ctx, id)
	}
	err = c.request.cancelTask(ctx, id)
	if err != nil {
		return c.taskFailed(ctx, id, err)
	}
	s, err := c.request.waitFor(ctx, id, func(s *tasks.Snapshot) bool { return !s.Status.Running() })
	if err != nil {
		return c.taskFailed(ctx, id, err)
	}
	return &outcome{Outcome: s.AfterCancel()}
}

// awaitTask waits for a task on behalf of a client without the extension, and passes its questions on.
func (c *call) awaitTask(ctx context.Context, id string) *outcome {
	r, earlier := c.request, &c.round.Earlier
	if earlier.Task != "" {
		if err := r.server.tasks.Answer(ctx, id, earlier.ForRawHandler(c.in.InputResponses).InputResponses); err != nil {
			return c.taskFailed(ctx, id, err)
		}
	}
	defer c.reporter.Close()
	s, err := r.waitFor(ctx, id, func(s *tasks.Snapshot) bool {
		if p := s.Progress; p != nil && !c.relayed && c.inherit(ctx, s) == nil {
			_ = c.reporter.Progress(p.Done, p.Total, p.Message) // a client that has gone misses nothing
		}
		return s.Status != tasks.Working
	})
	if err == nil {
		err = c.inherit(ctx, s)
	}
	switch {
	case err != nil:
		return c.taskFailed(ctx, id, err)
	case s.Status != tasks.InputRequired:
		if r.sender.local == nil { // a client over HTTP may have no stream
			c.news.changed |= s.Changed
			c.news.published |= s.Changed
			c.news.recalled = true
		}
		return &outcome{Outcome: s.Outcome()}
	case c.round.CanAsk(s.Questions) != nil:
		return &outcome{Outcome: s.Unfinished("waits for an answer that this client cannot ask for")}
	}
	*earlier = dialogue.State{Task: id} // what the call itself was asked is the task's now
	return c.sealQuestions(ctx, &outcome{Outcome: wire.Questions(s.Questions, "")})
}

func (r *request) waitFor(ctx context.Context, id string, done func(*tasks.Snapshot) bool) (*tasks.Snapshot, error) {
	if err := r.server.watch(ctx); err != nil {
		return nil, err
	}
	return r.server.tasks.Await(ctx, id, r.sender.readers(), r.server.config.taskWait, done)
}

func (c *call) taskFailed(ctx context.Context, id string, err error) *outcome {
	if errors.Is(err, tasks.ErrUnknown) {
		return c.decline(ctx, reasons.UnknownTask, tasks.Unknown)
	}
	c.request.server.log.Error("task not read", "error", err)
	return &outcome{Outcome: tasks.Unread(c.tool.Name, id)}
}

// inherit gives the request's session the labels of a task, before anything that the task has said goes to it.
func (c *call) inherit(ctx context.Context, s *tasks.Snapshot) error {
	r := c.request
	if r.view.facts.Carries(s.Labels) {
		return nil
	}
	if err := c.beginSession(ctx); err != nil {
		return err
	}
	l := ledger{view: r.view, tool: policy.Named(s.Tool), baseline: r.view.facts}
	if err := l.taint(ctx, s.Labels); err != nil {
		return err
	}
	done, err := l.commit(ctx, nil, c.news, false)
	c.takeReceipt(done, l.baseline)
	return err
}

// ServeTask implements [wire.Service].
func (r *request) ServeTask(ctx context.Context, method mcp.MCPMethod, params wire.TaskRequest) (*wire.Task, *wire.Failure) {
	s, err := r.server.tasks.Get(ctx, params.ID, r.sender.readers()...)
	var task *wire.Task
	switch {
	case err != nil:
	case method == wire.MethodTasksUpdate:
		err = r.server.tasks.Answer(ctx, params.ID, params.Responses)
	case method == wire.MethodTasksCancel:
		err = r.cancelTask(ctx, params.ID)
	default:
		reading := &call{request: r}
		task, err = s.Wire(), reading.inherit(ctx, s)
		r.announce(ctx, reading.news)
	}
	switch {
	case errors.Is(err, tasks.ErrUnknown):
		r.auditRefusal(ctx, AuditEvent{Reason: string(reasons.UnknownTask)})
		return nil, wire.InvalidParams(tasks.Unknown)
	case err != nil:
		return nil, r.server.sessions.failure(err)
	}
	return task, nil
}

func (r *request) cancelTask(ctx context.Context, id string) error {
	if _, err := r.server.tasks.Get(ctx, id, r.sender.readers()...); err != nil {
		return err
	}
	tool, wasRunning, err := r.server.tasks.Cancel(ctx, tasks.Ref(id))
	if wasRunning {
		r.view.audit(ctx, AuditEvent{Kind: AuditTask, Tool: tool, Task: tasks.Ref(id), Reason: "cancel"})
	}
	return err
}

// CancelTask stops a task, on whichever replica it runs. It takes the task's id, or the
// [AuditEvent.Task] of its start. It returns the task's tool, and whether it was still running.
func (s *Server) CancelTask(ctx context.Context, task string) (tool ToolName, wasRunning bool, _ error) {
	ref := tasks.Ref(task)
	if refPattern.MatchString(task) {
		ref = task
	}
	tool, wasRunning, err := s.tasks.Cancel(ctx, ref)
	if wasRunning {
		s.audit(ctx, AuditEvent{Kind: AuditTask, Tool: tool, Task: ref, Reason: "cancel"})
	}
	return tool, wasRunning, err
}
