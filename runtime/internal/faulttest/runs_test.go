package faulttest

import (
	"context"
	"fmt"
	"slices"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// run is one run of a handler.
type run struct {
	job
	visit *visit
	// secret is all that the handler says, as its progress and as its result.
	secret           string
	isTask, labelled bool
	release          chan struct{}
	hasEnded         bool
}

func (r *run) isRunningTask() bool { return r.isTask && !r.hasEnded }

func (o *office) controller() mt.Controller {
	second := wiring.Approval{Role: approverRole, Within: approvalLife}
	tools := []wiring.Tool{
		{Name: "build", Task: true},
		{Name: "scan", Task: true, Taints: []string{label}},
		{Name: "crawl", Task: true}, // which taints from code
		{Name: "release", Approval: second, Taints: []string{label}},
		{Name: "deploy", Approval: second, Task: true},
	}
	for i, tool := range tools {
		tools[i].Input = `{"type":"object","properties":{"number":{"type":"integer"}}}`
		tools[i].Handler = wiring.Call(func(ctx *runtime.ExecutionContext, in jobInput) (string, error) { return o.handle(ctx, &tool, in) })
	}
	return mt.Controller{Tools: tools}
}

// handle is the handler of every tool.
func (o *office) handle(ctx *runtime.ExecutionContext, tool *wiring.Tool, in jobInput) (string, error) {
	taintsFromCode := tool.Name == "crawl"
	r := &run{
		job: job{ctx.Caller().Identity, string(tool.Name), in}, visit: visitOf(ctx),
		isTask: tool.Task, labelled: taintsFromCode || len(tool.Taints) > 0, release: make(chan struct{}),
	}
	o.locked(func() {
		if tool.Approval.Role != "" {
			o.checkApproval(r)
		}
		o.begin(r)
	})
	defer o.locked(func() { o.noteEnd(r) })
	if taintsFromCode {
		_ = ctx.Taint(label) // if this fails, it is for the runtime to withhold the secret
	}
	ctx.Progress(1, 2, r.secret)

	var stop context.Context = ctx
	if r.visit.stubborn {
		stop = context.WithoutCancel(ctx)
	}
	select {
	case <-r.release:
		return r.secret, nil
	case <-stop.Done():
		return "", fmt.Errorf("%s: %w", r.secret, stop.Err())
	}
}

func (o *office) begin(r *run) {
	if r.visit.run != nil {
		o.t.Errorf("one call of %s has run its handler twice", r.tool)
	}
	o.checkAlone(r)
	r.secret = fmt.Sprint("secret-", len(o.runs))
	r.visit.run = r
	o.runs = append(o.runs, r)
	if r.visit.holds && !o.isCalm {
		o.held = append(o.held, r)
	} else {
		close(r.release)
	}
}

// releaseAll lets those of the waiting handlers return that are chosen.
func (o *office) releaseAll(chosen func(*run) bool) {
	for _, r := range o.held {
		if chosen(r) {
			close(r.release)
		}
	}
	o.held = slices.DeleteFunc(o.held, chosen)
}
