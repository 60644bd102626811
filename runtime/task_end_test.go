package runtime_test

// What ends a task, and what does not.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
)

func TestWhatStopsATask(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		p := r.serveTasks(r.withKeys()).poller().as("ann")
		other := r.replica().serveTasks(r.withKeys())
		start := func(tool string) string { return p.start(tool, r.Run(work(time.Hour, new(atomic.Int64)))) }

		id := start("long")
		other.poller().as("ann").about("tasks/cancel", id, mt.Args{})
		p.want(id, "cancelled", "may have partly run")

		id = start("long")
		tool, wasRunning, err := other.server.CancelTask(t.Context(), id)
		mt.Equal(t, "an operator's cancellation", fmt.Sprint(tool, wasRunning, err), "longtrue <nil>")
		synctest.Wait()
		p.want(id, "cancelled")

		id = start("long_timed")
		pass(time.Minute)
		p.want(id, "completed", "timed out", `"isError":true`)

		mt.Must(t, other.server.RevokeTools(t.Context(), ann, "long_timed"))
		p.want(id, "completed", "timed out")
		mt.Must(t, other.server.RestoreTools(t.Context(), ann, "long_timed"))

		for _, target := range []runtime.Target{ann, runtime.Everyone} {
			id = start("long")
			mt.Must(t, other.server.RevokeTools(t.Context(), target, "long"))
			synctest.Wait()
			p.want(id, "cancelled", "has been revoked")
			mt.Must(t, other.server.RestoreTools(t.Context(), target, "long"))
		}
		id = start("long")
		p.Call("act", r.Do(revoke("long")))
		synctest.Wait()
		p.want(id, "cancelled", "has been revoked")
		p.Call("secret", nil).Want(t, http.StatusOK, "-32601")

		id = p.start("long_alone", r.Run(func(ctx execution) error {
			ctx.RevokeTools("long_alone")
			return work(time.Minute, new(atomic.Int64))(ctx)
		}))
		pass(time.Minute)
		p.want(id, "completed", `"text":"done"`)

		id = p.start("long_timed", r.Run(func(ctx execution) error {
			ctx.RevokeTools("long_timed")
			return work(time.Hour, new(atomic.Int64))(ctx)
		}))
		mt.Must(t, other.server.RevokeTools(t.Context(), ann, runtime.AllTools))
		synctest.Wait()
		p.want(id, "cancelled", "has been revoked")
	})
}

func TestTaskOutlivesItsConnectionAndItsSession(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		first := r.serveTasks().connect()
		task := taskOf(t, first.Try("long_alone", r.Run(work(time.Minute, new(atomic.Int64)))))
		mt.Must(t, first.Close())
		pass(time.Minute)
		mt.Equal(t, "result", r.connect().Call("await_task", task).Text, "done")

		var runs atomic.Int64
		modern, args := r.join(mt.Modern, "s"), r.Run(work(10*time.Second, &runs))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		mt.Equal(t, "the connection is lost", modern.TryContext(ctx, "long", args).Err != nil, true)
		modern.Call("long", args)
		mt.Equal(t, "runs", runs.Load(), 1)
	})
}

func TestCancellingTheCallThatWaitsStopsItsTask(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.serveTasks().raw(mt.Legacy).Initialize()
		go raw.Call("long", r.Run(work(time.Hour, new(atomic.Int64))))
		synctest.Wait()
		raw.Post("notifications/cancelled", mt.Args{"requestId": 1})
		synctest.Wait()
		mt.Contains(t, r.log.String(), "kind=call tool=long reason=cancelled")
	})
}

