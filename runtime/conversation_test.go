package runtime_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/kv"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const inherited = "an earlier one read some"

func TestLabelsFollowANamedConversationThroughARestart(t *testing.T) {
	for _, p := range []actor{codex, chatGPT, chatGPT.modern(), vsCode, goose, ownApp} {
		t.Run(p.name+p.version, func(t *testing.T) {
			start := restartable(t, (*desk).tools)
			start().play(p, "one").Call("read", nil)

			d := start()
			resumed := d.play(p, "one", d.person(yes))
			resumed.WantRefused("export")
			resumed.Call("mail", toEve)
			mt.Contains(t, d.asked.take()[0], "Allow mail? This conversation may hold untrusted content.\n")

			other := d.play(p, "two", d.person(yes))
			other.Call("export", nil)
			other.Call("mail", toEve)
			d.play(gemini, "").Call("mail", toEve)
			d.want(0, 3)
		})
	}
}

func TestForkInheritsLabels(t *testing.T) {
	start := restartable(t, (*desk).tools)
	d := start()
	d.play(codex.forkedFrom("clean"), "early").Call("mail", toEve)
	d.play(codex, "one").Call("read", nil)

	d = start()
	for _, parent := range []string{"one", "a fork of one that never called"} {
		fork := d.play(codex.forkedFrom(parent), "fork of "+parent, d.person(nil))
		fork.WantError("mail", toEve, "declined")
		fork.WantError("export", nil, "declined")
		mt.Contains(t, d.asked.take()[0], inherited)
	}
	d.play(codex, "new").Call("mail", toEve)
	d.want(0, 1)
}

func TestConversationIsItsCallersAndItsHosts(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		d := openDesk(r, r.withKeys())
		d.play(codex.with("X-API-Key", keyOf("ann")), "one").Call("read", nil)
		d.play(codex.with("X-API-Key", keyOf("teller")), "one").Call("export", nil)

		// Another client's sessionId may well be new for each connection.
		unknown := actor{name: "unheard-of", key: "sessionId"}.with("X-API-Key", keyOf("teller"))
		d.play(unknown, "first").Call("read", nil)
		d.play(unknown, "second").WantError("mail", toEve, "cannot ask")
	})
}

func TestInheritedLabelHidesNothingAndAsks(t *testing.T) {
	eachWayUnstarted(t, func(t *testing.T, r *rig) {
		waived := wiring.WaiveNoInput(func(execution) (bool, error) { return true, nil })
		d := &desk{rig: r}
		d.open(append(d.tools(), d.guarded(wiring.Tool{Name: "both", Unless: untrusted, Confirm: wiring.Confirm{Always: true}, Waive: waived})))
		connect := func(answer any) *mt.Client {
			if r.way.header {
				pass(25 * time.Hour) // the header's session has expired
				return mt.Dial(t, r.web, mt.URL, r.way.version, map[string]string{sessionHeader: "s"}, d.person(answer))
			}
			return d.connect(d.person(answer))
		}
		connect(nil).Call("read", nil)

		c := connect(nil)
		mt.Contains(t, fmt.Sprint(c.Tools()), "export")
		for _, tool := range []string{"export", "mail", "both"} {
			c.WantError(tool, nil, "declined")
			mt.Contains(t, d.asked.take()[0], "Allow "+tool, inherited)
		}
		c.Call("mail", mt.Args{"to": "customer"})
		c.Call("publish", nil) // it needs both labels
		d.want(0, 1)

		c = connect(yes)
		c.Call("both", nil)
		c.Call("both", nil)
		d.want(2, 2)

		c = connect(mt.Args{"confirm": true, "new_conversation": true})
		c.Call("mail", toEve)
		c.Call("act", d.Do(reset))
		c.Call("mail", toEve)
		c.Call("export", nil)
		d.want(1, 2)
		c.Call("read", nil)
		c.WantRefused("export")
		c.Call("mail", toEve)
		c.Call("mail", toEve)
		d.want(2, 2)

		connect(nil).WantError("export", nil, "declined")
	})
}

func TestOnlyADoubtOffersToEndIt(t *testing.T) {
	directBubble(t, func(t *testing.T, r *rig) {
		d := openDesk(r)
		first := d.raw(mt.Modern).With(sessionHeader, "s")
		first.Call("read", nil)
		mt.Equal(t, "offered beside a certain label", strings.Contains(first.Call("mail", toEve).Body, "new_conversation"), false)
		pass(25 * time.Hour)
		mt.Contains(t, first.Call("mail", toEve).Body, `"new_conversation":{"type":"boolean"`)
		first.With(sessionHeader, "other").Call("mail", toEve).Want(t, http.StatusOK, "done")
	})
}

