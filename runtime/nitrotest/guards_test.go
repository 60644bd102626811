package nitrotest_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func guardedServer(t *testing.T) *runtime.Server {
	return mt.NewServer(t, runtime.WithControllers(new(mt.Scripts).Controller(
		wiring.Tool{Name: "read", Taints: []string{"untrusted"}, Enables: []runtime.ToolName{"mail"}, For: time.Hour},
		wiring.Tool{Name: "mail", Hidden: true, Confirm: wiring.Confirm{Always: true}},
	)))
}

func TestGuards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, agrees := guardedServer(t), false
		c := nitrotest.Connect(t, srv, nitrotest.Confirming(func(message string) bool { return agrees && strings.Contains(message, "mail") }))
		c.WantLabels()
		nitrotest.Call[string](c, "read", nil)
		c.WantLabels("untrusted")
		c.WantNotifications(1)
		_, err := nitrotest.Try[string](c, "mail", nil)
		mt.Contains(t, fmt.Sprint(err), "declined")
		agrees = true
		nitrotest.Call[string](c, "mail", nil)

		nitrotest.Pass(t, time.Hour)
		c.WantNotifications(1)
		c.WantRefused("mail")
		mt.Must(t, srv.RevokeTools(t.Context(), c.Session(), "read"))
		c.AwaitNotification()
		c.WantNotifications(0)
		c.WantTools()
	})
}

// stopper ends only the helper that fails.
type stopper struct{ testing.TB }

func (stopper) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (stopper) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }

func failureOf(check func()) (failure string) {
	defer func() { failure = fmt.Sprint(recover()) }()
	check()
	return ""
}

func TestChecksOfGuardsFail(t *testing.T) {
	mt.Contains(t, failureOf(func() { nitrotest.Pass(stopper{t}, time.Hour) }), "inside synctest.Test")
	synctest.Test(t, func(t *testing.T) {
		c := nitrotest.Connect(stopper{t}, guardedServer(t))
		mt.Contains(t, failureOf(func() { c.WantLabels("untrusted") }), "labelled [], want [untrusted]")
		mt.Contains(t, failureOf(c.AwaitNotification), "no notification came")
	})
}

func TestRunReportsLabelsAndConfirms(t *testing.T) {
	effects, err := nitrotest.Run(t, func(ctx *runtime.ExecutionContext) error {
		if err := ctx.Taint("any"); err != nil {
			return err
		}
		return runtime.Confirm(ctx, "Sure?")
	}, nitrotest.Confirming(func(string) bool { return false }))
	mt.Equal(t, "effects", fmt.Sprint(effects.Labels, err), "[any] the user declined")
}
