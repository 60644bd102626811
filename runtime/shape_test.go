package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/upstream"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func byToolset(ctx context.Context, tool runtime.ToolInfo) bool {
	toolset := runtime.FromContext(ctx).Header().Get("X-Toolset")
	if tool.Name == "other" && toolset == "@vault" {
		panic("boom")
	}
	return len(tool.Groups) == 0 || slices.Contains(tool.Groups, runtime.ToolName(toolset))
}

func TestFilterIsARequirementOfEachRequest(t *testing.T) {
	for _, disclosure := range []runtime.Disclosure{runtime.Dynamic, runtime.Inline, runtime.Static} {
		eachEra(t, func(t *testing.T, r *rig) {
			r.start(runtime.WithDisclosure(disclosure), runtime.WithToolFilter(byToolset),
				runtime.WithToolFilter(func(_ context.Context, tool runtime.ToolInfo) bool { return tool.Name != "once" }))
			plain := r.join(r.way.version, "s")
			vault := mt.Dial(t, r.web, mt.URL, r.way.version, map[string]string{sessionHeader: "s", "X-Toolset": "@vault"})
			reply := plain.Call("act", r.Do(enable("@vault", "once")))
			mt.Equal(t, "told of a filtered tool", strings.Contains(reply.Text, "secret"), false)
			for _, name := range []string{"secret", "once"} {
				mt.Equal(t, name+" is listed", slices.Contains(plain.Tools(), name), false)
				plain.WantRefused(name)
			}
			vault.Call("secret", nil)
			vault.WantRefused("other")
			mt.Contains(t, r.log.String(), "tool=secret reason=filtered", "tool panicked")
			if disclosure == runtime.Inline {
				mt.Equal(t, "refused", plain.Try("call_tool", via("secret", nil)).Refused(), true)
				mt.Equal(t, "listed", strings.Contains(plain.Call("list_tools", nil).Text, "secret"), false)
			}
		})
	}
}

func TestReadOnlyFilterKeepsPromptsAndResources(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		readOnly := runtime.WithToolFilter(func(_ context.Context, tool runtime.ToolInfo) bool { return tool.ReadOnly })
		raw := r.serve(library(r), readOnly).raw(mt.Modern).With(sessionHeader, "s")
		raw.Post("tools/list", nil).Want(t, http.StatusOK, `"tools":[]`)
		raw.Post("resources/read", mt.Args{"uri": "x://public"}).Want(t, http.StatusOK, `"text":"text"`)
		raw = r.replica().serve(library(r), runtime.WithToolFilter(func(context.Context, runtime.ToolInfo) bool { return false })).raw(mt.Modern).With(sessionHeader, "s")
		raw.Post("resources/read", mt.Args{"uri": "x://public"}).Want(t, http.StatusOK, "is not enabled")
	})
}

func TestEditRewordsAndServerListsItsTools(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		own := map[string]json.RawMessage{"_meta": json.RawMessage(`{"n":9007199254740993}`)}
		tools := r.Controller(wiring.Tool{Name: "a", Description: "Old.", Members: own}, wiring.Tool{Name: "b", Hidden: true, Destructive: wiring.Yes, Groups: names{"@g"}})
		r.serve(tools, runtime.WithToolEdit(func(tool runtime.ToolInfo, edit *runtime.ToolEdit) {
			edit.Title, edit.Description = "T", "New "+string(tool.Name)+", not "+edit.Description
			edit.Icons, edit.Meta["k"] = []mcp.Icon{{Src: "https://example.com/a.png"}}, true
		}))
		all := r.server.Tools()
		r.raw(mt.Modern).With(sessionHeader, "s").Post("tools/list", nil).Want(t, http.StatusOK, `"tools":[`+string(all[0].Definition)+"]",
			`"title":"T","description":"New a, not Old."`, `"_meta":{"k":true,"n":9007199254740993}`, `"icons":[{"src":"https://example.com/a.png"}]`)
		mt.Equal(t, "the hidden one", fmt.Sprint(all[1].Name, all[1].Hidden, all[1].Destructive, all[1].ReadOnly, all[1].Groups), "btrue true false [@g]")
		mt.Equal(t, "the controller's own", len(own), 1)
	})
}

