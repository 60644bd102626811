package bench

import (
	"context"
	"encoding/json"
	goruntime "runtime"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/internal/redistest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/redisstore"
)

const (
	runningTasks   = 1000
	tasksPerCaller = 100
)

var takesTasks = mt.Args{mcp.MetaKeyClientCapabilities: mt.Args{"extensions": mt.Args{"io.modelcontextprotocol/tasks": mt.Args{}}}}

// depot is a server whose tasks run until the benchmark ends.
type depot struct {
	b         testing.TB
	server    *runtime.Server
	warehouse *Warehouse
}

func newDepot(b testing.TB, options ...runtime.Option) depot {
	w := &Warehouse{packing: make(chan struct{}, 1), shipped: make(chan struct{})}
	server := newNitrogen(b, w, options...)
	b.Cleanup(func() {
		close(w.shipped)
		mt.Must(b, server.Shutdown(context.Background()))
	})
	return depot{b, server, w}
}

// ticket is what a guest needs to poll its task.
type ticket struct{ session, id string }

// start begins n tasks, with a new session for each hundred, and returns the last.
func (d depot) start(n int) ticket {
	var c *caller
	var reply struct{ Result struct{ TaskID string } }
	for i := range n {
		if i%tasksPerCaller == 0 {
			c = connect(d.b, d.server.Handler(), mt.Modern)
		}
		args := order(true)
		args["quantity"] = i // the same arguments would join a task
		c.prepare("tools/call", mt.Args{"name": string(ToolShip), "arguments": args, "_meta": takesTasks})()
		mt.Must(d.b, json.Unmarshal(c.reply.Bytes(), &reply))
		mt.Receive(d.b, d.warehouse.packing, "a task to run")
	}
	return ticket{c.header.Get(sessionHeader), reply.Result.TaskID}
}

// poller returns a tasks/get, once it has seen that the task is running.
func (d depot) poller(task ticket) func() {
	c := connect(d.b, d.server.Handler(), mt.Modern)
	c.header.Set(sessionHeader, task.session)
	c.header.Set("Mcp-Name", task.id)
	poll := c.prepare("tasks/get", mt.Args{"taskId": task.id, "_meta": takesTasks})
	mt.Eventually(d.b, "the task's progress", func() bool {
		var reply struct {
			Result struct{ Status, StatusMessage string }
		}
		poll()
		mt.Must(d.b, json.Unmarshal(c.reply.Bytes(), &reply))
		mt.Equal(d.b, "status", reply.Result.Status, "working")
		return reply.Result.StatusMessage != ""
	})
	return poll
}

// fill begins all the tasks, reports the memory of each, and returns the last.
func (d depot) fill(b *testing.B) ticket {
	heap, stacks := liveHeap(), liveStacks()
	last := d.start(runningTasks)
	b.ReportMetric(float64(liveHeap()-heap)/runningTasks, "heap-B/task")
	b.ReportMetric(float64(liveStacks()-stacks)/runningTasks, "stack-B/task")
	return last
}

func TestATaskHoldsNoMoreForItsCallersOtherTasks(t *testing.T) {
	heapOf := func(callers, tasksOfEach int) int64 {
		d := newDepot(t)
		d.start(1) // the first compiles the schemas
		before := liveHeap()
		for range callers {
			d.start(tasksOfEach)
		}
		return liveHeap() - before
	}
	alone, together := heapOf(tasksPerCaller, 1), heapOf(1, tasksPerCaller)
	if together > alone+alone/10 {
		t.Errorf("%d tasks of one caller hold %d bytes, and those of as many callers %d", tasksPerCaller, together, alone)
	}
}

func liveStacks() int64 {
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	return int64(stats.StackInuse)
}

func reportPolls(b *testing.B, alone, among func()) {
	times := race(alone, among)
	report(b, times, "poll-of-1", "poll-of-1000")
	b.ReportMetric(ratio(times[1], times[0]), "x-cost")
}

func BenchmarkTasksInMemory(b *testing.B) {
	quiet, busy := newDepot(b), newDepot(b)
	alone := quiet.poller(quiet.start(1))
	among := busy.poller(busy.fill(b))
	reportPolls(b, alone, among)
}

// replica is a depot on Redis, behind a proxy that counts its round trips.
type replica struct {
	depot
	proxy *redistest.Proxy
}

func newReplica(b *testing.B, redis *redistest.Server) replica {
	proxy := redistest.NewProxy(b, redis)
	store, err := redisstore.Open(b.Context(), "redis://"+proxy.Addr)
	mt.Must(b, err)
	b.Cleanup(func() { mt.Must(b, store.Close()) })
	return replica{newDepot(b, runtime.WithStore(store)), proxy}
}

func (r replica) trips(work func()) int64 {
	before := r.proxy.Trips.Load()
	work()
	return r.proxy.Trips.Load() - before
}

// Each poll goes to a replica that runs no task, and so must also ask whether the task's own is alive.
func BenchmarkTasksOnRedis(b *testing.B) {
	quietRedis, busyRedis := redistest.Start(b), redistest.Start(b)
	quietWorker, quietFront := newReplica(b, quietRedis), newReplica(b, quietRedis)
	busyWorker, busyFront := newReplica(b, busyRedis), newReplica(b, busyRedis)
	alone := quietFront.poller(quietWorker.start(1))
	among := busyFront.poller(busyWorker.fill(b))

	trips := busyFront.trips(among)
	mt.Equal(b, "round trips of a poll among 1,000", trips, quietFront.trips(alone))
	b.ReportMetric(float64(trips), "trips/poll")

	began := time.Now()
	upkeep := busyWorker.trips(func() { reportPolls(b, alone, among) })
	b.ReportMetric(float64(upkeep)/runningTasks/time.Since(began).Seconds(), "upkeep-trips/task/s")
}
