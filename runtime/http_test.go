package runtime_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const listChanged = "notifications/tools/list_changed"

// rawSessions returns a new session in each era.
func (r *rig) rawSessions() []mt.Raw {
	return []mt.Raw{r.raw(mt.Legacy).Initialize(), r.raw(mt.Modern).With(sessionHeader, "modern-secret")}
}

// collect reads a stream in the background.
func collect(stream io.Reader) *mt.Log {
	var text mt.Log
	go func() {
		_, _ = io.Copy(&text, stream)
		_, _ = io.WriteString(&text, "<closed>")
	}()
	return &text
}

func TestRefusalHidesWhetherTheToolExists(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		for _, raw := range r.start().rawSessions() {
			for _, name := range []string{"secret", "sekret", "nitrogen", "@vault"} {
				response := raw.Call(name, mt.Args{"bad": "arguments"})
				mt.Equal(t, "status", response.Status, http.StatusOK)
				mt.Equal(t, "body", response.Body,
					`{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Tool '`+name+`' is not enabled for the current session state."}}`+"\n")
			}
		}
		r.rawSessions()[1].Post("no/such", nil).Want(t, http.StatusNotFound, "-32601")
	})
}

func TestListBytes(t *testing.T) {
	directBubble(t, func(t *testing.T, r *rig) {
		r.serve(mt.Controller{Tools: []wiring.Tool{
			{Name: "b", Handler: wiring.CallBare(func(execution) error { return nil })},
			{Name: "a", Title: "A", Description: `"tools":[]`, ReadOnly: wiring.Yes, OpenWorld: wiring.No},
		}})
		const input = `"inputSchema":{"type":"object","properties":{},"additionalProperties":false}`
		const tools = `"tools":[{"name":"a","title":"A","description":"\"tools\":[]",` + input +
			`,"annotations":{"readOnlyHint":true,"openWorldHint":false}},{"name":"b",` + input + `}]`
		sessions := r.rawSessions()
		sessions[0].Do(http.MethodPost, mt.Message(mt.Legacy, `"tools":[]`, "tools/list", nil)).Want(t, http.StatusOK, `"id":"\"tools\":[]"`, tools)
		sessions[1].Post("tools/list", nil).Want(t, http.StatusOK, tools, `"ttlMs":0`, `"cacheScope":"private"`, `"resultType":"complete"`)
	})
}

func TestUnknownDeletedAndExpiredIDsGet404(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start(runtime.WithSessionTTL(time.Hour))
		for _, base := range []mt.Raw{r.raw(mt.Legacy), r.raw(mt.Legacy).With(sessionHeader, "named")} {
			deleted, expired, alive := base.Initialize(), base.Initialize(), base.Initialize()
			deleted.Do(http.MethodDelete, "").Want(t, http.StatusOK)
			for range 3 {
				pass(59 * time.Minute)
				alive.Post("ping", nil).Want(t, http.StatusOK)
			}
			for _, raw := range []mt.Raw{base.With("Mcp-Session-Id", "never-minted"), deleted, expired} {
				raw.Post("tools/list", nil).Want(t, http.StatusNotFound)
				raw.Call("public", nil).Want(t, http.StatusNotFound)
				raw.Do(http.MethodGet, "").Want(t, http.StatusNotFound)
				raw.Do(http.MethodDelete, "").Want(t, http.StatusNotFound)
			}
		}
		r.raw(mt.Legacy).Post("tools/list", nil).Want(t, http.StatusBadRequest, "Missing Mcp-Session-Id")
	})
}

func TestHeaderValueIsNotASessionID(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Legacy).Initialize()
		raw.Call("unlock", nil).Want(t, http.StatusOK, "done")
		id := raw.Headers["Mcp-Session-Id"]
		r.join(mt.Modern, id).WantTools(guestTools)
		r.raw(mt.Modern).With("Mcp-Session-Id", id).Post("tools/list", nil).Want(t, http.StatusBadRequest)
		raw.With(sessionHeader, "wins").Call("secret", nil).Want(t, http.StatusOK, "-32601")
	})
}

func TestFailedInitializeMintsNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		response := r.start().raw(mt.Legacy).Post("initialize", mt.Args{"protocolVersion": 5})
		mt.Contains(t, response.Body, `"error"`)
		mt.Equal(t, "session id", response.Header.Get("Mcp-Session-Id"), "")
		mt.Equal(t, "writes", r.store.swaps.Load(), 0)
	})
}

func TestNotificationTakesOneWayToEachClient(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		other := r.replica().start()
		caller := r.raw(mt.Legacy).With(sessionHeader, "shared").Initialize()
		own := collect(caller.Listen())
		elsewhere := []*mt.Log{
			collect(other.raw(mt.Legacy).With(sessionHeader, "shared").Initialize().Listen()),
			collect(other.raw(mt.Modern).With(sessionHeader, "shared").Listen()),
			collect(r.raw(mt.Modern).With(sessionHeader, "shared").Listen()),
		}
		body := caller.Call("unlock", nil).Body
		synctest.Wait()
		mt.Equal(t, "on the POST", strings.Count(body, listChanged), 1)
		mt.Equal(t, "before the result", strings.Index(body, listChanged) < strings.Index(body, `"result"`), true)
		mt.Equal(t, "on the caller's GET", own.String(), "")
		for _, stream := range elsewhere {
			mt.Equal(t, "on another stream", strings.Count(stream.String(), listChanged), 1)
		}
		_, afterAck, _ := strings.Cut(elsewhere[1].String(), "acknowledged")
		mt.Contains(t, afterAck, listChanged+`","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1}}`)

		body = r.raw(mt.Modern).With(sessionHeader, "shared").Call("once", nil).Body
		synctest.Wait()
		mt.Equal(t, "on a 2026-07-28 POST", strings.Count(body, listChanged), 0)
		mt.Equal(t, "on the GET", strings.Count(own.String(), listChanged), 1)

		caller.Do(http.MethodDelete, "").Want(t, http.StatusOK)
		synctest.Wait()
		mt.Contains(t, own.String(), "<closed>")
		mt.Equal(t, "after the id's DELETE", strings.Count(elsewhere[2].String(), listChanged), 2)
		r.raw(mt.Legacy).With(sessionHeader, "shared").Do(http.MethodDelete, "").Want(t, http.StatusOK)
		synctest.Wait()
		mt.Equal(t, "after the header's DELETE", strings.Count(elsewhere[2].String(), listChanged), 3)
		r.join(mt.Modern, "shared").WantTools(guestTools)
	})
}

func TestStreamHearsThatItsSessionExpired(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		c := r.start(runtime.WithSessionTTL(time.Hour)).join(mt.Modern, "s")
		get := collect(r.raw(mt.Legacy).Initialize().Listen())
		c.Call("unlock", nil)
		pass(59 * time.Minute)
		r.wantChanges(c, 1)
		pass(10 * time.Minute)
		r.wantChanges(c, 1)
		c.WantTools(guestTools)
		mt.Contains(t, get.String(), ":\n\n", "<closed>")
	})
}

func TestStreamThatNobodyReadsBlocksNoOne(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Modern).With(sessionHeader, "s")
		stalled := raw.Listen()
		c := r.join(mt.Modern, "s")
		for range 150 {
			c.Call("act", r.Do(enable("secret")))
			c.Call("act", r.Do(disable("secret")))
		}
		r.wantChanges(c, 300)
		text := collect(stalled)
		synctest.Wait()
		if n := strings.Count(text.String(), listChanged); n == 0 || n >= 300 {
			t.Fatalf("the slow reader got %d notifications, want its backlog merged", n)
		}
	})
}

