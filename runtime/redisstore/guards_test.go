package redisstore_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/internal/redistest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func TestGuardsHoldAcrossReplicas(t *testing.T) {
	t.Parallel()
	for name, addrs := range map[string][]string{"one node": {redistest.Start(t).Addr}, "cluster": redistest.Cluster(t)} {
		t.Run(name, func(t *testing.T) {
			var paid atomic.Int64
			tools := new(mt.Scripts).Controller(
				wiring.Tool{Name: "read", Taints: []string{"untrusted"}},
				wiring.Tool{Name: "mail", Confirm: wiring.Confirm{While: wiring.Labels{{"untrusted"}}}},
				wiring.Tool{Name: "login", Enables: []runtime.ToolName{"secret"}, For: 50 * time.Millisecond},
				wiring.Tool{Name: "secret", Hidden: true},
				wiring.Tool{Name: "pay", Input: `{"type":"object","properties":{"n":{"type":"integer"}}}`,
					Budgets: []wiring.Budget{{Argument: "n", Limit: 100, Per: time.Hour}},
					Handler: wiring.CallNoResult(func(_ context.Context, in struct{ N int64 }) error {
						paid.Add(in.N)
						return nil
					})},
			)
			replica := func() *mt.Client {
				store := on(t, &redis.UniversalOptions{Addrs: addrs})
				_, url := mt.Serve(t, runtime.WithStore(store), runtime.WithSessionHeader("X-Session-Id"), runtime.WithControllers(tools))
				return mt.Dial(t, mt.Web(t), url, mt.Modern, map[string]string{"X-Session-Id": "s"}, mt.Answering(func(string) any { return nil }))
			}
			a, b := replica(), replica()
			b.Call("mail", nil)
			a.Call("read", nil)
			b.WantError("mail", nil, "declined")

			var all sync.WaitGroup
			for range 20 {
				all.Go(func() { a.Try("pay", mt.Args{"n": 7}) })
				all.Go(func() { b.Try("pay", mt.Args{"n": 7}) })
			}
			all.Wait()
			mt.Equal(t, "paid", paid.Load(), 98)

			a.Call("login", nil)
			b.AwaitChange()
			b.AwaitChange() // the lapse
			b.WantRefused("secret")
		})
	}
}
