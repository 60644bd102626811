package runtime_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func TestSessionsAreApart(t *testing.T) {
	eachWay(t, func(_ *testing.T, r *rig) {
		a, b := r.connect(), r.connect()
		a.WantTools(guestTools)
		a.WantRefused("secret")
		a.Call("unlock", r.Do(func(ctx execution) { note.Set(ctx, "a") }))
		r.wantChanges(a, 1)
		a.WantTools("act alone once secret unlock")
		a.Call("secret", nil)
		a.WantRefused("public")
		r.wantNote(a, "a")

		r.wantChanges(b, 0)
		b.WantTools(guestTools)
		b.WantRefused("secret")
		r.wantNote(b, "")
	})
}

func TestOneNotificationForTheNetChange(t *testing.T) {
	cases := []struct {
		name   string
		tool   string
		script func(execution)
		tools  string
	}{
		{"many changes", "act", func(ctx execution) {
			ctx.EnableTools("secret")
			ctx.EnableTools("other")
			ctx.DisableTools("public")
			ctx.RevokeTools("once")
			ctx.RevokeTools("alone")
		}, "act other secret unlock"},
		{"a group", "act", enable("@vault"), guestTools + " other secret"},
		{"on then off", "act", func(ctx execution) { ctx.EnableTools("secret"); ctx.DisableTools("secret") }, guestTools},
		{"off then on", "act", func(ctx execution) { ctx.DisableTools("public"); ctx.EnableTools("public") }, guestTools},
		{"already on", "act", enable("public"), guestTools},
		{"revoking a hidden tool", "act", revoke("secret"), guestTools},
		{"only a value", "act", func(ctx execution) { note.Set(ctx, "x") }, guestTools},
		{"the handler overrules the directive", "unlock", func(ctx execution) { ctx.DisableTools("secret"); ctx.EnableTools("public") }, guestTools},
		{"a reset undoes the directive", "unlock", reset, guestTools},
		{"a grant after a reset", "unlock", func(ctx execution) { ctx.ResetSession(); ctx.EnableTools("other") }, guestTools + " other"},
		{"through a derived context", "act", func(ctx execution) {
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			runtime.FromContext(derived).EnableTools("other")
		}, guestTools + " other"},
	}
	eachWay(t, func(t *testing.T, r *rig) {
		for _, test := range cases {
			t.Log(test.name)
			c := r.connect()
			c.Call(test.tool, r.Do(test.script))
			c.WantTools(test.tools)
			r.wantChanges(c, map[bool]int{false: 1}[test.tools == guestTools])
		}
	})
}

func TestFailureDropsGrantsAndKeepsRemovals(t *testing.T) {
	endings := map[string]func() error{
		"boom":           func() error { return errBoom },
		"internal error": func() error { panic("the password is hunter2") },
	}
	eachWay(t, func(t *testing.T, r *rig) {
		for text, end := range endings {
			c := r.connect()
			reply := c.WantError("unlock", r.Run(func(ctx execution) error {
				ctx.DisableTools("once")
				ctx.EnableTools("other", "once")
				ctx.RevokeTools("alone")
				note.Set(ctx, "granted")
				return end()
			}), text)
			if strings.Contains(reply.Text, "hunter2") {
				t.Fatalf("the reply gives away the panic: %s", reply.Text)
			}
			c.WantTools("act public unlock")
			r.wantChanges(c, 1)
			r.wantNote(c, "")

			c.Call("unlock", r.Do(func(ctx execution) { note.Set(ctx, "in") }))
			c.WantError("act", r.Run(func(ctx execution) error { ctx.ResetSession(); return end() }), text)
			c.WantTools("act once public unlock")
			r.wantNote(c, "")
		}
		mt.Contains(t, r.log.String(), "tool panicked", "hunter2", "changes_test.go")
	})
}

func TestErrorResultIsAFailure(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		c := r.serve(r.Controller(wiring.Tool{Name: "secret", Hidden: true}, wiring.Tool{
			Name: "deny", Enables: names{"secret"},
			Handler: wiring.CallNoInput(func(context.Context) (*mcp.CallToolResult, error) { return mcp.NewToolResultError("no"), nil }),
		})).connect()
		c.WantError("deny", nil, "no")
		c.WantTools("deny")
	})
}

func TestGrantsWaitForTheHandlerAndRevocationsDoNot(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		c := r.connect()
		finish := r.hold(c, "act", func(ctx execution) {
			ctx.EnableTools("secret")
			ctx.DisableTools("once")
			ctx.RevokeTools("public")
		})
		c.WantTools("act alone once unlock")
		c.WantRefused("public")
		r.wantChanges(c, 0)
		mt.Equal(t, "success", finish().OK(), true)
		c.WantTools("act alone secret unlock")
		r.wantChanges(c, 1)
	})
}

