package interop

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"sync"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/apikey"
	"github.com/nitrogen/nitrogen/test/interop/lobby"
)

// request is what a server saw of an HTTP request.
type request struct{ method, sessionID string }

// watchedLobby is a server that records the requests that reach it.
type watchedLobby struct {
	url  string
	used map[string]bool // the session ids of earlier calls

	mu       sync.Mutex
	requests []request
}

func serveLobby(t *testing.T, options ...runtime.Option) *watchedLobby {
	server := mt.NewServer(t, append(options, runtime.WithControllers(lobby.Lobby{}))...)
	l := &watchedLobby{used: map[string]bool{}}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The client opens its GET stream in the background, so a GET has no place in the order.
		if r.Method != http.MethodGet {
			l.record(request{r.Method, r.Header.Get("Mcp-Session-Id")})
		}
		server.Handler().ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	t.Cleanup(func() { mt.Must(t, server.Shutdown(context.Background())) })
	l.url = web.URL
	return l
}

func (l *watchedLobby) record(r request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, r)
}

// take returns the requests recorded since it was last called.
func (l *watchedLobby) take() []request {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.requests
	l.requests = nil
	return taken
}

// wantOneSession checks that the latest requests opened one protocol session,
// with an id of its own, and ended it with a DELETE.
func (l *watchedLobby) wantOneSession(t *testing.T, headers map[string]string) {
	t.Helper()
	seen := l.take()
	if len(seen) == 0 {
		t.Fatal("no request reached the server")
	}
	id := seen[len(seen)-1].sessionID
	// Only initialize has no id. Compact makes one of the POSTs that follow it.
	want := []request{{http.MethodPost, ""}, {http.MethodPost, id}, {http.MethodDelete, id}}
	if !slices.Equal(slices.Compact(slices.Clone(seen)), want) {
		t.Fatalf("the server saw %v, want %v", seen, want)
	}
	mt.Equal(t, "the id was used before", l.used[id], false)
	l.used[id] = true

	late := mt.Raw{T: t, Web: mt.Web(t), URL: l.url, Version: mt.Legacy}.With("Mcp-Session-Id", id)
	for name, value := range headers {
		late = late.With(name, value)
	}
	late.Post("tools/list", nil).Want(t, http.StatusNotFound)
	l.take() // that request was not the client's
}

// host is a Python client of the lobby that opens a protocol session for each
// call. Like a model, it passes on the handle that it was given.
type host struct {
	t       *testing.T
	server  *watchedLobby
	headers map[string]string
	client  session
	handle  any
}

func newHost(t *testing.T, server *watchedLobby, headers map[string]string) *host {
	t.Helper()
	client := python(t, target{URL: server.url, Headers: headers, SessionPerCall: true})
	server.wantOneSession(t, headers)
	return &host{t: t, server: server, headers: headers, client: client}
}

// try calls a tool, and returns the text of its result or of its refusal.
func (h *host) try(tool string, args mt.Args) (text string, ok bool) {
	h.t.Helper()
	if h.handle != nil {
		args["session"] = h.handle
	}
	result, err := h.client.call(tool, args)
	h.server.wantOneSession(h.t, h.headers)
	if err != nil {
		return err.Error(), false
	}
	r := asReply(h.t, result)
	h.handle = cmp.Or(r.Meta["nitrogen/session"], h.handle)
	return fmt.Sprint(r.Content), !r.IsError
}

func (h *host) call(tool string, args mt.Args) string {
	h.t.Helper()
	text, ok := h.try(tool, args)
	if !ok {
		h.t.Fatalf("%s failed: %s", tool, text)
	}
	return text
}

func (h *host) wantRefused(tool, refusal string) {
	h.t.Helper()
	text, ok := h.try(tool, mt.Args{})
	mt.Equal(h.t, tool+" succeeded", ok, false)
	mt.Contains(h.t, text, refusal)
}

func TestLoginOutlivesASessionPerCall(t *testing.T) {
	const annsKey, bobsKey = "a-test-key-for-ann", "a-test-key-for-bob"
	keys, err := apikey.New(map[string]runtime.Caller{
		annsKey: {Identity: runtime.Identity{Subject: "ann"}},
		bobsKey: {Identity: runtime.Identity{Subject: "bob"}},
	})
	mt.Must(t, err)
	for _, way := range []struct {
		name     string
		options  []runtime.Option
		ann, bob map[string]string // the headers that each sends
		refusal  string
	}{
		{
			name:    "session header",
			options: []runtime.Option{runtime.WithSessionHeader("X-Session-Id")},
			ann:     map[string]string{"X-Session-Id": "ann"},
			bob:     map[string]string{"X-Session-Id": "bob"},
			refusal: notEnabled,
		},
		{
			name:    "session per caller",
			options: []runtime.Option{runtime.WithAuthenticator(keys), runtime.WithSessionPerCaller()},
			ann:     map[string]string{"X-API-Key": annsKey},
			bob:     map[string]string{"X-API-Key": bobsKey},
			refusal: notEnabled,
		},
		{
			name:    "handles",
			options: []runtime.Option{runtime.WithDisclosure(runtime.Static), runtime.WithSessionHandles()},
			refusal: loginFirst,
		},
	} {
		t.Run(way.name, func(t *testing.T) {
			server := serveLobby(t, way.options...)
			ann := newHost(t, server, way.ann)
			bob := newHost(t, server, way.bob)

			ann.wantRefused("greet", way.refusal)
			ann.call("login", mt.Args{"name": "Ann"})
			mt.Contains(t, ann.call("greet", mt.Args{}), "Hello, Ann")

			bob.wantRefused("greet", way.refusal)
			bob.call("login", mt.Args{"name": "Bob"})
			mt.Contains(t, ann.call("greet", mt.Args{}), "Hello, Ann")

			ann.call("logout", mt.Args{})
			ann.wantRefused("greet", way.refusal)
			ann.wantRefused("logout", way.refusal)
			mt.Contains(t, bob.call("greet", mt.Args{}), "Hello, Bob")

			ann.call("login", mt.Args{"name": "Ann again"})
			mt.Contains(t, ann.call("greet", mt.Args{}), "Hello, Ann again")
		})
	}
}

// Without one of those options, the state has no name but the id that is deleted.
func TestLoginEndsWithASessionPerCallByDefault(t *testing.T) {
	ann := newHost(t, serveLobby(t), nil)
	ann.call("login", mt.Args{"name": "Ann"})
	ann.wantRefused("greet", notEnabled)
}

func TestBankWithASessionPerCall(t *testing.T) {
	bank := mt.Build(t, mt.Module+"/examples/banking")
	for _, way := range []struct {
		name    string
		headers map[string]string
		args    []string
	}{
		{name: "session header", headers: map[string]string{"X-Session-Id": "one"}},
		{name: "handles", args: handles},
	} {
		t.Run(way.name, func(t *testing.T) {
			server := mt.Start(t, exec.Command(bank, append(way.args, "-http", "127.0.0.1:0")...))
			client := python(t, target{URL: server.URL, Headers: way.headers, SessionPerCall: true})
			story(t, client, bank, way.args != nil)
		})
	}
}
