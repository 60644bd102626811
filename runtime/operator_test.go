package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func TestOperatorActsOnASession(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		ctx, operator := t.Context(), r.replica().start().server
		c, other := r.connect(), r.connect()
		var ref runtime.SessionRef
		c.Call("unlock", r.Do(func(ctx execution) { ref = ctx.Session(); ctx.GrantRoles("clerk"); note.Set(ctx, "private") }))
		r.wantChanges(c, 1)
		step := func(err error, changes int, tools string) {
			t.Helper()
			mt.Must(t, err)
			if r.way != fallsBack {
				r.wantChanges(c, changes)
			}
			c.WantTools(tools)
		}
		step(operator.RevokeTools(ctx, ref, "other"), 0, "act alone once secret unlock")
		step(operator.RevokeTools(ctx, ref, "@vault", "once"), 1, "act alone unlock")
		info, err := operator.InspectSession(ctx, ref)
		mt.Must(t, err)
		mt.Contains(t, fmt.Sprintf("%+v", info), "{SwitchedOn:[act alone once secret unlock] Revoked:[once other secret] Roles:[clerk] States:[] Gated:false Values:[note]")
		mt.Contains(t, fmt.Sprint(operator.RestoreTools(ctx, ref, "secret")), "revoked through a group")
		step(operator.RestoreTools(ctx, ref, "@vault"), 1, "act alone secret unlock")

		c.Call("act", r.Do(func(ctx execution) { ctx.Lockdown() }))
		r.wantChanges(c, 1)
		step(operator.RestoreTools(ctx, ref, "act"), 1, "act")
		step(operator.RestoreTools(ctx, ref, runtime.AllTools), 1, "act alone once secret unlock")

		finish := r.hold(c, "act", enable("other"))
		mt.Must(t, operator.EndSession(ctx, ref))
		finish().WantError(t, "the session ended or expired")
		if r.way != fallsBack {
			r.wantChanges(c, 1)
		}
		_, err = operator.InspectSession(ctx, ref)
		for _, err := range []error{err, operator.EndSession(ctx, ref), operator.RevokeTools(ctx, ref, "act")} {
			mt.Equal(t, "no such session", errors.Is(err, runtime.ErrNoSuchSession), true)
		}
		r.wantChanges(other, 0)
	})
}

func TestOperatorMistakes(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ctx, server := t.Context(), r.start().server
		mt.Contains(t, fmt.Sprint(server.RevokeTools(ctx, runtime.SessionRef("raw-id"), "typo")), "not a SessionRef", `"typo"`)
		mt.Contains(t, fmt.Sprint(server.RestoreTools(ctx, runtime.Identity{})), "no subject", "at least one tool")
	})
}

func TestFindSession(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start(r.withKeys(), runtime.WithGuests()).raw(mt.Legacy).Initialize()
		ref, err := r.server.FindSession(t.Context(), nil, raw.Headers["Mcp-Session-Id"])
		mt.Must(t, err)
		raw.With("Mcp-Session-Id", string(ref)).Post("ping", nil).Want(t, http.StatusNotFound)
		mt.Must(t, r.server.EndSession(t.Context(), ref))
		raw.Post("ping", nil).Want(t, http.StatusNotFound)

		r.as("ann", "named").Call("act", r.Do(func(ctx execution) { ref = ctx.Session() }))
		found, err := r.server.FindSession(t.Context(), &runtime.Caller{Identity: ann}, "named")
		mt.Must(t, err)
		mt.Equal(t, "session", found, ref)
		_, err = r.server.FindSession(t.Context(), nil, "named")
		mt.Equal(t, "a guest's", errors.Is(err, runtime.ErrNoSuchSession), true)
	})
}

func TestRevocationForACallerCoversFutureSessions(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		r.start(r.withKeys(), runtime.WithGuests())
		c, seeing, blind, other := r.as("ann", "1"), r.as("ann", "2"), r.as("ann", "3"), r.as("tenant", "1")
		blind.Call("act", r.Do(disable("public")))
		r.wantChanges(blind, 1)
		finish := r.hold(seeing, "public", enable("secret"))
		c.WantError("act", r.Run(func(ctx execution) error { ctx.RevokeForCaller("public"); ctx.ResetSession(); return errBoom }), "boom")
		for client, want := range map[*mt.Client]int{c: 1, seeing: 1, blind: 0, other: 0} {
			r.wantChanges(client, want)
		}
		finish().WantError(t, "the tool was withdrawn")
		other.WantTools(guestTools)

		pass(48 * time.Hour)
		c = r.as("ann", "new")
		c.WantTools("act alone once unlock")
		mt.Must(t, r.server.RestoreTools(t.Context(), ann, "public"))
		r.wantChanges(c, 1)
		c.WantTools(guestTools)
		mt.Must(t, r.server.RevokeTools(t.Context(), ann, runtime.AllTools))
		r.wantChanges(c, 1)
		r.as("ann", "newer").WantTools("")

		guest := r.join(r.way.version, "guest")
		guest.WantError("act", r.Do(func(ctx execution) { ctx.RevokeForCaller("public") }), "no verified caller")
		guest.WantRefused("public")
	})
}

