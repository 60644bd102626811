package bench

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
)

var eras = []string{mt.Legacy, mt.Modern}

func order(express bool) mt.Args {
	return mt.Args{"customer": "ann", "quantity": 3, "price": 2.5, "express": express, "labels": []string{"fragile", "gift"}}
}

// caller sends requests straight to a handler.
type caller struct {
	t       testing.TB
	handler http.Handler
	version string
	header  http.Header
	reply   recorder
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
func (*recorder) Flush()                   {}

// Like net/http's own writer it takes deadlines, so that no error is made for them.
func (*recorder) SetReadDeadline(time.Time) error  { return nil }
func (*recorder) SetWriteDeadline(time.Time) error { return nil }

func connect(t testing.TB, handler http.Handler, version string) *caller {
	c := &caller{t: t, handler: handler, version: version, header: http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {version},
	}}
	if version == mt.Modern {
		c.header.Set(sessionHeader, rand.Text())
		return c
	}
	c.prepare("initialize", mt.Args{"protocolVersion": version, "capabilities": mt.Args{}, "clientInfo": mt.Args{"name": "bench", "version": "1"}})()
	c.header.Set("Mcp-Session-Id", c.reply.header.Get("Mcp-Session-Id"))
	c.prepare("notifications/initialized", nil)()
	return c
}

// useTCP puts a loopback connection, and net/http at both ends of it, between the
// caller and its handler.
func (c *caller) useTCP() {
	server := httptest.NewServer(c.handler)
	c.t.Cleanup(server.Close)
	endpoint, err := url.Parse(server.URL + "/mcp")
	mt.Must(c.t, err)
	c.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL = endpoint
		response, err := server.Client().Transport.RoundTrip(r)
		mt.Must(c.t, err)
		w.WriteHeader(response.StatusCode)
		_, err = c.reply.ReadFrom(response.Body)
		mt.Must(c.t, errors.Join(err, response.Body.Close()))
	})
}

func loggedIn(t testing.TB, srv *runtime.Server, version string) *caller {
	c := connect(t, srv.Handler(), version)
	c.call("login", nil)()
	return c
}

func (c *caller) request(method string, params mt.Args) func() *http.Request {
	var id any = 1
	if strings.HasPrefix(method, "notifications/") {
		id = nil
	}
	body := mt.Message(c.version, id, method, params)
	template, err := http.NewRequest(http.MethodPost, mt.URL, strings.NewReader(body))
	mt.Must(c.t, err)
	template.Header = c.header.Clone()
	template.Header.Set("Mcp-Method", method)
	if name, ok := params["name"].(string); ok {
		template.Header.Set("Mcp-Name", name)
	}
	return func() *http.Request {
		r := *template
		r.Body = io.NopCloser(strings.NewReader(body))
		return &r
	}
}

// prepare returns a function that sends the request and leaves the answer in c.reply.
func (c *caller) prepare(method string, params mt.Args) func() {
	request := c.request(method, params)
	return func() {
		c.reply.Reset()
		c.reply.header, c.reply.status = http.Header{}, http.StatusOK
		c.handler.ServeHTTP(&c.reply, request())
		opening := c.reply.Bytes()[:min(c.reply.Len(), 400)]
		if c.reply.status > http.StatusAccepted || bytes.Contains(opening, []byte(`"error"`)) || bytes.Contains(opening, []byte(`"isError":true`)) {
			c.t.Fatalf("%s: %d %s", method, c.reply.status, opening)
		}
	}
}

func (c *caller) list() func() { return c.prepare("tools/list", nil) }

func (c *caller) call(tool string, args mt.Args) func() {
	return c.prepare("tools/call", mt.Args{"name": tool, "arguments": args})
}

// laps are the times of one piece of work, round by round.
type laps []time.Duration

// race times each piece of work. They take turns, so that a noisy neighbour slows
// them alike, and each starts its turn without garbage.
func race(work ...func()) []laps {
	const turn, least, budget = 50 * time.Millisecond, 9, 10 * time.Second
	times := make([]laps, len(work))
	for round, began := 0, time.Now(); round <= least || time.Since(began) < budget; round++ {
		for i, do := range work {
			goruntime.GC()
			n, start := 0, time.Now()
			for ; n == 0 || time.Since(start) < turn; n++ {
				do()
			}
			if round > 0 { // the first warms up
				times[i] = append(times[i], time.Since(start)/time.Duration(n))
			}
		}
	}
	return times
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// ratio is the median, over the rounds, of a's time to b's.
func ratio(a, b laps) float64 {
	var ratios []float64
	for i := range a {
		ratios = append(ratios, float64(a[i])/float64(b[i]))
	}
	return median(ratios)
}

// report puts the times in the benchmark's line, under the given names.
func report(b *testing.B, times []laps, names ...string) {
	b.ReportMetric(0, "ns/op")
	for i, name := range names {
		b.ReportMetric(float64(median(times[i]))/1e3, "µs/"+name)
	}
}

func liveHeap() int64 {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.GC() // the first only moves what pools hold
	goruntime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
