package upstream_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/apikey"
	"github.com/nitrogen/nitrogen/runtime/upstream"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const (
	oddSchema = `{"type":"object","properties":{"z":{"type":"integer","maximum":9223372036854775807,"x-mcp-header":"Z"},"a":{"type":"string","default":"x"}},"x-own":true}`
	oddResult = `{"n":9007199254740993}`
)

// remote is a plain mcp-go server that lists two tools to a page.
type remote struct {
	*server.MCPServer
	cancelled chan struct{}
}

type teapot struct{}

func (teapot) Error() string { return "short and stout" }
func (teapot) JSONRPCError() mcp.JSONRPCError {
	return mcp.NewJSONRPCError(mcp.NewRequestId(nil), -31418, "short and stout", map[string]int{"cups": 2})
}

func newRemote() *remote {
	r := &remote{server.NewMCPServer("remote", "1", server.WithToolCapabilities(true), server.WithPaginationLimit(2)), make(chan struct{}, 1)}
	r.AddTool(mcp.NewToolWithRawSchema("echo", "Echoes.", json.RawMessage(oddSchema)), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := mcp.NewToolResultImage(fmt.Sprint(string(call.Params.RawArguments), call.Header["Authorization"], os.Getenv("SECRET"), os.Getenv("GIVEN")), "AAAA", "image/png")
		result.RawStructuredContent = json.RawMessage(oddResult)
		return result, nil
	})
	r.add("fail", func(context.Context, mcp.CallToolRequest) error { return server.NewHandlerError(teapot{}) })
	r.add("die", func(context.Context, mcp.CallToolRequest) error { os.Exit(3); return nil })
	r.add("grow", func(context.Context, mcp.CallToolRequest) error { r.add("grown", nil); return nil })
	r.add("slow", func(ctx context.Context, call mcp.CallToolRequest) error {
		err := r.SendNotificationToClient(ctx, "notifications/progress", map[string]any{"progressToken": call.Params.Meta.ProgressToken, "progress": 1, "total": 2, "message": "half"})
		<-ctx.Done()
		r.cancelled <- struct{}{}
		return err
	})
	r.add("wait", func(context.Context, mcp.CallToolRequest) error { <-r.cancelled; return nil })
	return r
}

func (r *remote) add(name string, run func(context.Context, mcp.CallToolRequest) error) {
	r.AddTool(mcp.NewTool(name), func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if run == nil {
			return mcp.NewToolResultError("its own error"), nil
		}
		return mcp.NewToolResultText("ok"), run(ctx, call)
	})
}

const remoteTools = "up_die up_echo up_fail up_grow up_slow up_wait"

func TestMain(m *testing.M) {
	if part := os.Getenv("PART"); part != "" {
		play(part)
	} else if os.Getenv("GIVEN") == "" {
		m.Run()
	} else if err := server.NewStdioServer(newRemote().MCPServer).Listen(context.Background(), stalling{}, os.Stdout); err != nil {
		panic(err)
	}
}

// web serves a remote on loopback. While down is set it answers 502.
func web(t *testing.T, r *remote, down *atomic.Bool, options ...server.StreamableHTTPOption) string {
	handler := server.NewStreamableHTTPServer(r.MCPServer, append(options, server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))...)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