func TestNothingUndoesARevocation(t *testing.T) {
	eachWay(t, func(_ *testing.T, r *rig) {
		c := r.connect()
		c.Call("act", r.Do(revoke("@vault", "public")))
		c.Call("unlock", r.Do(enable("public", "other")))
		c.WantTools("act alone once unlock")
		c.Call("act", r.Do(reset))
		c.WantTools("act alone once unlock")

		c.Call("act", r.Do(func(ctx execution) { ctx.Lockdown("act", "once", "public") }))
		c.WantTools("act once")
		c.Call("act", r.Do(func(ctx execution) { ctx.Lockdown("act", "unlock"); ctx.ResetSession(); ctx.EnableTools("alone") }))
		c.WantTools("act")
		c.Call("act", r.Do(func(ctx execution) { ctx.Lockdown() }))
		c.WantTools("")
	})
}

func TestRevocationsCoverToolsOfALaterRelease(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		r.start()
		next := r.replica()
		next.serve(next.Controller(append([]wiring.Tool{{Name: "aaa"}, {Name: "new", Groups: names{"@vault"}}}, standardTools...)...))
		r.join(mt.Modern, "locked").Call("act", r.Do(func(ctx execution) { ctx.Lockdown("public") }))
		next.join(mt.Modern, "locked").WantTools("public")
		r.join(mt.Modern, "grouped").Call("act", r.Do(revoke("@vault")))
		next.join(mt.Modern, "grouped").WantTools("aaa " + guestTools)
	})
}

func TestAToolMayRevokeItselfAndStillGrant(t *testing.T) {
	eachWay(t, func(_ *testing.T, r *rig) {
		c := r.connect()
		c.Call("unlock", r.Do(revoke("unlock")))
		c.WantTools("act alone once secret")
		r.wantChanges(c, 1)
	})
}

func TestLateGrantIsDropped(t *testing.T) {
	rivals := []struct {
		steps  []func(execution)
		reason string
		tools  string
	}{
		{[]func(execution){reset}, "the session was reset", "act alone unlock"},
		{[]func(execution){disable("unlock")}, "the tool was withdrawn", "act alone"},
		{[]func(execution){disable("unlock"), enable("unlock")}, "the tool was withdrawn", "act alone unlock"},
		{[]func(execution){revoke("unlock")}, "the tool was withdrawn", "act alone"},
	}
	eachWay(t, func(t *testing.T, r *rig) {
		for _, rival := range rivals {
			c := r.connect()
			finish := r.hold(c, "unlock", func(ctx execution) { note.Set(ctx, "late"); ctx.DisableTools("once") })
			for _, step := range rival.steps {
				c.Call("act", r.Do(step))
			}
			finish().WantError(t, "ran, but its grants were dropped: "+rival.reason+" while it was running.\ndone")
			c.WantTools(rival.tools)
			r.wantNote(c, "")
		}
	})
}

func TestGrantAfterExpiryIsDropped(t *testing.T) {
	for _, version := range []string{mt.Legacy, mt.Modern} {
		bubble(t, func(t *testing.T, r *rig) {
			c := r.start(runtime.WithSessionTTL(time.Minute)).join(version, "s")
			finish := r.hold(c, "act", func(ctx execution) { ctx.EnableTools("secret"); ctx.DisableTools("public") })
			pass(2 * time.Minute)
			finish().WantError(t, "the session ended or expired")
			r.join(version, "s").WantTools("act alone once unlock")
		})
	}
}

func TestConcurrentCallsLoseNoChange(t *testing.T) {
	const n = 40
	tools, all := []wiring.Tool{{Name: "act"}}, "act"
	for i := range n {
		tools = append(tools, wiring.Tool{Name: runtime.ToolName(fmt.Sprint("t", i)), Hidden: true})
		all += fmt.Sprint(" t", i)
	}
	eachWayUnstarted(t, func(t *testing.T, r *rig) {
		c := r.serve(r.Controller(tools...)).connect()
		var entered, calls sync.WaitGroup
		entered.Add(n)
		for _, tool := range tools[1:] {
			calls.Go(func() {
				if reply := c.Try("act", r.Do(func(ctx execution) { ctx.EnableTools(tool.Name); entered.Done(); entered.Wait() })); !reply.OK() {
					t.Error(reply.Text)
				}
			})
		}
		calls.Wait()
		c.WantTools(all)
		r.wantChanges(c, n)
	})
}