func TestRequestWithoutASession(t *testing.T) {
	plain := wiring.Tool{Name: "plain", Handler: wiring.CallBare(func(context.Context) error { return nil })}
	with := func(change func(*wiring.Tool)) mt.Controller {
		tool := plain
		change(&tool)
		return mt.Controller{Tools: []wiring.Tool{tool}}
	}
	for _, controller := range []mt.Controller{
		with(func(t *wiring.Tool) { t.Hidden = true }),
		with(func(t *wiring.Tool) { t.Disables = names{"plain"} }),
		with(func(t *wiring.Tool) { t.Exclusive = true }),
		with(func(t *wiring.Tool) { t.Handler = wiring.CallBare(func(execution) error { return nil }) }),
	} {
		bubble(t, func(t *testing.T, r *rig) {
			response := r.serve(controller).raw(mt.Modern).Post("server/discover", nil)
			response.Want(t, http.StatusBadRequest, "depend on a session", sessionHeader)
			mt.Contains(t, response.Header.Get("Content-Type"), "text/plain")
		})
	}
	eachWayUnstarted(t, func(t *testing.T, r *rig) {
		c := r.serve(with(func(*wiring.Tool) {})).connect()
		mt.Equal(t, "version", c.ProtocolVersion(), r.way.version)
		c.Call("plain", nil)
	})
	for _, w := range []way{{version: mt.Modern}, {version: mt.Modern, stdio: true}} {
		bubble(t, func(_ *testing.T, r *rig) {
			r.way = w
			c := r.start(runtime.WithoutSessions()).connect()
			c.Call("alone", nil)
			c.WantError("unlock", nil, "was not run: the request has no session")
			for _, script := range []func(execution){enable("secret"), revoke("public"), reset} {
				c.WantError("act", r.Do(script), "no session to change")
			}
			c.WantTools(guestTools)
			r.wantChanges(c, 0)
		})
	}
}

func TestCancellationReachesOnlyItsOwnSession(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		cancel := mt.Args{"requestId": 1}
		for i, raw := range r.rawSessions() {
			replied := make(chan mt.Response, 1)
			go func() {
				replied <- raw.Call("act", r.Run(func(ctx execution) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-time.After(time.Hour):
						return nil
					}
				}))
			}()
			synctest.Wait()
			for _, stranger := range []mt.Raw{r.raw(mt.Legacy).Initialize(), r.raw(mt.Legacy).With(sessionHeader, "x"), r.raw(mt.Modern).With(sessionHeader, "x")} {
				stranger.Post("notifications/cancelled", cancel).Want(t, http.StatusAccepted)
			}
			pass(time.Minute)
			mt.Equal(t, "replies", len(replied), 0)
			raw.Post("notifications/cancelled", cancel).Want(t, http.StatusAccepted)
			(<-replied).Want(t, http.StatusOK, []string{"context canceled", "done"}[i])
		}
	})
}

func TestOriginAndHost(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start(runtime.WithAllowedOrigins("https://App.example.com/"), runtime.WithAllowedHosts("mcp.example.com")).rawSessions()[1]
		for _, test := range []struct {
			host, origin string
			status       int
		}{
			{"localhost", "", 200},
			{"localhost:8080", "http://localhost:8080", 200},
			{"[::1]:8080", "http://[::1]:8080", 200},
			{"MCP.example.com:443", "", 200},
			{"mcp.example.com", "https://mcp.example.com", 200},
			{"localhost", "https://app.example.com", 200},
			{"localhost", "http://app.example.com", 403},
			{"localhost:8080", "http://localhost:9999", 403},
			{"localhost", "http://localhost.evil.example", 403},
			{"localhost", "null", 403},
			{"evil.example", "http://evil.example", 403},
			{"evil.example", "", 403},
		} {
			t.Log(test)
			raw.With("Host", test.host).With("Origin", test.origin).Post("tools/list", nil).Want(t, test.status)
		}
		for _, method := range []string{http.MethodGet, http.MethodDelete, http.MethodOptions} {
			raw.With("Origin", "https://evil.example").Do(method, "").Want(t, http.StatusForbidden)
		}
		preflight := raw.With("Origin", "https://app.example.com").Do(http.MethodOptions, "")
		preflight.Want(t, http.StatusNoContent)
		mt.Equal(t, "CORS", preflight.Header.Get("Access-Control-Allow-Origin"), "https://app.example.com")
	})
}