func TestAliasIsCalledUnderTheSameRuleAndNotListed(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		before := r.replica()
		before.store = &flakyStore{Store: runtime.NewMemoryStore(100)}
		before.serve(before.Controller(wiring.Tool{Name: "act"}, wiring.Tool{Name: "old"}))
		before.join(r.way.version, "revoked").Call("act", before.Do(revoke("old")))
		before.join(r.way.version, "off").Call("act", before.Do(disable("old")))

		r.store = before.store
		r.serve(r.Controller(wiring.Tool{Name: "act"}, wiring.Tool{Name: "new", Aliases: names{"old"}, Rate: wiring.Rate{Calls: 2, Per: time.Hour}}))
		c := r.join(r.way.version, "s")
		c.WantTools("act new")
		c.Call("old", nil)
		c.Call("new", nil)
		c.WantError("old", nil, "rate limit")
		c.Call("act", r.Do(disable("new")))
		mt.Contains(t, c.Try("old", nil).Text, "Tool 'old' is not enabled")

		for _, session := range []string{"revoked", "off"} {
			earlier := r.join(r.way.version, session)
			earlier.WantRefused("new")
			ref, err := r.server.FindSession(t.Context(), nil, session)
			mt.Must(t, err)
			mt.Must(t, r.server.RestoreTools(t.Context(), ref, "new"))
			earlier.Call("act", r.Do(enable("new")))
			earlier.Call("new", nil)
		}
		_, err := runtime.NewServer("test", "1", runtime.WithControllers(r.Controller(wiring.Tool{Name: "a"}, wiring.Tool{Name: "b", Aliases: names{"a"}})))
		mt.Contains(t, fmt.Sprint(err), `the alias "a" of "b" is not free`)
	})
}

func TestAbsentToolsMayBeNamed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		login := wiring.Tool{Name: "login", Enables: names{"pay", "@loans", "here"}}
		start := func(tools ...wiring.Tool) string {
			_, err := runtime.NewServer("test", "1", runtime.WithControllers(r.Controller(tools...)), runtime.WithAbsentTools("pay"))
			return fmt.Sprint(err)
		}
		mt.Contains(t, start(login, wiring.Tool{Name: "here"}), `no tool or group "@loans"`, "WithAbsentTools")
		mt.Contains(t, start(wiring.Tool{Name: "a", After: names{"pay"}}), "could never run")
		mt.Contains(t, start(wiring.Tool{Name: "a"}, wiring.Tool{Name: "a"}), "an argument that picks one")

		c := r.serve(r.Controller(login, wiring.Tool{Name: "here", Hidden: true}), runtime.WithAbsentTools("pay", "@loans")).connect()
		c.Call("login", r.Do(enable("pay")))
		c.WantTools("here login")
	})
}

func TestHandlerKnowsItsClientOnAnyReplica(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		tools := r.Controller(standardTools...)
		here, there := r.serve(tools), r.replica().serve(tools)
		var said string
		args := r.Do(func(ctx execution) {
			client := ctx.Client()
			can, _ := json.Marshal(client.Capabilities) // it was decoded from JSON
			said = fmt.Sprintf("%s %s %s", client.Name, client.Version, can)
		})
		info := mt.Args{"name": "an édi\ttor", "version": "1.2"}
		can := mt.Args{"extensions": mt.Args{"io.modelcontextprotocol/ui": mt.Args{}}, "roots": mt.Args{}, "sampling": mt.Args{"tools": mt.Args{}}, "elicitation": mt.Args{"url": mt.Args{}}}
		const want = "an édi\ttor 1.2 " + `{"extensions":{"io.modelcontextprotocol/ui":{}},"roots":{},"sampling":{"tools":{}},"elicitation":{"url":{}}}`

		begun := here.raw(mt.Legacy).Post("initialize", mt.Args{"protocolVersion": mt.Legacy, "clientInfo": info, "capabilities": can})
		there.raw(mt.Legacy).With("Mcp-Session-Id", begun.Header.Get("Mcp-Session-Id")).Call("act", args)
		mt.Equal(t, "initialize", said, want)
		said = ""
		there.raw(mt.Modern).With(sessionHeader, "s").Post("tools/call", mt.Args{"name": "act", "arguments": args,
			"_meta": mt.Args{mcp.MetaKeyClientInfo: info, mcp.MetaKeyClientCapabilities: can}})
		mt.Equal(t, "2026-07-28", said, want)

		long := here.raw(mt.Legacy).Post("initialize", mt.Args{"protocolVersion": mt.Legacy, "clientInfo": mt.Args{"name": strings.Repeat("é", 5000), "version": "1"}, "capabilities": can})
		mt.Equal(t, "a short id", len(long.Header.Get("Mcp-Session-Id")) < 300, true)
	})
}

func TestMiddlewareSeesTheResult(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		d := &desk{rig: r}
		d.open([]wiring.Tool{{Name: "echo", Input: letterSchema, NoSchema: true,
			Handler: wiring.Call(func(_ context.Context, in letter) (map[string]string, error) {
				return map[string]string{"body": in.Body}, nil
			})}},
			runtime.WithMiddleware(func(ctx context.Context, call runtime.Call, next func(context.Context) error) error {
				mt.Equal(t, "a result before the handler", call.Result() == nil, true)
				err := next(ctx)
				if strings.Contains(mcp.GetTextFromContent(call.Result().Content[0]), "password") {
					return runtime.Errorf("kept back")
				}
				call.Result().Content[0] = mcp.NewTextContent("changed")
				return err
			}))
		c := d.connect()
		reply := c.Call("echo", mt.Args{"body": "hello"})
		mt.Equal(t, "reply", fmt.Sprint(reply.Text, reply.Field("body")), `{"body":"hello"}hello`)
		mt.Equal(t, "reply", c.Try("echo", mt.Args{"body": "password"}).Text, "kept back")
		mt.Equal(t, "an output schema", strings.Contains(string(d.server.Tools()[0].Definition), "outputSchema"), false)
	})
}