// modernWeb serves a remote that speaks only 2026-07-28.
func modernWeb(t *testing.T, r *remote) string {
	handler := server.NewStreamableHTTPServer(r.MCPServer, server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") != mt.Modern {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func connect(t *testing.T, config upstream.Config) *upstream.Upstream {
	t.Helper()
	config.Prefix, config.Logger = cmp.Or(config.Prefix, "up"), cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	u, err := upstream.Connect(t.Context(), config)
	mt.Must(t, err)
	t.Cleanup(u.Close)
	return u
}

func command() upstream.Config {
	return upstream.Config{Command: []string{os.Args[0]}, Env: []string{"GIVEN=given", "GORACE=atexit_sleep_ms=0"}}
}

func TestEverythingPassesThrough(t *testing.T) {
	t.Setenv("SECRET", "leaked")
	for name, config := range map[string]func(*testing.T) upstream.Config{
		"stdio":           func(*testing.T) upstream.Config { return command() },
		"http/2026-07-28": func(t *testing.T) upstream.Config { return upstream.Config{URL: modernWeb(t, newRemote())} },
		"http/initialize": func(t *testing.T) upstream.Config {
			return upstream.Config{URL: web(t, newRemote(), new(atomic.Bool), server.WithStreamableHTTPProtocolVersions(mt.Legacy))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			const token = "the-callers-own-secret-token"
			keys, err := apikey.New(map[string]runtime.Caller{token: {Identity: runtime.Identity{Subject: "ann"}}})
			mt.Must(t, err)
			_, url := mt.Serve(t, runtime.WithControllers(connect(t, config(t))), runtime.WithAuthenticator(keys))
			raw := mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Modern}.With("Authorization", "Bearer "+token)
			c := mt.Dial(t, mt.Web(t), url, mt.Modern, raw.Headers)
			c.WantTools(remoteTools)
			raw.Post("tools/list", nil).Want(t, http.StatusOK, `"name":"up_echo","description":"Echoes.","inputSchema":`+oddSchema, `"destructiveHint":true`)

			big := json.RawMessage(`{"z":9007199254740991}`)
			raw.Call("up_echo", big).Want(t, http.StatusBadRequest, "-32020")
			echo := raw.With("Mcp-Param-Z", "9007199254740991").Call("up_echo", big)
			echo.Want(t, http.StatusOK, `{\"z\":9007199254740991}[]`, `"structuredContent":`+oddResult, `"data":"AAAA"`, `"name":"test"`)
			mt.Equal(t, "something leaked", strings.Contains(echo.Body, token) || name == "stdio" && strings.Contains(echo.Body, "leaked"), false)
			mt.Equal(t, "Env arrived", strings.Contains(echo.Body, "given"), name == "stdio")
			c.WantError("up_echo", mt.Args{"a": 5}, "a: must be of type string")
			raw.Call("up_fail", nil).Want(t, http.StatusOK, `{"code":-31418,"message":"short and stout","data":{"cups":2}}`)

			progress := make(chan string, 1)
			c.OnNotification(func(n mcp.JSONRPCNotification) {
				if n.Method == "notifications/progress" {
					progress <- fmt.Sprint(n.Params.AdditionalFields)
				}
			})
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, _ = c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "up_slow", Meta: &mcp.Meta{ProgressToken: "mine"}}}) // it is cancelled
			}()
			mt.Equal(t, "progress", mt.Receive(t, progress, "progress"), "map[message:half progress:1 progressToken:mine total:2]")
			cancel()
			c.Call("up_wait", nil) // returns once the cancellation has arrived

			c.Call("up_grow", nil)
			c.AwaitChange()
			c.WantError("up_grown", nil, "its own error")
		})
	}
}

func TestPolicyAndListChanges(t *testing.T) {
	r, scripts := newRemote(), new(mt.Scripts)
	up := connect(t, upstream.Config{
		URL: web(t, r, new(atomic.Bool)), Policy: upstream.Policy{Hidden: true},
		Tools: map[string]upstream.Policy{"die": {Roles: []string{"admin"}}, "grow": {Groups: []runtime.ToolName{"risky"}, Rate: 1}},
	})
	srv, in := mt.Local(t, runtime.WithControllers(up, scripts.Controller(wiring.Tool{Name: "act"}, wiring.Tool{Name: "login", Enables: []runtime.ToolName{"@up"}})))
	out := mt.Pipe(t, srv.ServeStream, mt.Legacy)
	out.WantRefused("up_echo")
	in.Call("login", nil)
	in.AwaitChange()
	in.WantTools("act login up_echo up_fail up_grow up_slow up_wait")

	in.Call("up_grow", nil)
	in.AwaitChange()
	in.WantError("up_grown", nil, "its own error")
	in.WantError("up_grow", nil, "rate limit")
	out.WantTools("act login")
	// A stream handles events in order, so a wrong notification would precede this one.
	mt.Must(t, srv.RevokeTools(t.Context(), runtime.Everyone, "login"))
	in.AwaitChange()
	out.AwaitChange()
	out.WantTools("act")
	mt.Equal(t, "spare notifications", len(out.Changes())+len(in.Changes()), 0)

	// A tool that is away when its group is switched off comes back off.
	in.Call("act", scripts.Do(func(ctx *runtime.ExecutionContext) { ctx.EnableTools("up_grown") }))
	r.DeleteTools("grown")
	in.AwaitChange()
	in.Call("act", scripts.Do(func(ctx *runtime.ExecutionContext) { ctx.DisableTools("@up"); ctx.EnableTools("up_echo", "@risky") }))
	out.Call("act", scripts.Do(func(ctx *runtime.ExecutionContext) { ctx.EnableTools("@up"); ctx.Lockdown("@up") }))
	out.AwaitChange()
	r.add("grown", nil)
	out.AwaitChange()
	// If the stream heard of the removal only after the call above, that notification was for the removal.
	if !slices.Contains(out.Tools(), "up_grown") {
		out.AwaitChange()
	}
	out.WantTools("up_echo up_fail up_grow up_grown up_slow up_wait")
	in.WantTools("act up_echo up_grow")
}

