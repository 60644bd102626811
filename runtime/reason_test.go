package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func TestEveryConditionMustHoldAndMaySayWhyNot(t *testing.T) {
	for _, disclosure := range []runtime.Disclosure{runtime.Dynamic, runtime.Static} {
		bubble(t, func(t *testing.T, r *rig) {
			isOpen := false
			always := wiring.When("always", func(context.Context) (bool, error) { return true, nil })
			open := wiring.When("open", func(context.Context) (bool, error) {
				if !isOpen {
					return false, runtime.Because("the market opens at %d", 9)
				}
				return true, nil
			})
			d := &desk{rig: r}
			d.open([]wiring.Tool{
				{Name: "act"}, {Name: "trade", When: always, AlsoWhen: []wiring.Condition{open}},
				{Name: "audit", Hidden: true, Roles: [][]string{{"admin"}}, When: open},
			}, runtime.WithDisclosure(disclosure))
			c := d.connect()
			reply := c.Try("trade", nil)
			mt.Contains(t, reply.Text, "is not enabled")
			mt.Equal(t, "the model hears why", strings.Contains(reply.Text, "opens at 9"), disclosure == runtime.Static)
			mt.Contains(t, d.log.String(), `reason="condition not met"`, `because="the market opens at 9"`, "names=[open]")
			mt.Equal(t, "errors logged", strings.Contains(d.log.String(), "level=ERROR"), false)

			why := func(caller *runtime.Caller, tool runtime.ToolName) string {
				return fmt.Sprint(d.server.WhyHidden(t.Context(), d.sessionOf(c), caller, tool))
			}
			mt.Equal(t, "barriers", why(nil, "audit"), "[{switched off [] } {role missing [] } {condition not met [open] the market opens at 9}] <nil>")
			isOpen = true
			mt.Equal(t, "barriers", why(&runtime.Caller{Roles: []string{"admin"}}, "audit"), "[{switched off [] }] <nil>")
			mt.Equal(t, "barriers", why(nil, "trade"), "[] <nil>")
			c.Call("trade", nil)
		})
	}
}

func TestHandlerAddsFieldsToItsAuditEvent(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		d := openDesk(r)
		d.connect().WantError("act", d.Run(func(ctx execution) error {
			ctx.Audit(slog.String("subject", "a\nb"))
			ctx.Audit(slog.Int("ticket", 7))
			return errBoom
		}), "boom")
		mt.Equal(t, "fields", fmt.Sprint(d.events.take()[0].Fields), "[subject=a\nb ticket=7]")
		mt.Contains(t, d.log.String(), `fields.subject="a\nb" fields.ticket=7`)
	})
}

func TestRedactedErrors(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		leak := errors.New("password=hunter2")
		d := &desk{rig: r}
		d.open([]wiring.Tool{
			{Name: "act"},
			{Name: "never", When: wiring.When("fails", func(context.Context) (bool, error) { return false, leak })},
			{Name: "wipe", Confirm: wiring.Confirm{Always: true}, Waive: wiring.WaiveNoInput(func(context.Context) (bool, error) { return false, leak })},
		}, runtime.WithRedactedErrors(func(err error) string {
			if errors.Is(err, errBoom) {
				panic(leak)
			}
			return strings.ReplaceAll(err.Error(), "hunter2", "***")
		}))
		c := d.connect()
		c.WantError("act", d.Run(func(execution) error { return leak }), "internal error")
		c.WantError("act", d.Run(func(execution) error { panic(leak) }), "internal error")
		c.WantError("act", d.Run(func(execution) error { return errors.Join(errBoom, leak) }), "internal error")
		c.WantError("wipe", nil, "cannot ask")
		log := d.log.String()
		mt.Contains(t, log, `"handler failed" tool=act error="password=***"`, `panic="password=***"`, `when=fails error="password=***"`,
			`tool=wipe error="password=***"`, "WithRedactedErrors panicked")
		mt.Equal(t, "leaked", strings.Contains(log, "hunter2"), false)
	})
}
