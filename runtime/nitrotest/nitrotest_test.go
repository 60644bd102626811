package nitrotest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

type colour struct {
	Name string `json:"name"`
}

func (colour) NitrogenQuestion() wiring.Question {
	return wiring.Question{Name: "colour", Schema: `{"type":"object","properties":{"name":{"type":"string"}}}`}
}

func newServer(t *testing.T) *runtime.Server {
	const object = `{"type":"object"}`
	return mt.NewServer(t, runtime.WithControllers(mt.Controller{Tools: []wiring.Tool{
		{Name: "prompt:open"}, {Name: "prompt:shut", Hidden: true}, {Name: "resource:open", URI: "x://{a}"},
		{Name: "count", Input: object, Output: object, Wrapped: true, Enables: []runtime.ToolName{"pick"},
			Handler: wiring.Call(func(_ context.Context, in colour) ([]int, error) { return []int{len(in.Name)}, nil })},
		{Name: "pick", Hidden: true, Output: object, Roles: [][]string{{"painter"}},
			Handler: wiring.CallNoInput(func(ctx *runtime.ExecutionContext) (colour, error) { return runtime.Ask[colour](ctx, "Which?") })},
	}}))
}

var painter = nitrotest.As(&runtime.Caller{Identity: runtime.Identity{Subject: "ann"}, Roles: []string{"painter"}})

var red = nitrotest.Answering(func(message string) (colour, bool) { return colour{"red"}, message == "Which?" })

func TestClient(t *testing.T) {
	srv := newServer(t)
	c, guest := nitrotest.Connect(t, srv, painter, red), nitrotest.Connect(t, srv)
	c.WantRefused("pick")
	mt.Equal(t, "a wrapped result", nitrotest.Call[[]int](c, "count", colour{"blue"})[0], 4)
	c.WantNotifications(1)
	c.WantTools("pick", "count")
	mt.Equal(t, "a struct", nitrotest.Call[colour](c, "pick", nil), colour{"red"})

	nitrotest.Call[string](guest, "count", nil)
	guest.WantNotifications(0)
	_, err := nitrotest.Try[colour](guest, "pick", nil)
	mt.Equal(t, "refused", errors.Is(err, nitrotest.ErrRefused), true)
	mt.Contains(t, fmt.Sprint(err), "role missing")
	_, err = nitrotest.Try[colour](guest, "count", nil)
	mt.Contains(t, fmt.Sprint(err), "is not a nitrotest_test.colour")
	_, err = nitrotest.Try[string](guest, "count", mt.Args{"name": 5})
	mt.Contains(t, fmt.Sprint(err), "Invalid arguments")
}

// spy counts failures instead of ending the test.
type spy struct {
	testing.TB
	failures int
}

func (s *spy) Fatalf(string, ...any) { s.failures++ }

func TestAssertionsFail(t *testing.T) {
	s := &spy{TB: t}
	c := nitrotest.Connect(s, newServer(t))
	c.WantTools("pick")
	c.WantRefused("count")
	c.WantNotifications(3)
	nitrotest.Call[colour](c, "pick", nil)
	c.WantRefused("pikc")
	c.WantRefused("prompt:open")
	c.WantRefused("resource:open")
	c.WantRefused("prompt:shut")
	mt.Equal(t, "failures", s.failures, 7)
}

func TestRun(t *testing.T) {
	boom := errors.New("boom")
	handle := func(result error) func(*runtime.ExecutionContext) error {
		return func(ctx *runtime.ExecutionContext) error {
			answer, err := runtime.Ask[colour](ctx, "Which?")
			if err != nil {
				return err
			}
			ctx.EnableTools("a", "@b")
			ctx.DisableTools("c")
			ctx.RevokeForCaller("d")
			ctx.GrantRoles(answer.Name, ctx.Caller().Subject)
			ctx.Transition("loan:rejected")
			return result
		}
	}
	loan := nitrotest.InWorkflow("loan:new", "loan:ok", "loan:rejected")
	effects, err := nitrotest.Run(t, handle(nil), painter, red, loan)
	mt.Equal(t, "success", fmt.Sprint(effects, err), "{[a @b] [c] [d] [red ann] loan:rejected false false []} <nil>")
	effects, err = nitrotest.Run(t, handle(boom), painter, red, loan)
	mt.Equal(t, "failure", fmt.Sprint(effects, errors.Is(err, boom)), "{[] [c] [d] []  false false []} true")
	_, err = nitrotest.Run(t, handle(nil), painter, red)
	mt.Contains(t, fmt.Sprint(err), "not in the tool's to=")
	effects, err = nitrotest.Run(t, func(ctx *runtime.ExecutionContext) error { ctx.ResetSession(); ctx.Lockdown(); return nil })
	mt.Equal(t, "reset and lockdown", effects.Reset && effects.LockedDown && err == nil, true)
}
