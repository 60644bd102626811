package upstream_test

import (
	"context"
	"fmt"
	"sync"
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

func newSet(t *testing.T, group string, policy upstream.Policy) *upstream.Set {
	set, err := upstream.NewSet(group, policy)
	mt.Must(t, err)
	return set
}

// saying returns a tool that answers with its name.
func saying(name string, options ...mcp.ToolOption) server.ServerTool {
	return server.ServerTool{Tool: mcp.NewTool(name, options...), Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(name), nil
	}}
}

func TestSetTellsTheSessionsWhoseListChanges(t *testing.T) {
	set := newSet(t, "reports", upstream.Policy{Hidden: true})
	srv, in := mt.Local(t, runtime.WithControllers(set, new(mt.Scripts).Controller(wiring.Tool{Name: "login", Enables: []runtime.ToolName{"@reports"}})))
	out := mt.Pipe(t, srv.ServeStream, mt.Legacy)
	in.Call("login", nil)

	mt.Must(t, set.Add(saying("daily"), saying("weekly")))
	in.AwaitChange()
	in.WantTools("daily login weekly")
	mt.Equal(t, "reply", in.Call("daily", nil).Text, "daily")
	out.WantRefused("daily")

	set.Remove("daily", "login", "unknown")
	in.AwaitChange()
	in.WantTools("login weekly")
	in.WantRefused("daily")

	// A stream handles events in order, so a wrong notification would precede this one.
	mt.Must(t, srv.RevokeTools(t.Context(), runtime.Everyone, "login"))
	in.AwaitChange()
	out.AwaitChange()
	out.WantTools("")
	mt.Equal(t, "spare notifications", len(out.Changes())+len(in.Changes()), 0)
}

func TestAddReportsAClashAndAddsNothing(t *testing.T) {
	set := newSet(t, "own", upstream.Policy{})
	mt.Must(t, set.Add(saying("first")))
	_, c := mt.Local(t, runtime.WithSessionHandles(), runtime.WithDisclosure(runtime.Static),
		runtime.WithControllers(set, connect(t, named(t, "say")), new(mt.Scripts).Controller(wiring.Tool{Name: "login"})))
	for want, tool := range map[string]server.ServerTool{
		`"login" is declared by both`:                     saying("login"),
		`"up_say" is declared by both *upstream.Upstream`: saying("up_say"),
		`"first" would be in the set twice`:               saying("first"),
		`"fine" would be in the set twice`:                saying("fine"),
		`the argument "session" is reserved`:              saying("other", mcp.WithString("session")),
		`"two words": illegal tool name`:                  saying("two words"),
		`upstream "own": tool "lazy": it has no handler`:  {Tool: mcp.NewTool("lazy")},
	} {
		mt.Contains(t, fmt.Sprint(set.Add(saying("fine"), tool)), want)
	}
	c.WantTools("first login up_say")
}

func TestClashFromBeforeTheServerIsLogged(t *testing.T) {
	var log mt.Log
	set := newSet(t, "own", upstream.Policy{})
	mt.Must(t, set.Add(saying("login"), saying("fine")))
	srv, c := mt.Local(t, runtime.WithLogger(log.Logger()), runtime.WithControllers(set, new(mt.Scripts).Controller(wiring.Tool{Name: "login"})))
	c.WantTools("fine login")
	mt.Contains(t, log.String(), "tools left out", "is declared by both")

	set.Remove("login")
	mt.Must(t, srv.Shutdown(t.Context()))
	mt.Eventually(t, "the server that has shut down to have no say", func() bool { return set.Add(saying("login")) == nil })
}

func TestSetGuardsItsTools(t *testing.T) {
	reading := newSet(t, "reading", upstream.Policy{Taints: []string{"untrusted"}})
	paying := newSet(t, "paying", upstream.Policy{Unless: []string{"untrusted"}, Budgets: cents})
	_, err := runtime.NewServer("test", "1", runtime.WithControllers(paying))
	mt.Contains(t, fmt.Sprint(err), `the label "untrusted", which nothing in this server gives`)

	_, c := mt.Local(t, runtime.WithControllers(reading, paying))
	mt.Must(t, reading.Add(saying("read")))
	mt.Must(t, paying.Add(saying("pay", mcp.WithNumber("cents"))))
	c.Call("pay", mt.Args{"cents": 60})
	paying.Remove("pay")
	mt.Must(t, paying.Add(saying("refund", mcp.WithNumber("cents"))))
	c.WantError("refund", mt.Args{"cents": 60}, "only 40 of that is left")
	c.Call("read", nil)
	c.WantTools("read")

	_, err = upstream.NewSet("a b", upstream.Policy{Within: time.Hour})
	mt.Contains(t, fmt.Sprint(err), "needs an Approval")
	_, err = upstream.NewSet("", upstream.Policy{})
	mt.Contains(t, fmt.Sprint(err), "illegal group name")
}

func TestHandlerReplacesItself(t *testing.T) {
	set := newSet(t, "own", upstream.Policy{})
	mt.Must(t, set.Add(server.ServerTool{Tool: mcp.NewTool("step"), Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		set.Remove("step")
		return mcp.NewToolResultText("old"), set.Add(saying("step"))
	}}))
	_, c := mt.Local(t, runtime.WithControllers(set))
	mt.Equal(t, "the running call", c.Call("step", nil).Text, "old")
	mt.Equal(t, "the next call", c.Call("step", nil).Text, "step")
}

func TestOneOfManyAddsOfANameSucceeds(t *testing.T) {
	set := newSet(t, "own", upstream.Policy{})
	_, one := mt.Local(t, runtime.WithControllers(set))
	_, other := mt.Local(t, runtime.WithControllers(set))
	var added atomic.Int64
	var adders sync.WaitGroup
	for i := range 8 {
		adders.Go(func() {
			if set.Add(saying(fmt.Sprint("t", i%2))) == nil {
				added.Add(1)
			}
		})
	}
	adders.Wait()
	mt.Equal(t, "added", added.Load(), 2)
	one.WantTools("t0 t1")
	other.WantTools("t0 t1")
}