func TestRevocationForEveryone(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		r.start(r.withKeys(), runtime.WithGuests())
		operator := r.replica().start().server
		clients := []*mt.Client{r.as("ann", "1"), r.join(r.way.version, "2")}
		for _, step := range []struct {
			act   func(context.Context, runtime.Target, ...runtime.ToolName) error
			tools string
		}{{operator.RevokeTools, "act alone once unlock"}, {operator.RestoreTools, guestTools}} {
			mt.Must(t, step.act(t.Context(), runtime.Everyone, "public"))
			mt.Must(t, step.act(t.Context(), runtime.Everyone, "secret"))
			for _, c := range clients {
				r.wantChanges(c, 1)
				c.WantTools(step.tools)
			}
		}
	})
}

func TestAudit(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var trail mt.Log
		r.start(r.withKeys(), runtime.WithAudit(
			func(context.Context, runtime.AuditEvent) { panic("a hook must not stop the others") },
			func(_ context.Context, e runtime.AuditEvent) {
				_, _ = fmt.Fprintln(&trail, e.Kind, e.Caller.Subject, e.Session != "", e.Tool, e.Reason, e.Names)
			}))
		c := r.as("ann", "s")
		c.WantRefused("secret")
		c.WantRefused("nothing")
		c.WantError("act", mt.Args{"hunter2": 1}, "Invalid arguments")
		c.Call("unlock", r.Do(func(ctx execution) { note.Set(ctx, "hunter2") }))
		c.WantError("act", r.Run(func(ctx execution) error {
			ctx.EnableTools("other")
			ctx.RevokeTools("once")
			return errors.New("hunter2")
		}), "hunter2")
		r.raw(mt.Modern).With("X-API-Key", "hunter2").Call("act", nil)
		mt.Must(t, r.server.RestoreTools(t.Context(), ann, "once"))
		mt.Equal(t, "trail", "\n"+trail.String(), `
refusal ann true secret switched off []
refusal ann true nothing no such tool []
refusal ann true act invalid arguments []
grant ann true unlock enable [secret]
removal ann true unlock disable [public]
grant ann true unlock value [note]
call ann true unlock ok []
revocation ann true act revoke [once]
call ann true act failed []
refusal  false  authentication: unknown API key []
grant ann false  restore for all sessions [once]
`)
		mt.Equal(t, "events in the log", strings.Contains(r.log.String(), "msg=audit "), false)
	})
}

func TestReadiness(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		probe := r.start(r.withKeys()).raw(mt.Legacy)
		probe.URL = "http://localhost/readyz"
		probe.Do(http.MethodGet, "").Want(t, http.StatusOK)
		r.store.failLoad.Store(true)
		probe.Do(http.MethodGet, "").Want(t, http.StatusServiceUnavailable)
		r.store.failLoad.Store(false)
		finish := r.hold(r.as("ann", "s"), "act", reset)
		r.stop()
		pass(time.Second)
		probe.Do(http.MethodGet, "").Want(t, http.StatusServiceUnavailable, "shutting down")
		finish()
	})
}

func TestRate(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		r.serve(r.Controller(wiring.Tool{Name: "act"}, wiring.Tool{Name: "limited", Hidden: true, Rate: wiring.Rate{Calls: 2, Per: time.Minute}}),
			r.withKeys(), runtime.WithGuests())
		opened := func(c *mt.Client) *mt.Client {
			for range 3 {
				c.WantRefused("limited") // which costs nothing, and shows no limit
			}
			c.Call("act", r.Do(enable("limited")))
			return c
		}
		first, second, guest := opened(r.as("ann", "1")), opened(r.as("ann", "2")), opened(r.join(r.way.version, "1"))
		first.Call("limited", nil)
		pass(20 * time.Second)
		for range 3 {
			second.WantError("limited", mt.Args{"bad": 1}, "Invalid arguments") // which costs nothing either
		}
		second.Call("limited", nil)
		first.WantError("limited", r.Do(func(execution) { t.Error("the handler ran") }), "rate limit of 2 per 1m, so it was not run. Try again in 40s.")
		guest.Call("limited", nil)
		pass(40 * time.Second)
		second.Call("limited", nil)
		second.WantError("limited", nil, "Try again in 20s.")
	})
}

func TestTimeout(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		c := r.serve(r.Controller(
			wiring.Tool{Name: "slow", Timeout: 5 * time.Second, Exclusive: true, Enables: names{"secret"}},
			wiring.Tool{Name: "secret", Hidden: true}, wiring.Tool{Name: "public"},
		)).connect()
		start := time.Now()
		c.WantError("slow", r.Run(func(ctx execution) error { <-ctx.Done(); return ctx.Err() }), "timed out after 5s")
		mt.Equal(t, "wait on the fake clock", time.Since(start), 5*time.Second)

		// A handler that ignores its context is given up on, but keeps the claim.
		c.WantError("slow", r.Do(func(ctx execution) { <-time.After(time.Minute); ctx.RevokeTools("public") }), "timed out after 5s")
		c.WantError("slow", nil, "The session is busy")
		pass(time.Minute)
		r.wantChanges(c, 1)
		c.WantTools("slow")
		c.Call("slow", nil)
		c.WantTools("secret slow")
	})
}