func TestResultPastTheLimitTellsTheModelToAskForLess(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		text := wiring.Call(func(_ context.Context, in letter) (string, error) { return strings.Repeat("a", int(in.Amount)), nil })
		c := r.serve(r.Controller(
			wiring.Tool{Name: "read", ReadOnly: wiring.Yes, Input: letterSchema, Handler: text},
			wiring.Tool{Name: "write", Enables: names{"secret"}, Input: letterSchema, Handler: text},
			wiring.Tool{Name: "secret", Hidden: true},
			wiring.Tool{Name: "resource:page", URI: "x://{amount}", Arguments: []wiring.Argument{{Name: "amount"}}, Input: letterSchema, Handler: text},
		), runtime.WithMaxResultBytes(100)).connect()
		c.Call("read", amount(100))
		c.WantError("read", amount(101), "has 101 bytes, and only 100 may be sent. Ask for less")
		c.WantError("write", amount(101), "do not repeat it")
		c.Call("secret", nil)
		_, err := c.ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: "x://200"}})
		mt.Contains(t, fmt.Sprint(err), "Ask for less")
	})
}

func TestServerThatMintsNoSessionRunsOnReplicasWithNoStore(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		tools := r.Controller(wiring.Tool{Name: "act"})
		here, there := r.serve(tools, runtime.WithoutSessionIDs()), (&rig{t: t, hooked: r.hooked}).serve(tools, runtime.WithoutSessionIDs())
		raw := here.raw(mt.Legacy).Initialize()
		mt.Equal(t, "id", raw.Headers["Mcp-Session-Id"], "")
		for _, version := range []string{mt.Legacy, mt.Modern} {
			there.raw(version).With("Mcp-Session-Id", "from-before").Call("act", nil).Want(t, http.StatusOK, "done")
		}
		raw.Call("act", r.Do(disable("act"))).Want(t, http.StatusOK, "no session to change")
		raw.Do(http.MethodGet, "").Want(t, http.StatusMethodNotAllowed)
		mt.Equal(t, "writes", here.store.swaps.Load()+there.store.swaps.Load(), 0)

		_, err := runtime.NewServer("test", "1", runtime.WithControllers(r.Controller(standardTools...)), runtime.WithoutSessionIDs())
		mt.Contains(t, fmt.Sprint(err), "some tools depend on a session")
	})
}

func TestMountedHandlerAsksThroughMCPGo(t *testing.T) {
	eachWayUnstarted(t, func(t *testing.T, r *rig) {
		var runs atomic.Int64
		mounted, err := upstream.Mount(upstream.Policy{}, server.ServerTool{Tool: mcp.NewTool("greet"), Handler: func(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			runs.Add(1)
			form := mcp.ElicitationParams{Message: "Name?", RequestedSchema: mt.Args{"type": "object", "properties": mt.Args{"name": mt.Args{"type": "string"}}}}
			answer, err := server.ServerFromContext(ctx).RequestElicitation(ctx, mcp.ElicitationRequest{Params: form})
			if err != nil {
				return nil, err
			}
			content, _ := answer.Content.(map[string]any)
			return mcp.NewToolResultText(fmt.Sprint(answer.Action, " ", content["name"])), nil
		}})
		mt.Must(t, err)
		c := r.serve(mounted).connect(mt.Answering(func(string) any { return mt.Args{"name": "Ann"} }))
		mt.Equal(t, "reply", c.Call("greet", nil).Text, "accept Ann")
		mt.Equal(t, "it ran again", runs.Load() == 2, c.ProtocolVersion() == mt.Modern)
		mt.Equal(t, "a client that cannot ask", r.connect().Try("greet", nil).OK(), false)
	})
}

func TestViewsPolicyIsOnItsContents(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		const policy = `"_meta":{"ui":{"csp":{"connectDomains":["https://example.com"]}}}`
		view := wiring.Tool{Name: "resource:view", URI: "ui://view", Members: map[string]json.RawMessage{"_meta": json.RawMessage(policy[len(`"_meta":`):])},
			Handler: wiring.CallNoInput(func(context.Context) (string, error) { return "<p>", nil })}
		r.serve(r.Controller(view)).raw(mt.Modern).Post("resources/read", mt.Args{"uri": "ui://view"}).Want(t, http.StatusOK, `"contents":[{`+policy)
	})
}
