package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func TestNewServerReportsEveryMistake(t *testing.T) {
	var scripts mt.Scripts
	_, err := runtime.NewServer("test", "1",
		runtime.WithControllers(
			scripts.Controller(standardTools...),
			scripts.Controller(wiring.Tool{Name: "act"}, wiring.Tool{Name: "door", Enables: names{"elsewhere"}}),
			(*mt.Controller)(nil), nil,
		),
		runtime.WithDefaultVisibleTools("secret", "typo"),
		runtime.WithSessionTTL(0), runtime.WithStore(nil), runtime.WithLogger(nil),
		runtime.WithSessionHeader("Mcp-Session-Id"), runtime.WithAllowedOrigins("*"), runtime.WithAllowedHosts("https://x"),
	)
	mt.Contains(t, fmt.Sprint(err),
		`tool "act" is declared by both`, `tool "door": this server has no tool or group "elsewhere"`,
		"controller 3 (*mcptest.Controller) is nil", "controller 4",
		`"secret" is declared hidden`, `no tool or group "typo"`,
		"WithSessionTTL", "WithStore", "WithLogger", "WithSessionHeader", "WithAllowedOrigins", "WithAllowedHosts")
}

func TestDefaultVisibleToolsNarrow(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		c := r.start(runtime.WithDefaultVisibleTools("act")).connect()
		c.WantTools("act")
		c.Call("act", r.Do(enable("public")))
		c.WantTools("act public")
		c.Call("act", r.Do(reset))
		c.WantTools("act")
		r.replica().start(runtime.WithDefaultVisibleTools()).connect().WantTools("")
	})
}

func TestNameInADirectiveBeatsItsGroup(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		c := r.serve(r.Controller(
			wiring.Tool{Name: "a", Groups: names{"@g"}}, wiring.Tool{Name: "b", Groups: names{"@g"}},
			wiring.Tool{Name: "only_a", Enables: names{"a"}, Disables: names{"@g"}},
			wiring.Tool{Name: "not_a", Enables: names{"@g"}, Disables: names{"a"}},
		)).connect()
		c.Call("only_a", nil)
		c.WantTools("a not_a only_a")
		c.Call("not_a", nil)
		c.WantTools("b not_a only_a")
	})
}

func TestStoppingDrainsCallsThenClosesStreams(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		c := r.start().join(mt.Modern, "s")
		raw := r.raw(mt.Modern).With(sessionHeader, "s")
		listen, get := collect(raw.Listen()), collect(r.raw(mt.Legacy).Initialize().Listen())
		var running execution
		finish := r.hold(c, "unlock", func(ctx execution) { running = ctx })
		r.stop()
		pass(20 * time.Second)
		mt.Must(t, running.Err())
		mt.Equal(t, "Serve has returned", len(r.served), 0)
		raw.Post("tools/list", nil).Want(t, http.StatusServiceUnavailable, "shutting down")

		mt.Equal(t, "the running call", finish().OK(), true)
		mt.Must(t, <-r.served)
		synctest.Wait()
		mt.Contains(t, listen.String(), listChanged, `"resultType":"complete"`, "<closed>")
		mt.Contains(t, get.String(), "<closed>")
		r.replica().start().join(mt.Modern, "s").Call("secret", nil)
	})
}

func TestShutdownCancelsCallsWhenItsContextEnds(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		c := r.connect()
		cancelled := make(chan struct{})
		go c.Try("act", r.Do(func(ctx execution) { <-ctx.Done(); close(cancelled) }))
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		mt.Equal(t, "deadline", errors.Is(r.server.Shutdown(ctx), context.DeadlineExceeded), true)
		mt.Receive(t, cancelled, "the handler to be cancelled")
	})
}

func TestFullMemoryStoreKeepsRevocations(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start(runtime.WithStore(runtime.NewMemoryStore(3)), runtime.WithSessionTTL(time.Hour)).raw(mt.Legacy)
		revoked, untouched := raw.Initialize(), raw.Initialize()
		revoked.Call("act", r.Do(revoke("public"))).Want(t, http.StatusOK)
		for range 20 {
			raw.Initialize()
		}
		untouched.Post("ping", nil).Want(t, http.StatusNotFound)
		for range 2 {
			raw.Initialize().Call("unlock", nil).Want(t, http.StatusOK, "done")
		}
		raw.Post("initialize", nil).Want(t, http.StatusServiceUnavailable, "no room")
		r.raw(mt.Modern).With(sessionHeader, "new").Call("act", nil).Want(t, http.StatusServiceUnavailable, "no room")
		revoked.Call("public", nil).Want(t, http.StatusOK, "-32601")
		revoked.Call("act", r.Do(revoke("once"))).Want(t, http.StatusOK, `"done"}]}`)

		pass(2 * time.Hour)
		raw.Initialize()
	})
}

func TestRuntimeLinksNoOptionalPart(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	mt.Must(t, err)
	mt.Contains(t, string(deps), "mark3labs/mcp-go/server")
	for _, banned := range []string{"nitrogen/generator", "golang.org/x/tools", "jennifer", "invopop", "redis", "oidc", "jose", "opentelemetry", "yaml"} {
		if strings.Contains(string(deps), banned) {
			t.Errorf("runtime depends on %s", banned)
		}
	}
}