func TestTaskWhoseReplicaDiesFailsAndIsNotRunAgain(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		there := r.serveTasks().poller()
		dying := r.cutOff()
		var runs atomic.Int64
		args := dying.Run(func(execution) error {
			runs.Add(1)
			<-time.After(time.Minute)
			return nil
		})
		id := dying.serveTasks().poller().start("long", args)
		for _, fails := range []*atomic.Bool{&dying.store.failLoad, &dying.store.failSwap, &dying.store.failClaim} {
			fails.Store(true)
		}
		there.want(id, "working")
		pass(16 * time.Second)
		there.want(id, "failed", "may have partly run", "-32603")
		mt.Contains(t, r.log.String(), "kind=task tool=long reason=lost")

		// It was only cut off, and its handler ignores its context.
		for _, fails := range []*atomic.Bool{&dying.store.failLoad, &dying.store.failSwap, &dying.store.failClaim} {
			fails.Store(false)
		}
		pass(time.Minute)
		there.want(id, "failed")
		there.Call("secret", nil).Want(t, http.StatusOK, "-32601")
		mt.Equal(t, "runs", runs.Load(), 1)
	})
}

func TestResultIsStoredWhenTheStoreComesBack(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		p := r.serveTasks().poller()
		id := p.start("long_timed", r.Run(work(time.Second, new(atomic.Int64))))
		r.store.failSwap.Store(true)
		pass(time.Minute)
		r.store.failSwap.Store(false)
		pass(time.Second)
		p.want(id, "completed", "done")
	})
}

func TestShutdownWaitsForTasksAndRecordsThoseThatItCutsOff(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		p, there := r.serveTasks().poller(), r.replica().serveTasks().poller()
		short, long := p.start("long", r.Run(work(10*time.Second, new(atomic.Int64)))), p.start("long", r.Run(work(time.Hour, new(atomic.Int64))))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		mt.Equal(t, "error", r.server.Shutdown(ctx), context.DeadlineExceeded)
		there.want(short, "completed", "done")
		there.want(long, "failed", "the server shut down", "may have partly run")
	})
}

func TestTaskThatIsStoppedBeforeItsHandlerDoesNotRun(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.serveTasks().raw(mt.Legacy).With(sessionHeader, "s").Initialize()
		finish := r.hold(r.join(mt.Modern, "s"), "alone", func(execution) {})
		var runs atomic.Int64
		go raw.Call("long_alone", r.Run(work(0, &runs)))
		synctest.Wait()
		raw.Post("notifications/cancelled", mt.Args{"requestId": 1})
		synctest.Wait()
		finish()
		pass(time.Minute)
		mt.Equal(t, "runs", runs.Load(), 0)
		mt.Contains(t, r.log.String(), "kind=refusal tool=long_alone reason=cancelled")
	})
}

func TestRepeatJoinsAHandlerThatIgnoresItsTimeout(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		p := r.serveTasks().poller()
		args := r.Do(func(execution) { <-time.After(5 * time.Minute) })
		id := p.start("long_timed", args)
		pass(2 * time.Minute)
		p.want(id, "completed", "timed out")
		mt.Equal(t, "joined", p.start("long_timed", args), id)
		pass(3 * time.Minute)
		mt.Equal(t, "joined", p.start("long_timed", args) == id, false)
		pass(5 * time.Minute)
	})
}

func TestTaskIsAnsweredAfterItsSessionHasEndedAndWhileItsServerDrains(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		p := r.serveTasks().poller()
		var answers []int64
		id := p.start("long", r.Run(asks(&answers, "?")))
		ref, err := r.server.FindSession(t.Context(), nil, "s")
		mt.Must(t, errors.Join(err, r.server.EndSession(t.Context(), ref)))
		stopped := make(chan error)
		go func() { stopped <- r.server.Shutdown(t.Context()) }()
		synctest.Wait()
		p.Call("act", nil).Want(t, http.StatusServiceUnavailable)
		for key := range p.want(id, "input_required").Result.InputRequests {
			p.about("tasks/update", id, mt.Args{"inputResponses": mt.Args{key: mt.Args{"action": "accept", "content": mt.Args{"limit": 7}}}})
		}
		mt.Must(t, <-stopped)
		mt.Equal(t, "answers", fmt.Sprint(answers), "[7]")
	})
}