func TestCommandThatDiesIsStartedAgain(t *testing.T) {
	other := connect(t, upstream.Config{Prefix: "other", URL: web(t, newRemote(), new(atomic.Bool)), OnlyListed: true, Tools: map[string]upstream.Policy{"echo": {}}})
	_, c := mt.Local(t, runtime.WithControllers(connect(t, command()), other), runtime.WithMaskedErrors())
	c.WantError("up_die", nil, "The upstream server 'up' did not answer")
	c.WantTools(remoteTools + " other_echo")
	c.Call("other_echo", nil)
	mt.Eventually(t, "the command to run again", func() bool { return c.Try("up_echo", nil).OK() })
	mt.Equal(t, "notifications", len(c.Changes()), 0)
}

func TestUpstreamThatIsDown(t *testing.T) {
	var down atomic.Bool
	var log mt.Log
	down.Store(true)
	up := connect(t, upstream.Config{URL: web(t, newRemote(), &down), Logger: log.Logger(), Policy: upstream.Policy{Hidden: true}})
	_, c := mt.Local(t, runtime.WithControllers(up, new(mt.Scripts).Controller(wiring.Tool{Name: "login", Enables: []runtime.ToolName{"@up"}})))
	c.Call("login", nil)
	c.WantTools("login")
	mt.Eventually(t, "the log to tell", func() bool { return strings.Contains(log.String(), "upstream is down") })
	down.Store(false)
	c.AwaitChange()
	c.Call("up_echo", nil)

	down.Store(true)
	c.WantError("up_echo", nil, "The upstream server 'up'")
	mt.Eventually(t, "a clear error", func() bool { return strings.Contains(c.Try("up_echo", nil).Text, "is down, so the tool was not run") })
	down.Store(false)
	mt.Eventually(t, "the upstream to be back", func() bool { return c.Try("up_echo", nil).OK() })
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]upstream.Config{
		"the prefix must be":      {Prefix: "a b", URL: "http://127.0.0.1:1"},
		"either a Command":        {Prefix: "a"},
		"not of the form":         {Prefix: "a", URL: "localhost:8080"},
		"no-such-program":         {Prefix: "a", Command: []string{"no-such-program"}},
		`illegal group name "@*"`: {Prefix: "a", URL: "http://127.0.0.1:1", Policy: upstream.Policy{Groups: []runtime.ToolName{"*"}}},
	} {
		_, err := upstream.Connect(t.Context(), config)
		mt.Contains(t, fmt.Sprint(err), want)
	}
}

func TestMount(t *testing.T) {
	open, err := upstream.Mount(upstream.Policy{}, server.ServerTool{
		Tool: mcp.NewTool("login", mcp.WithString("name", mcp.Required())),
		Handler: func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			runtime.FromContext(ctx).EnableTools("@old")
			return mcp.NewToolResultText(call.Params.Name + " " + call.GetString("name", "")), nil
		},
	})
	mt.Must(t, err)
	old, err := upstream.Mount(upstream.Policy{Hidden: true, Groups: []runtime.ToolName{"old"}}, server.ServerTool{
		Tool: mcp.NewToolWithRawSchema("lookahead", "", json.RawMessage(`{"type":"object","properties":{"a":{"type":"string","pattern":"^(?!x)"}}}`)),
		Handler: func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, errors.New("got " + call.GetString("a", ""))
		},
	})
	mt.Must(t, err)
	_, c := mt.Local(t, runtime.WithControllers(open, old))
	c.WantRefused("lookahead")
	c.WantError("login", nil, "name: is required")
	mt.Equal(t, "reply", c.Call("login", mt.Args{"name": "ann"}).Text, "login ann")
	c.WantError("lookahead", mt.Args{"a": "b"}, "got b")

	_, err = upstream.Mount(upstream.Policy{}, server.ServerTool{Tool: mcp.NewTool("lazy")})
	mt.Contains(t, err.Error(), `"lazy": it has no handler`)
}