func TestCallSucceedsAfterItsClientHasGone(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		c := r.connect()
		ctx, leave := context.WithCancel(t.Context())
		reply := c.TryContext(ctx, "unlock", r.Do(func(execution) {
			leave()
			<-time.After(time.Second) // until the connection has closed
		}))
		mt.Equal(t, "the client gave up", reply.Err != nil, true)
		pass(2 * time.Second)
		if r.way != fallsBack { // that client holds no stream to be told on
			r.wantChanges(c, 1)
		}
		c.WantTools("act alone once secret unlock")
	})
}

func TestUnknownNameFailsTheCall(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		for tools, script := range map[string]func(execution){
			guestTools:                enable("other", "sercet"),
			"act alone public unlock": disable("once", "sercet"),
			"act once public unlock":  revoke("sercet", "alone"),
			"act":                     func(ctx execution) { ctx.Lockdown("act", "sercet") },
		} {
			c := r.connect()
			c.WantError("unlock", r.Do(script), `no tool or group "sercet"`)
			c.WantTools(tools)
		}
		mt.Contains(t, r.log.String(), "sercet")
	})
}

func TestOnlyRemovalsCountAfterTheCall(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		c := r.start().connect()
		var kept execution
		c.Call("act", r.Do(func(ctx execution) { kept = ctx }))
		kept.EnableTools("secret")
		c.WantTools(guestTools)
		mt.Contains(t, r.log.String(), "grant ignored: the call is already over")
		kept.DisableTools("public")
		r.wantChanges(c, 1)
		c.WantTools("act alone once unlock")
	})
}

func TestValues(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		c := r.start().connect()
		var seen []string
		look := func(ctx execution) {
			value, ok := note.Get(ctx)
			seen = append(seen, fmt.Sprint(value, ":", ok))
		}
		c.Call("act", r.Do(func(ctx execution) { look(ctx); note.Set(ctx, "a"); look(ctx); note.Set(ctx, "b") }))
		c.Call("act", r.Do(func(ctx execution) { look(ctx); ctx.ResetSession(); look(ctx); note.Set(ctx, "c") }))
		c.Call("act", r.Do(func(ctx execution) { look(ctx); note.Delete(ctx); look(ctx) }))
		c.Call("act", r.Do(func(ctx execution) { look(ctx); note.Set(ctx, "d") }))
		mt.Equal(t, "reads", strings.Join(seen, " "), ":false a:true b:true :false c:true :false :false")

		c.WantError("unlock", r.Do(func(ctx execution) { runtime.NewValue[int]("note").Get(ctx) }), `session value "note" is not a int`)
		c.WantError("unlock", r.Do(func(ctx execution) { runtime.NewValue[func()]("f").Set(ctx, func() {}) }), "unsupported type")
		c.WantError("unlock", r.Do(func(ctx execution) { note.Set(ctx, strings.Repeat("x", 70_000)) }), "would exceed 65536 bytes")
		c.WantError("act", r.Do(func(ctx execution) {
			note.Set(ctx, strings.Repeat("x", 40_000))
			runtime.NewValue[string]("more").Set(ctx, strings.Repeat("x", 40_000))
		}), "would exceed 65536 bytes")
		c.WantTools(guestTools)
		r.wantNote(c, "d")
	})
}

func TestStoreFaultsAreNeverSilent(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		c := r.connect()
		c.Call("act", r.Do(disable("public")))
		r.wantChanges(c, 1)

		r.store.failLoad.Store(true)
		_, err := c.ListTools(t.Context(), mcp.ListToolsRequest{})
		mt.Contains(t, fmt.Sprint(err), "session store is unavailable")
		mt.Contains(t, c.Try("public", nil).Text, "session store is unavailable")
		r.store.failLoad.Store(false)

		r.store.failSwap.Store(true)
		c.WantError("unlock", nil, "Tool 'unlock' ran, but the session may not have been updated")
		r.wantChanges(c, 0)
		c.WantTools("act alone once unlock")

		// A revocation that could not be stored at once is stored with the rest.
		c.Call("act", r.Do(func(ctx execution) { ctx.RevokeTools("once"); r.store.failSwap.Store(false) }))
		c.WantTools("act alone unlock")
		c.AwaitChange()
	})
}

func TestStoreOperationsPerRequest(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		c := r.connect()
		c.Call("act", nil)
		count := func(request func()) string {
			loads, swaps := r.store.loads.Load(), r.store.swaps.Load()
			request()
			return fmt.Sprintf("%d read, %d write", r.store.loads.Load()-loads, r.store.swaps.Load()-swaps)
		}
		mt.Equal(t, "list", count(func() { c.Tools() }), "1 read, 0 write")
		mt.Equal(t, "plain call", count(func() { c.Call("act", nil) }), "1 read, 0 write")
		mt.Equal(t, "changing call", count(func() { c.Call("unlock", r.Do(enable("other"))) }), "1 read, 1 write")
	})
}
