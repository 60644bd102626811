package runtime_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mark3labs/mcp-go/mcp"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func library(r *rig) runtime.Controller {
	text := wiring.CallNoInput(func(context.Context) (string, error) { return "text", nil })
	return r.Controller(
		wiring.Tool{Name: "act"}, wiring.Tool{Name: "secret", Hidden: true, Groups: names{"@vault"}},
		wiring.Tool{Name: "prompt:secret", Hidden: true, Groups: names{"@vault"}, Handler: text},
		wiring.Tool{Name: "prompt:other", Hidden: true, Groups: names{"@vault"}, Handler: text},
		wiring.Tool{Name: "resource:secret", URI: "x://secret", Hidden: true, Groups: names{"@vault"}, Handler: text},
		wiring.Tool{Name: "resource:pages", URI: "x://pages/{id}", Hidden: true, Groups: names{"@vault"}, Handler: text},
		wiring.Tool{Name: "resource:public", URI: "x://public", Handler: text},
	)
}

func TestEachListGetsItsOwnNotification(t *testing.T) {
	eachWayUnstarted(t, func(t *testing.T, r *rig) {
		c, stranger := r.serve(library(r)).connect(), r.connect()
		heard := func(want string) {
			t.Helper()
			synctest.Wait()
			mt.Equal(t, "notifications", strings.NewReplacer("notifications/", "", "/list_changed", "").Replace(strings.Join(c.Changes(), " ")), want)
		}
		c.Call("act", r.Do(enable("@vault")))
		heard("tools prompts resources")
		c.Call("act", r.Do(disable("prompt:secret")))
		heard("prompts")
		c.Call("act", r.Do(revoke("resource:pages")))
		heard("resources")
		if r.way != fallsBack { // that client opens no GET stream
			mt.Must(t, r.server.RevokeTools(t.Context(), runtime.Everyone, "prompt:other"))
			heard("prompts")
		}
		r.wantChanges(stranger, 0)
	})
}

func TestHiddenPromptsAndResourcesLookAbsent(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.serve(library(r))
		for _, raw := range []mt.Raw{r.raw(mt.Legacy).Initialize(), r.raw(mt.Modern).With(sessionHeader, "s")} {
			argument := mt.Args{"name": "id", "value": ""}
			for _, request := range []func(string) mt.Response{
				func(name string) mt.Response { return raw.Post("prompts/get", mt.Args{"name": name}) },
				func(name string) mt.Response { return raw.Post("resources/read", mt.Args{"uri": "x://" + name}) },
				func(name string) mt.Response { return raw.Post("resources/subscribe", mt.Args{"uri": "x://" + name}) },
				func(name string) mt.Response {
					return raw.Post("completion/complete", mt.Args{"ref": mt.Args{"type": "ref/prompt", "name": name}, "argument": argument})
				},
				func(name string) mt.Response {
					return raw.Post("completion/complete", mt.Args{"ref": mt.Args{"type": "ref/resource", "uri": "x://" + name}, "argument": argument})
				},
			} {
				absent := request("absent")
				mt.Contains(t, absent.Body, `"error"`)
				request("secret").Want(t, absent.Status, strings.ReplaceAll(absent.Body, "absent", "secret"))
			}
			for _, list := range []string{"prompts/list", "resources/list", "resources/templates/list"} {
				body := raw.Post(list, nil).Body
				mt.Equal(t, list+" gives something away", regexp.MustCompile("secret|pages|dispatcher|error").MatchString(body), false)
			}
		}
	})
}

