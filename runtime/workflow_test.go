package runtime_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

type states = []runtime.State

var (
	loan      = wiring.Workflow{Name: "loan", Start: "loan:new"}
	loanTools = []wiring.Tool{
		{Name: "act"},
		{Name: "verify", Workflow: loan, From: states{"loan:new"}, To: states{"loan:ok", "loan:rejected"}, OnError: "loan:rejected"},
		{Name: "peek", Workflow: loan, From: states{"loan:new"}},
		{Name: "approve", Workflow: loan, From: states{"loan:ok"}, To: states{"loan:done"}},
		{Name: "appeal", Workflow: loan, From: states{"loan:rejected"}, To: states{"loan:new"}},
		{Name: "secret", Hidden: true},
	}
)

func TestMoves(t *testing.T) {
	eachWayUnstarted(t, func(_ *testing.T, r *rig) {
		c := r.serve(r.Controller(loanTools...)).connect()
		c.Call("act", r.Do(enable("approve")))
		c.WantRefused("approve")
		c.WantError("verify", mt.Args{"bad": 1}, "bad")
		c.WantTools("act peek verify")
		r.wantChanges(c, 0)

		c.Call("verify", r.Do(func(ctx execution) { ctx.Transition("loan:rejected") }))
		r.wantChanges(c, 1)
		for text, script := range map[string]mt.Script{
			"boom":                  func(execution) error { return errBoom },
			"internal error":        func(execution) error { panic("boom") },
			"not in the tool's to=": func(ctx execution) error { ctx.Transition("loan:done"); return nil },
		} {
			c.Call("appeal", nil)
			c.WantError("verify", r.Run(script), text)
			c.WantTools("act appeal")
			r.wantChanges(c, 2)
		}

		c.Call("act", r.Do(reset))
		c.Call("verify", nil)
		c.WantError("approve", r.Run(func(execution) error { return errBoom }), "boom")
		c.WantTools("act approve")
	})
}

func TestLateCallsAndMoves(t *testing.T) {
	eachWayUnstarted(t, func(t *testing.T, r *rig) {
		c := r.serve(r.Controller(loanTools...)).connect()
		finish := r.hold(c, "peek", enable("secret"))
		c.Call("verify", r.Do(func(ctx execution) { ctx.Transition("loan:rejected") }))
		c.Call("appeal", nil)
		finish().WantError(t, "grants were dropped")

		finish = r.hold(c, "verify", func(execution) {})
		c.Call("act", r.Do(reset))
		finish().WantError(t, "the session was reset")
		c.WantTools("act peek verify")
	})
}

func TestOneOfManyRivalsMoves(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		controller, other := r.Controller(loanTools...), r.serve(r.Controller(loanTools...)).replica()
		clients := []*mt.Client{r.join(mt.Modern, "s"), other.serve(controller).join(mt.Modern, "s")}
		clients[0].Call("verify", nil)
		var runs, refused atomic.Int64
		var calls sync.WaitGroup
		for i := range 50 {
			calls.Go(func() {
				if clients[i%2].Try("approve", r.Do(func(execution) { runs.Add(1); <-time.After(time.Second) })).Refused() {
					refused.Add(1)
				}
			})
		}
		calls.Wait()
		mt.Equal(t, "runs", runs.Load(), 1)
		mt.Equal(t, "refusals", refused.Load(), 49)
	})
}

func TestWorkflowsMustAgree(t *testing.T) {
	stale := wiring.Tool{Name: "stale", Workflow: wiring.Workflow{Name: "loan", Start: "loan:ok"}, From: states{"loan:ok"}}
	_, err := runtime.NewServer("test", "1", runtime.WithControllers(new(mt.Scripts).Controller(loanTools[1], stale)))
	mt.Contains(t, err.Error(), "run go generate")
}
