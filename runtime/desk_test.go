package runtime_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// desk is a server with guards, for the tests of labels, confirm and budgets.
type desk struct {
	*rig
	ran    record[letter]
	asked  record[string]
	events record[runtime.AuditEvent]
}

// letter is the input of the desk's guarded tools.
type letter struct {
	To     string         `json:"to"`
	Body   string         `json:"body"`
	Amount int64          `json:"amount"`
	Extra  map[string]any `json:"extra"`
}

const letterSchema = `{"type":"object","properties":{"to":{"type":"string","default":"nobody"},"body":{"type":"string"},` +
	`"amount":{"type":"integer","minimum":0},"extra":{"type":"object"}},"additionalProperties":false}`

var (
	untrusted = wiring.Labels{{"untrusted"}}
	hundred   = []wiring.Budget{{Argument: "amount", Limit: 100, Per: time.Hour}}
)

// record collects values from any goroutine.
type record[T any] struct {
	mu     sync.Mutex
	values []T
}

func (r *record[T]) add(value T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values = append(r.values, value)
}

// take returns what has been added since it was last called.
func (r *record[T]) take() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := r.values
	r.values = nil
	return values
}

// guarded gives a tool a handler that records its input.
func (d *desk) guarded(t wiring.Tool) wiring.Tool {
	t.Input = letterSchema
	t.Handler = wiring.Call(func(_ context.Context, in letter) (string, error) {
		d.ran.add(in)
		if in.Body == "fail" {
			return "", errBoom
		}
		return "done", nil
	})
	return t
}

func (d *desk) tools() []wiring.Tool {
	toTheCustomer := wiring.Waive(func(ctx execution, in letter) (bool, error) {
		switch in.To {
		case "error":
			return true, errBoom
		case "panic":
			panic("boom")
		case "change":
			ctx.EnableTools("secret")
			return true, nil
		}
		return in.To == "customer", nil
	})
	return slices.Concat(standardTools, []wiring.Tool{
		{Name: "read", Taints: []string{"untrusted"}},
		{Name: "peek", Taints: []string{"private"}},
		{Name: "export", Unless: untrusted},
		{Name: "publish", Unless: wiring.Labels{{"untrusted", "private"}}},
		d.guarded(wiring.Tool{Name: "mail", Confirm: wiring.Confirm{While: untrusted}, Waive: toTheCustomer}),
		d.guarded(wiring.Tool{Name: "mail_alone", Confirm: wiring.Confirm{While: untrusted}, Exclusive: true}),
		d.guarded(wiring.Tool{Name: "wipe", Confirm: wiring.Confirm{Always: true}, Budgets: hundred, Rate: wiring.Rate{Calls: 2, Per: time.Hour}}),
		d.guarded(wiring.Tool{Name: "refund", Budgets: hundred}),
	})
}

// openDesk serves the desk's tools, and any others.
func openDesk(r *rig, options ...runtime.Option) *desk {
	d := &desk{rig: r}
	d.open(d.tools(), options...)
	return d
}

func (d *desk) open(tools []wiring.Tool, options ...runtime.Option) {
	audit := runtime.WithAudit(runtime.LogAudit(d.log.Logger()), func(_ context.Context, e runtime.AuditEvent) { d.events.add(e) })
	d.serve(d.Controller(tools...), append([]runtime.Option{audit}, options...)...)
}

// person gives the same answer to every question.
func (d *desk) person(answer any) client.ClientOption {
	return mt.Answering(func(message string) any {
		d.asked.add(message)
		return answer
	})
}

var yes = mt.Args{"confirm": true}

// want checks how many questions were asked and handlers ran since the last check.
func (d *desk) want(asked, ran int) {
	d.t.Helper()
	mt.Equal(d.t, "questions", len(d.asked.take()), asked)
	mt.Equal(d.t, "runs", len(d.ran.take()), ran)
}

func (d *desk) sessionOf(c *mt.Client) (ref runtime.SessionRef) {
	c.Call("act", d.Do(func(ctx execution) { ref = ctx.Session() }))
	return ref
}

func eachDesk(t *testing.T, test func(*testing.T, *desk)) {
	t.Helper()
	eachWayUnstarted(t, func(t *testing.T, r *rig) { test(t, openDesk(r)) })
}
