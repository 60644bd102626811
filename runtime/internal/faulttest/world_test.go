package faulttest

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const (
	replicas      = 2
	sessionHeader = "X-Session-Id"
	// sessionTTL outlasts a run, so no session loses its labels by expiring.
	sessionTTL = 1000 * time.Hour
)

var (
	cycle = wiring.Workflow{Name: "cycle", Start: "cycle:a"}
	tools = []wiring.Tool{
		{Name: "act"},
		{Name: "login", Enables: []runtime.ToolName{"transfer"}},
		{Name: "transfer", Hidden: true},
		{Name: "pay"},
		{Name: "count", Exclusive: true},
		{Name: "forward", Workflow: cycle, From: []runtime.State{"cycle:a"}, To: []runtime.State{"cycle:b"}},
		{Name: "back", Workflow: cycle, From: []runtime.State{"cycle:b"}, To: []runtime.State{"cycle:a"}},
	}
	// written holds the place of an entry in world.entries.
	written = runtime.NewValue[int]("written")
)

// world is two replicas, their store, and what their clients know.
type world struct {
	t       *testing.T
	scripts mt.Scripts
	links   [replicas]*link
	servers [replicas]*runtime.Server
	// accounts log in and out. ledgers take exclusive steps, and are never reset.
	accounts, ledgers [2]*session
	// tills spend a budget, and vaults get grants that lapse.
	tills, vaults [2]*session
	running       sync.WaitGroup

	// mu guards the rest, and all that the sessions know.
	mu  sync.Mutex
	now moment
	// everyone is the server-wide revocation of pay.
	everyone door
	entries  []*entry
	held     []*call
	// desks get labels, and are replaced now and then.
	desks  [2]*session
	orders []*order
	// questions can be answered, whether or not they have been before.
	questions []question
	// eventTrouble is the last moment at which events could be lost.
	eventTrouble moment
	tally        map[string]int
}

type session struct {
	name, protocolID string
	ref              runtime.SessionRef
	// login is the switch of transfer, and revocation the session's own of pay.
	login, revocation door
	// latest is the last exclusive step that reported success.
	latest *entry
	// tainted says that a tainting handler has begun, and resetSince that a reset has run after it.
	tainted, resetSince bool
	// paid are the orders that have run against its budget.
	paid []*order
	// lapsesAt is the latest end of a grant that may have been stored.
	lapsesAt instant
}

func newWorld(t *testing.T, tally map[string]int) *world {
	w := &world{t: t, tally: tally, now: 2}
	store := runtime.NewMemoryStore(1000)
	controller := w.scripts.Controller(slices.Concat(tools, labelTools, lapseTools, w.orderTools())...)
	for i := range replicas {
		w.links[i] = &link{Store: store}
		server, err := runtime.NewServer("test", "1", runtime.WithStore(w.links[i]), runtime.WithSessionHeader(sessionHeader),
			runtime.WithControllers(controller), runtime.WithSessionTTL(sessionTTL), runtime.WithLogger(slog.New(slog.DiscardHandler)))
		mt.Must(t, err)
		w.servers[i] = server
	}
	synctest.Wait()
	for i := range w.accounts {
		w.accounts[i], w.ledgers[i] = w.newSession(fmt.Sprint("account", i)), w.newSession(fmt.Sprint("ledger", i))
		w.tills[i], w.vaults[i] = w.newSession(fmt.Sprint("till", i)), w.newSession(fmt.Sprint("vault", i))
		w.desks[i] = w.newSession(fmt.Sprint("desk", i))
	}
	return w
}

func (w *world) newSession(name string) *session {
	s := &session{name: name, login: door{shut: [replicas]moment{1, 1}}}
	raw := w.client(context.Background(), 0, s, mt.Legacy).Initialize()
	s.protocolID = raw.Headers["Mcp-Session-Id"]
	raw.Call("act", w.scripts.Do(func(ctx *runtime.ExecutionContext) { s.ref = ctx.Session() })).Want(w.t, http.StatusOK, "done")
	return s
}

