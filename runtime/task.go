package runtime

// A call of a tool with the task option passes the rule and the limits within its request, as
// any other does. Its handler then runs apart from the request, which only waits for it.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/dialogue"
	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/ledger"
	"github.com/nitrogen/nitrogen/runtime/internal/naming"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/internal/sessions"
	"github.com/nitrogen/nitrogen/runtime/internal/tasks"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// beginsTask reports whether the call is to become a task, and is not yet a round of one.
func (c *call) beginsTask() bool { return c.tool.Task && c.request.job == nil }

func (r *request) takesTasks() bool { return r.message.Modern && r.message.Client.Tasks }

func (c *call) asTask() tasks.Call {
	return tasks.Call{Tool: c.tool, Arguments: c.tool.InputSchema.Normal(c.in.Arguments), Session: c.request.view.Name, State: c.request.view.Facts.State}
}

// joinTask answers a call that a task is already running, or for whose task there is no room. It returns nil for any other.
func (c *call) joinTask(ctx context.Context) *outcome {
	if !c.beginsTask() {
		return nil
	}
	id, err := c.request.server.tasks.Find(ctx, c.asTask())
	if id == "" {
		return c.stop(ctx, err)
	}
	return c.answerWithTask(ctx, id, &c.reporter)
}

// startTask takes the call through its remaining steps, and leaves its handler running.
func (c *call) startTask(ctx context.Context) *outcome {
	r, server := c.request, c.request.server
	if refusal := c.checkLimits(ctx); refusal != nil {
		return refusal
	}
	if err := server.hub.Watch(ctx); err != nil {
		return c.stop(ctx, err)
	}
	lasting, work, failure := server.tracker.Start(context.WithoutCancel(ctx), "", "", transport.CallWork)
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
		if err != nil {
			return c.stop(ctx, err)
		}
		return c.answerWithTask(ctx, other, &c.reporter)
	}

	first, relay := c.detach(job)
	leave := sync.OnceFunc(relay.Leave)
	defer leave()
	if r.takesTasks() {
		leave() // the extension has no progress or log messages for a task
	}
	go job.Watch()
	// A client that takes back its call has no id to cancel the task by. One that has merely gone leaves it running.
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), transport.ErrCancelled) {
			job.Cancel()
		}
	})()
	running, refusal := first.prepare(job.Context())
	if refusal != nil {
		lastWord := first.asLastWord(refusal.Clone()) // for any call that has joined the task meanwhile
		go func() {
			defer done()
			job.Finish(tasks.End{Outcome: lastWord})
		}()
		return refusal
	}
	c.notes = disclosure.Notes{} // the task's result has them
	r.sender.audit(ctx, AuditEvent{Kind: AuditTask, Tool: c.tool.Name, Task: job.Ref, Reason: "started"})
	go func() {
		defer done()
		first.runTask(running)
	}()
	return c.answerWithTask(ctx, job.ID, nil) // the job itself reports to this client
}

// detach returns the call as a round of a task, in a request of its own.
func (c *call) detach(job *tasks.Job) (*call, *wire.Relay) {
	detached := *c.request
	detached.job = job
	var relay *wire.Relay
	detached.message, relay = c.request.message.Detached()

	first := detached.newCall(c.in, sessions.News{})
	first.settled, first.origin, first.notes = c.settled, c.origin, c.notes
	first.round.Earlier = c.round.Earlier
	return first, relay
}

// runTask runs the rounds of a task, of which c is the first, and records its end.
func (c *call) runTask(ctx context.Context) {
	r := c.request
	o := c.run(ctx)
	ctx = r.job.Context()
	for o.Asks() {
		r.announce(ctx, c.news)
		c.news = sessions.News{}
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
		c = r.newCall(in, sessions.News{})
		o = c.perform(ctx)
	}
	untold := r.announce(ctx, c.news)
	r.job.Finish(tasks.End{Outcome: c.asLastWord(o.Outcome), Ran: true, Succeeded: o.succeeded, Changed: untold, Overdue: c.overdue})
}

// asLastWord returns an outcome as a task keeps it.
func (c *call) asLastWord(o wire.Outcome) wire.Outcome {
	if o.Asks() {
		return wire.ToolError(fmt.Sprintf("%s was not run, since the user must confirm it first. Call it again.", c.tool))
	}
	return c.notes.AddTo(o, c.request.view.Catalog)
}

