package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/internal/redistest"
)

// balancer sends each request to the next of two bank processes.
type balancer struct {
	t        *testing.T
	args     []string
	url      string
	replicas [2]atomic.Pointer[mt.Process]
	turn     atomic.Int64
}

func startReplicas(t *testing.T, args ...string) *balancer {
	b := &balancer{t: t, args: args}
	b.replace(0)
	b.replace(1)
	front := httptest.NewServer(withBufferedBody(&httputil.ReverseProxy{
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, _ = url.Parse(b.replicas[b.turn.Add(1)%2].Load().URL) // the bank printed it
		},
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	b.url = front.URL
	return b
}

// withBufferedBody reads a request's body before the proxy sees it. net/http closes
// a body when the response begins. If the proxy has yet to read the body's end, that
// read fails, and the proxy drops its connection to the replica in mid-reply.
func withBufferedBody(proxy http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		buffered := r.Clone(r.Context())
		buffered.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, buffered)
	})
}

// replace starts a new replica and returns the old one, still running.
func (b *balancer) replace(i int) *mt.Process { return b.replicas[i].Swap(startBank(b.t, b.args...)) }

func TestReplicasLoseNoChange(t *testing.T) {
	for _, version := range []string{mt.Legacy, mt.Modern} {
		t.Run(version, func(t *testing.T) {
			redis := redistest.Start(t)
			b := startReplicas(t, "-redis", redis.URL())
			var headers map[string]string
			if version == mt.Modern {
				headers = named()
			}
			c := mt.Dial(t, mt.Web(t), b.url, version, headers)
			onBoth := func(tools string) {
				t.Helper()
				c.WantTools(tools)
				c.WantTools(tools)
			}
			c.Call("login", credentials(t, "demo"))
			awaitToolsAndResources(c)
			onBoth(customerTools)

			mt.Must(t, b.replace(0).Signal(syscall.SIGTERM))
			onBoth(customerTools)
			pending := mt.Args{"transfer_id": c.Call("initiate_transfer", powerBill).Field("transfer_id")}

			mt.Contains(t, b.replace(1).Signal(syscall.SIGKILL).Error(), "killed")
			onBoth(customerTools + " confirm_transfer")

			redis.Kill()
			raw := mt.Raw{T: t, Web: mt.Web(t), URL: b.url, Version: version, Headers: headers}.With("Mcp-Session-Id", c.GetSessionId())
			raw.Post("tools/list", nil).Want(t, http.StatusServiceUnavailable, "Try again")
			raw.Call("get_faq", nil).Want(t, http.StatusServiceUnavailable, "Try again")
			ready := func(i int) bool {
				raw.URL = strings.Replace(b.replicas[i].Load().URL, "/mcp", "/readyz", 1)
				return raw.Do(http.MethodGet, "").Status == http.StatusOK
			}
			mt.Equal(t, "ready without Redis", ready(0), false)

			redis.Restart()
			mt.Eventually(t, "both replicas to be ready", func() bool { return ready(0) && ready(1) })
			onBoth(customerTools + " confirm_transfer")
			c.Call("confirm_transfer", pending)
			mt.Contains(t, c.Call("view_balances", nil).Text, `"balance_cents":241550`)
			c.Call("logout", nil)
			onBoth(guestTools)
		})
	}
}