func TestSubscriptions(t *testing.T) {
	for _, version := range []string{mt.Legacy, mt.Modern} {
		bubble(t, func(t *testing.T, r *rig) {
			raw := r.serve(library(r)).raw(version).With(sessionHeader, "s")
			other := r.replica().serve(library(r))
			raw.Call("act", r.Do(enable("resource:pages")))
			uris := []string{"x://pages/1", "x://secret", "x://public"}
			var frames *mt.Log
			if version == mt.Modern {
				frames = collect(raw.Open("subscriptions/listen", mt.Args{"notifications": mt.Args{"resourceSubscriptions": uris}}))
			} else {
				raw = raw.Initialize()
				frames = collect(raw.Listen())
				raw.Web = other.web
				for _, uri := range uris {
					raw.Post("resources/subscribe", mt.Args{"uri": uri})
				}
			}
			updates := func(uri string) int {
				t.Helper()
				synctest.Wait()
				mt.Must(t, other.server.ResourceUpdated(t.Context(), runtime.Everyone, uri))
				synctest.Wait()
				return strings.Count(frames.String(), `"uri":"`+uri+`"`)
			}
			mt.Equal(t, "subscribed", updates("x://pages/1"), 1)
			mt.Equal(t, "not subscribed", updates("x://pages/2"), 0)
			raw.Call("act", r.Do(func(ctx execution) { ctx.DisableTools("resource:pages"); ctx.EnableTools("resource:secret") }))
			mt.Equal(t, "hidden since", updates("x://pages/1"), 1)
			mt.Equal(t, "hidden at the time", updates("x://secret"), 0)
			mt.Equal(t, "acknowledged, or sent though not asked for", regexp.MustCompile("secret|list_changed").MatchString(frames.String()), false)
			raw.Call("act", r.Do(reset))
			mt.Equal(t, "after a reset", updates("x://public"), 1)
			if version == mt.Legacy {
				raw.Post("resources/unsubscribe", mt.Args{"uri": "x://public"})
				mt.Equal(t, "unsubscribed", updates("x://public"), 1)
			}
			mt.Contains(t, r.server.ResourceUpdated(t.Context(), runtime.Everyone, "x://typo").Error(), "no resource")
		})
	}
}

func TestProgressAndLog(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		legacy, modern := r.start().raw(mt.Legacy).Initialize(), r.raw(mt.Modern).With(sessionHeader, "s")
		args := r.Do(func(ctx execution) {
			ctx.Progress(1, 2, "half")
			ctx.Progress(1, 2, "no further")
			ctx.Log(mcp.LoggingLevelDebug, "whisper")
			ctx.Log(mcp.LoggingLevelInfo, "word")
			ctx.Log(mcp.LoggingLevelError, "shout")
		})
		heard := func(raw mt.Raw, meta mt.Args) string {
			body := raw.Post("tools/call", mt.Args{"name": "act", "arguments": args, "_meta": meta}).Body
			return strings.Join(regexp.MustCompile(`half|no further|whisper|word|shout|done`).FindAllString(body, -1), " ")
		}
		mt.Equal(t, "by default", heard(legacy, mt.Args{"progressToken": 1}), "half word shout done")
		elsewhere := legacy
		elsewhere.Web = r.replica().start().web
		elsewhere.Post("logging/setLevel", mt.Args{"level": "error"}).Want(t, http.StatusOK, "result")
		mt.Equal(t, "after setLevel", heard(legacy, nil), "shout done")
		mt.Equal(t, "stateless", heard(modern, nil), "done")
		mt.Equal(t, "stateless, with a level", heard(modern, mt.Args{"progressToken": "p", mcp.MetaKeyLogLevel: "debug"}), "half whisper word shout done")
	})
}

func TestEscapesDoNotReachAHiddenResource(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		page := wiring.Tool{Name: "resource:page", URI: "x://pages/{id}", Input: `{"type":"object"}`, Arguments: []wiring.Argument{{Name: "id"}},
			Handler: wiring.Call(func(_ context.Context, in struct{ ID string }) (string, error) { return "page " + in.ID, nil })}
		raw := r.serve(r.Controller(page,
			wiring.Tool{Name: "resource:admin", URI: "x://pages/admin", Hidden: true},
			wiring.Tool{Name: "resource:private", URI: "x://pages/private/{id}", Hidden: true},
		)).raw(mt.Legacy).Initialize()
		for id, want := range map[string]string{
			"%61dmin": "not enabled", "private%2Fk": "not enabled", "private%2fcaf%C3%A9": "not enabled", "a%2Fb%20c": "page a/b c", "%2561dmin": "page %61dmin",
		} {
			raw.Post("resources/read", mt.Args{"uri": "x://pages/" + id}).Want(t, http.StatusOK, want)
		}
	})
}