func TestBadRequests(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		sessions := r.start().rawSessions()
		for _, raw := range sessions {
			raw.Do(http.MethodPost, "{").Want(t, http.StatusBadRequest, "-32700")
			raw.Do(http.MethodPut, "").Want(t, http.StatusMethodNotAllowed)
			raw.Call("act", mt.Args{"x": strings.Repeat("x", 4<<20)}).Want(t, http.StatusRequestEntityTooLarge)
		}
		sessions[1].Do(http.MethodGet, "").Want(t, http.StatusMethodNotAllowed)
		sessions[1].With("Mcp-Method", "tools/call").With("Mcp-Name", "public").
			Do(http.MethodPost, mt.Message(mt.Modern, 1, "tools/call", mt.Args{"name": "act"})).Want(t, http.StatusBadRequest, "-32020")

		conn, err := r.network.Dial()
		mt.Must(t, err)
		answer := collect(conn)
		_, err = io.WriteString(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nX-Session-Id: a\r\nX-Session-Id: b\r\nContent-Length: 2\r\n\r\n{}")
		mt.Must(t, err)
		synctest.Wait()
		mt.Contains(t, answer.String(), "400", "header is repeated")
	})
}

func TestSessionHeaderMayBeNamedInAnyCase(t *testing.T) {
	directBubble(t, func(t *testing.T, r *rig) {
		raw := r.start(runtime.WithSessionHeader("x-tenant-ID")).raw(mt.Modern)
		raw.With("X-Tenant-Id", "one").Call("unlock", nil).Want(t, http.StatusOK, "done")
		raw.With("X-Tenant-Id", "one").Call("secret", nil).Want(t, http.StatusOK, "done")
		mt.Contains(t, raw.With("X-Tenant-Id", "two").Call("secret", nil).Body, "not enabled")
	})
}

func TestSlowClientsAreCutOff(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		for _, sent := range []string{"POST /mcp HT", "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"} {
			conn, err := r.network.Dial()
			mt.Must(t, err)
			answer := collect(conn)
			_, err = io.WriteString(conn, sent)
			mt.Must(t, err)
			pass(time.Minute)
			mt.Contains(t, answer.String(), "<closed>")
		}
	})
}

func TestStoreFaultStatuses(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		for _, raw := range r.start().rawSessions() {
			raw.Call("unlock", nil).Want(t, http.StatusOK)
			r.store.failLoad.Store(true)
			response := raw.Post("tools/list", nil)
			response.Want(t, http.StatusServiceUnavailable, `"id":1`, "Try again")
			mt.Equal(t, "Retry-After", response.Header.Get("Retry-After"), "1")
			r.store.failLoad.Store(false)

			key := r.store.lastUpdate.Load().Writes[0].Key
			for _, record := range []string{`garbage`, `null`, `{"format":1}`, `{"format":2,"id":"x"}`, `{"format":1,"id":"x","new":1}`, `{"format":1,"id":"x"}{`} {
				r.store.put(t, key, record)
				raw.Call("public", nil).Want(t, http.StatusInternalServerError, "cannot read the stored session")
				mt.Equal(t, "the record", r.store.get(t, key), record)
			}
		}
	})
}

func TestSecretsAreNeitherStoredNorLogged(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		for _, raw := range r.start().rawSessions() {
			raw.Call("unlock", r.Do(func(ctx execution) { ctx.RevokeTools("once"); panic("x") }))
			raw.Do(http.MethodPost, `{"jsonrpc":"2.0","id":7,"result":{"action":"accept"}}`)
			u := r.store.lastUpdate.Load()
			secret := raw.Headers["Mcp-Session-Id"] + raw.Headers[sessionHeader]
			if all := r.log.String() + fmt.Sprintf("%v %s %s", u.Writes[0].Key, u.Writes[0].Value, u.Events); strings.Contains(all, secret) {
				t.Fatalf("%q is in %s", secret, all)
			}
		}
	})
}