func TestLabelMemory(t *testing.T) {
	for memory, options := range map[time.Duration][]runtime.Option{30 * day: nil, time.Hour: {runtime.WithLabelMemory(time.Hour)}} {
		directBubble(t, func(t *testing.T, r *rig) {
			d := openDesk(r, options...)
			asks := func() bool {
				return !strings.Contains(d.playRaw(unknownHost, "").With("Accept", "application/json").Call("export", nil).Body, "done")
			}
			d.playRaw(unknownHost, "").Call("read", nil)
			pass(memory / 2)
			d.playRaw(unknownHost, "").Call("read", nil)
			pass(memory - time.Second)
			mt.Equal(t, "asks just within the memory", asks(), true)
			pass(2 * time.Second)
			mt.Equal(t, "asks after it", asks(), false)
		})
	}
	directBubble(t, func(_ *testing.T, r *rig) {
		d := openDesk(r, runtime.WithLabelMemory(0))
		d.play(codex, "one").Call("read", nil)
		d.play(codex, "one").Call("export", nil)
	})
}

func TestLabelIsForgottenWhileALaterOneIsRemembered(t *testing.T) {
	directBubble(t, func(_ *testing.T, r *rig) {
		d := openDesk(r, runtime.WithLabelMemory(time.Hour))
		d.play(ownApp, "one").Call("read", nil)
		pass(30 * time.Minute)
		d.play(ownApp, "one").Call("peek", nil)
		d.play(ownApp, "one").WantRefused("export")
		pass(31 * time.Minute)
		d.play(ownApp, "one").Call("export", nil)
	})
}

func TestReadWithoutAnIdBelongsToAnyOfItsHostsConversations(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		d := &desk{rig: r}
		text := wiring.CallNoInput(func(context.Context) (string, error) { return "text", nil })
		d.open(append(d.tools(),
			wiring.Tool{Name: "resource:ticket", URI: "desk://ticket", Taints: []string{"untrusted"}, Handler: text},
			wiring.Tool{Name: "resource:vault", URI: "desk://vault", Unless: wiring.Labels{{"private"}}, Handler: text},
		))
		read := func(uri string) error {
			_, err := d.play(codex, "one").ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
			return err
		}
		mt.Must(t, read("desk://ticket"))
		d.play(codex, "one").WantError("mail", toEve, "cannot ask")
		d.play(vsCode, "two").Call("mail", toEve)

		mt.Must(t, read("desk://vault"))
		d.play(codex, "one").Call("peek", nil)
		mt.Contains(t, fmt.Sprint(read("desk://vault")), "cannot ask")
	})
}

func TestInventedConversationsTakeBoundedRoomAndShedNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes 12,000 calls")
	}
	d := openDesk(&rig{t: t})
	raw := d.raw(mt.Legacy).Initialize()
	for i := range 12_000 {
		raw.Post("tools/call", mt.Args{"name": "read", "_meta": mt.Args{"nitrogen/conversation": fmt.Sprint(i)}}).Want(t, http.StatusOK, "done")
	}
	remembered, err := d.server.Conversations(t.Context(), runtime.Everyone)
	mt.Must(t, err)
	mt.Equal(t, "at most 33 in each of 256 records", len(remembered) <= 256*33, true)
	mt.Equal(t, "a record is small", len(d.store.get(t, kv.Key{Kind: "labels", Owner: "guests", ID: "00"})) < 4<<10, true)
	for i := range 20 {
		mt.Equal(t, "an early conversation's mail ran", d.play(ownApp, fmt.Sprint(i)).Try("mail", toEve).OK(), false)
	}
}

func TestOperatorsSeeAndClearConversations(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		d := openDesk(r)
		first := d.play(codex, "one")
		first.Call("read", nil)
		d.play(codex, "two").Call("read", nil)
		unnamed := d.play(gemini, "")
		unnamed.Call("read", nil)
		found, err := d.server.Conversations(t.Context(), runtime.Everyone)
		mt.Must(t, err)
		mt.Equal(t, "conversations, and what forks inherit", len(found), 4)
		for _, c := range found {
			mt.Equal(t, "its labels", fmt.Sprint(c.Labels, c.Until.Equal(time.Now().Add(30*day))), "[untrusted] true")
			mt.Equal(t, "in the audit log", strings.Contains(d.log.String(), "conversation="+c.Conversation), c.NamedBy == "id")
		}

		mt.Must(t, d.server.ClearLabels(t.Context(), d.sessionOf(first), "untrusted"))
		d.play(codex, "one").Call("export", nil)
		mt.Must(t, d.server.ClearLabels(t.Context(), d.sessionOf(unnamed), "untrusted"))
		unnamed.Call("export", nil)

		d.play(codex, "two").WantRefused("export")
		mt.Must(t, d.server.ClearConversations(t.Context(), runtime.Everyone, "two"))
		d.play(codex, "two").Call("export", nil)
		mt.Contains(t, fmt.Sprint(d.server.ClearConversations(t.Context(), runtime.Everyone, "two")), "no labels")

		d.play(gemini, "").WantError("export", nil, "cannot ask")
		mt.Must(t, d.server.ClearConversations(t.Context(), runtime.Everyone))
		d.play(gemini, "").Call("export", nil)
	})
}