// answerWithTask gives the client a task, or waits for it. reporter gets its progress, and may be nil.
func (c *call) answerWithTask(ctx context.Context, id string, reporter *wire.Reporter) *outcome {
	if c.request.takesTasks() {
		return &outcome{Outcome: c.visitor().Seed(ctx, id)}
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
		return c.reject(ctx, reasons.BadRequestState, badState)
	case builtin != nil:
		return c.useTaskTool(ctx, builtin)
	case c.round.Earlier.Task != "" && c.tool != nil:
		return c.awaitTask(ctx, c.round.Earlier.Task, &c.reporter)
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
	if builtin.Name == wire.AwaitTool {
		return c.awaitTask(ctx, id, &c.reporter)
	}
	o, err := c.visitor().CancelAndWait(ctx, id)
	return cmp.Or(c.stop(ctx, err), &outcome{Outcome: o})
}

// awaitTask waits for a task on behalf of a client without the extension, and passes its questions on.
func (c *call) awaitTask(ctx context.Context, id string, reporter *wire.Reporter) *outcome {
	r := c.request
	defer c.reporter.Close()
	var answers mcp.InputResponses
	if c.round.Earlier.Task != "" {
		answers = c.round.Earlier.ForRawHandler(c.in.InputResponses).InputResponses
	}
	_ = r.server.hub.Watch(ctx) // without events, the wait looks every few seconds
	s, err := c.visitor().Await(ctx, id, answers, reporter)
	switch {
	case errors.Is(err, tasks.ErrUnknown):
		return c.stop(ctx, err)
	case err != nil:
		r.server.log.Error("task not read", "error", err)
		return &outcome{Outcome: tasks.Unread(c.tool.Name, id)}
	case s.Status == tasks.InputRequired && c.round.CanAsk(s.Questions) != nil:
		return &outcome{Outcome: s.Unfinished("waits for an answer that this client cannot ask for")}
	case s.Status == tasks.InputRequired:
		c.round.Earlier = dialogue.State{Task: id} // what the call itself was asked is the task's now
		return c.sealQuestions(ctx, &outcome{Outcome: wire.Questions(s.Questions, "")})
	case s.Changed != 0 && r.sender.local == nil:
		// Streams have heard of the task's changes, but a client over HTTP may have none.
		c.news = sessions.News{Changed: c.news.Changed | s.Changed, Published: c.news.Published | s.Changed, Told: r.toldWithReply()}
	}
	return &outcome{Outcome: s.Outcome()}
}

func (c *call) visitor() tasks.Visitor {
	from := &c.request.sender
	return tasks.Visitor{
		Board: from.server.tasks, Readers: from.Session.Readers(), Wait: from.server.config.taskWait, Inherit: c.inherit,
		Cancelled: func(ctx context.Context, tool ToolName, ref string) {
			from.audit(ctx, AuditEvent{Kind: AuditTask, Tool: tool, Task: ref, Reason: "cancel"})
		},
	}
}

// inherit gives the request's session the labels of a task, before anything that the task has said goes to it.
func (c *call) inherit(ctx context.Context, s *tasks.Snapshot) error {
	r := c.request
	if r.view.Facts.Carries(s.Labels) {
		return nil
	}
	if err := r.view.Begin(ctx); err != nil {
		return err
	}
	l := ledger.For(r.view, policy.Named(s.Tool))
	if err := l.Taint(ctx, s.Labels); err != nil {
		return err
	}
	done, err := l.Commit(ctx, nil, c.news, false)
	c.takeReceipt(done, l.Baseline)
	return err
}

// ServeTask implements [wire.Service].
func (r *request) ServeTask(ctx context.Context, method mcp.MCPMethod, params wire.TaskRequest) (*wire.Task, *wire.Failure) {
	reading := &call{request: r}
	task, err := reading.visitor().Serve(ctx, method, params)
	r.announce(ctx, reading.news)
	switch {
	case errors.Is(err, tasks.ErrUnknown):
		r.auditRefusal(ctx, AuditEvent{Reason: string(reasons.UnknownTask)})
		return nil, wire.InvalidParams(err.Error())
	case err != nil:
		return nil, r.server.keeper.Failure(err)
	}
	return task, nil
}

// CancelTask stops a task, on whichever replica it runs. It takes the task's id, or the
// [AuditEvent.Task] of its start. It returns the task's tool, and whether it was still running.
func (s *Server) CancelTask(ctx context.Context, task string) (tool ToolName, wasRunning bool, _ error) {
	ref := tasks.Ref(task)
	if _, isRef := naming.ParseRef(task); isRef {
		ref = task
	}
	tool, wasRunning, err := s.tasks.Cancel(ctx, ref)
	if wasRunning {
		s.audit(ctx, AuditEvent{Kind: AuditTask, Tool: tool, Task: ref, Reason: "cancel"})
	}
	return tool, wasRunning, err
}