// tap shows each part of a response to its readers as it is written.
type tap struct {
	*httptest.ResponseRecorder
	readers []func(string)
}

func (t tap) Write(part []byte) (int, error) { return t.WriteString(string(part)) }

func (t tap) WriteString(part string) (int, error) {
	for _, read := range t.readers {
		read(part)
	}
	return t.ResponseRecorder.WriteString(part)
}

// client reaches a replica in process. Its connection ends with ctx.
func (w *world) client(ctx context.Context, replica int, s *session, version string, readers ...func(string)) mt.Raw {
	web := &http.Client{Transport: mt.RoundTripper(func(request *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		w.servers[replica].Handler().ServeHTTP(tap{recorder, readers}, request.WithContext(ctx))
		return recorder.Result(), nil
	})}
	raw := mt.Raw{T: w.t, Web: web, URL: mt.URL, Version: version}.With(sessionHeader, s.name)
	if version == mt.Legacy && s.protocolID != "" {
		return raw.With("Mcp-Session-Id", s.protocolID)
	}
	return raw
}

// tick returns a new moment. mu must be held.
func (w *world) tick() moment {
	w.now++
	for _, l := range w.links {
		if l.has(mute | deaf) {
			w.eventTrouble = w.now
		}
	}
	return w.now
}

// call is one request of a client's. The world's lock is held for check, returning and told.
type call struct {
	session *session
	replica int
	version string
	tool    string
	began   moment
	// check runs as the handler starts, and change next.
	check, change func(*runtime.ExecutionContext)
	told          func(verdict)
	// returning runs as the handler returns.
	returning func()
	// release is nil unless the handler waits for it, or to be cancelled.
	release chan struct{}
	// stubborn says that the handler takes no notice of being cancelled.
	stubborn bool
	hangUp   context.CancelFunc
}

// send starts a call, and does not wait for its reply.
func (w *world) send(c *call) {
	ctx, hangUp := context.WithCancel(context.Background())
	c.hangUp = hangUp
	ran := false
	args := w.scripts.Run(func(ctx *runtime.ExecutionContext) error {
		w.locked(func() {
			ran = true
			if c.check != nil {
				c.check(ctx)
			}
		})
		if c.change != nil {
			c.change(ctx)
		}
		if c.returning != nil {
			defer w.locked(c.returning)
		}
		return w.hold(ctx, c)
	})
	w.running.Go(func() {
		defer hangUp()
		message := mt.Message(c.version, int(c.began), "tools/call", mt.Args{"name": c.tool, "arguments": args})
		reply := w.client(ctx, c.replica, c.session, c.version).With("Mcp-Method", "tools/call").With("Mcp-Name", c.tool).Do(http.MethodPost, message)
		if !strings.Contains(reply.Body, `"jsonrpc"`) {
			w.t.Errorf("%s got no reply: %d %s", c.tool, reply.Status, reply.Body)
		}
		w.locked(func() {
			v := verdictOf(reply.Body, ran)
			w.tally[c.tool+" "+string(v)]++
			w.tick()
			if c.told != nil {
				c.told(v)
			}
		})
	})
}

func (w *world) hold(ctx context.Context, c *call) error {
	if c.release == nil {
		return nil
	}
	if c.stubborn {
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case <-c.release:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// cancel cancels a call as its era does: by hanging up, or with a notification to any replica.
func (w *world) cancel(c *call, replica int) {
	if c.version == mt.Modern {
		c.hangUp()
		return
	}
	message := mt.Message(mt.Legacy, nil, "notifications/cancelled", mt.Args{"requestId": int(c.began)})
	w.running.Go(func() { w.client(context.Background(), replica, c.session, mt.Legacy).Do(http.MethodPost, message) })
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}