func TestInheritedLabelKeepsAnAgentFromLiftingARestriction(t *testing.T) {
	directBubble(t, func(_ *testing.T, r *rig) {
		d := &desk{rig: r}
		free := wiring.CallBare(func(ctx context.Context) error { return d.server.ClearConversations(ctx, runtime.Everyone) })
		d.open(append(d.tools(), wiring.Tool{Name: "free", Handler: free}))
		d.connect().Call("read", nil)
		d.connect().WantError("free", nil, "needs the user's yes")
	})
}

func TestRememberedLabelsCostNoRoundTrip(t *testing.T) {
	for _, p := range []actor{codex, chatGPT, gemini, unknownHost} {
		directBubble(t, func(t *testing.T, r *rig) {
			d := openDesk(r)
			c := d.play(p, "one")
			c.Call("read", nil)
			before := d.store.loads.Load() + d.store.swaps.Load()
			c.Call("mail", mt.Args{"to": "customer"})
			c.Call("read", nil)
			mt.Equal(t, "round trips of two calls by "+p.name, d.store.loads.Load()+d.store.swaps.Load()-before, 2)
		})
	}
}

func TestConversationNamesTheSessionOnlyOfAHostThatKeepsNone(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		r.play(codex, "one").Call("unlock", nil)
		r.play(codex, "one").WantRefused("secret")

		for _, p := range []actor{chatGPT, chatGPT.modern()} {
			c := r.play(p, p.version+"one")
			mt.Equal(t, "version", c.ProtocolVersion(), cmp.Or(p.version, mt.Legacy))
			c.Call("unlock", nil)
			r.replica().start().play(p, p.version+"one").Call("call_tool", via("secret", nil))
			r.play(p, "two").WantRefused("secret")
		}
		r.play(chatGPT.modern(), "").WantError("unlock", nil, "no session")
	})
}

func TestRevocationInAConversationsSessionOutlastsARestart(t *testing.T) {
	folder := t.TempDir()
	start := func() *rig {
		r := &rig{t: t}
		r.server = mt.NewServer(t, runtime.WithControllers(r.Controller(standardTools...)), runtime.WithStateDir(folder))
		r.web = r.through(func(w http.ResponseWriter, request *http.Request) (http.ResponseWriter, *http.Request) {
			return w, request
		})
		return r
	}
	r := start()
	r.playRaw(chatGPT.modern(), "one").Call("act", r.Do(revoke("public"))).Want(t, http.StatusOK, "done")
	start().playRaw(chatGPT.modern(), "one").Call("public", nil).Want(t, http.StatusOK, "not enabled")
}

// Seeded hosts reconnect, resume, pause and open a session for each call, at either of two replicas.
func TestNoGuardedHandlerFollowsATaintingOneUnasked(t *testing.T) {
	actors := []actor{
		codex, gemini, claude, chatGPT, chatGPT.modern(), vsCode, unknownHost, ownApp,
		unknownHost.with(sessionHeader, "a"), ownApp.modern().with(sessionHeader, "b"),
	}
	reached := map[string]int{}
	for seed := range uint64(mt.Draws(40)) {
		directBubble(t, func(t *testing.T, r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			replicas := []*desk{openDesk(r)}
			replicas = append(replicas, openDesk(r.replica()))
			type conversation struct {
				actor
				id      string
				client  *mt.Client
				tainted bool
			}
			var all []*conversation
			for i := range 4 {
				all = append(all, &conversation{actor: actors[random.IntN(len(actors))], id: fmt.Sprint(i)})
			}
			var yeses atomic.Int64
			var agrees atomic.Bool
			person := mt.Answering(func(string) any {
				if !agrees.Load() {
					return nil
				}
				yeses.Add(1)
				return yes
			})
			for range 40 {
				c := all[random.IntN(len(all))]
				if c.client == nil || c.name == claude.name || random.IntN(3) == 0 {
					c.client = replicas[random.IntN(2)].play(c.actor, c.id, person)
				}
				tool := []string{"read", "mail", "mail_alone", "export", "mail", "export"}[random.IntN(6)]
				agrees.Store(random.IntN(2) == 0)
				yeses.Store(0)
				ran := c.client.Try(tool, nil).OK()
				if tool == "read" {
					c.tainted = c.tainted || ran
					continue
				}
				if c.tainted && ran && yeses.Load() == 0 {
					t.Fatalf("seed %d: %s ran unasked for %+v", seed, tool, c.actor)
				}
				reached[fmt.Sprintf("tainted %v, ran %v", c.tainted, ran)]++
			}
		})
	}
	mt.WantReached(t, reached, "tainted true, ran true", "tainted true, ran false", "tainted false, ran true")
}