func TestOddToolsAreLeftOut(t *testing.T) {
	r := newRemote()
	r.AddTool(mcp.NewTool("clash", mcp.WithString("session")), nil)
	r.AddTool(mcp.NewTool("two words"), nil)
	r.AddTool(mcp.NewToolWithRawSchema("bare", "", json.RawMessage(`{"type":"object","properties":null}`)), nil)
	var log mt.Log
	up := connect(t, upstream.Config{URL: web(t, r, new(atomic.Bool)), Logger: log.Logger()})
	_, c := mt.Local(t, runtime.WithLogger(log.Logger()), runtime.WithDisclosure(runtime.Static), runtime.WithSessionHandles(), runtime.WithControllers(up,
		new(mt.Scripts).Controller(wiring.Tool{Name: "narrow", Enables: []runtime.ToolName{"up_echo"}, Disables: []runtime.ToolName{"@up"}})))
	c.WantTools(remoteTools + " narrow up_bare")
	mt.Contains(t, log.String(), "up_clash", "two words")
	c.Call("narrow", nil)
	c.Call("up_echo", nil)
	c.WantError("up_grow", nil, "not enabled")
}

func TestCallToACommandThatStopsReadingTimesOut(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "stalled")
	config := command()
	config.Env = append(config.Env, "STALL="+mark)
	config.Policy.Timeout = time.Millisecond

	// The handler learns of its timeout only once the command has stopped reading,
	// however long the machine takes to get that far.
	stalled, returned := make(chan struct{}), make(chan error, 1)
	delayTimeout := func(ctx context.Context, _ runtime.Call, next func(context.Context) error) error {
		delayed, cancel := context.WithCancel(context.WithoutCancel(ctx))
		go func() {
			<-stalled
			<-ctx.Done()
			cancel()
		}()
		err := next(delayed)
		returned <- err
		return err
	}
	_, c := mt.Local(t, runtime.WithControllers(connect(t, config)), runtime.WithMiddleware(delayTimeout))
	replied := make(chan mt.Reply, 1)
	go func() { replied <- c.Try("up_echo", mt.Args{"a": strings.Repeat("x", 1<<20)}) }()
	mt.Eventually(t, "the command to stop reading", func() bool {
		_, err := os.Stat(mark)
		return err == nil
	})
	close(stalled)
	mt.Equal(t, "the handler's error", mt.Receive(t, returned, "the handler to return"), context.Canceled)
	mt.Receive(t, replied, "the reply").WantError(t, "timed out")
}

// stalling stops reading for good at the first message that fills a buffer, and
// says so by making the file that STALL names.
type stalling struct{}

func (stalling) Read(p []byte) (int, error) {
	n, err := os.Stdin.Read(p)
	mark := os.Getenv("STALL")
	if n == len(p) && mark != "" {
		err = os.WriteFile(mark, nil, 0o600)
		<-time.After(time.Hour)
	}
	return n, err
}

func TestFailedListingSparesARunningCall(t *testing.T) {
	var down atomic.Bool
	var log mt.Log
	r, started := newRemote(), make(chan struct{})
	r.add("long", func(context.Context, mcp.CallToolRequest) error { close(started); <-r.cancelled; return nil })
	_, c := mt.Local(t, runtime.WithControllers(connect(t, upstream.Config{URL: web(t, r, &down), Logger: log.Logger()})))
	replied := make(chan mt.Reply)
	go func() { replied <- c.Try("up_long", nil) }()
	<-started
	down.Store(true)
	c.WantError("up_echo", nil, "did not answer")
	mt.Eventually(t, "a listing to fail", func() bool { return strings.Contains(log.String(), "while calls are running") })
	r.cancelled <- struct{}{}
	mt.Equal(t, "the long call", (<-replied).Text, "ok")
}
