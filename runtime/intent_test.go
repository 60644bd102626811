package runtime_test

// A yes, an approval and a running task are each for one call: its caller, tool and
// arguments, and its session's values and workflow states.

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/client"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

var (
	customer = runtime.NewValue[string]("customer")
	always   = wiring.Confirm{Always: true}
	review   = wiring.Workflow{Name: "review", Start: "review:draft"}
)

// billing is a back office whose tools act on the customer that the session has open.
type billing struct {
	*desk
	// acted has the customer of each run of a handler.
	acted record[string]
}

// openBilling serves the tools beside act and publish. Those without a handler act on the open customer.
func openBilling(r *rig, tools []wiring.Tool, options ...runtime.Option) *billing {
	b := &billing{desk: &desk{rig: r}}
	all := []wiring.Tool{{Name: "act"}, {Name: "publish", Workflow: review, To: []wiring.State{"review:final"}}}
	for _, tool := range tools {
		if tool.Handler.Run == nil {
			tool.Input = letterSchema
			tool.Handler = wiring.Call(func(ctx execution, _ letter) (string, error) { return b.act(ctx), nil })
		}
		all = append(all, tool)
	}
	b.open(all, append(options, r.withKeys(), runtime.WithGuests())...)
	return b
}

func (b *billing) act(ctx execution) string {
	who, _ := customer.Get(ctx)
	b.acted.add(who)
	return "acted on " + who
}

func (b *billing) openCustomer(c *mt.Client, who string) {
	c.Call("act", b.Do(func(ctx execution) { customer.Set(ctx, who) }))
}

// wantActed checks on whom handlers have acted since the last check.
func (b *billing) wantActed(want string) {
	b.t.Helper()
	mt.Equal(b.t, "acted on", strings.Join(b.acted.take(), " "), want)
}

// annIn connects ann to a session, with a person who can be asked.
func (d *desk) annIn(session string, options ...client.ClientOption) *mt.Client {
	return mt.Dial(d.t, d.web, mt.URL, d.way.version, map[string]string{"X-API-Key": keyOf("ann"), sessionHeader: session}, options...)
}

// agreesOnce is a person who says yes to the first question, once meanwhile has run, and no to the rest.
func (d *desk) agreesOnce(meanwhile func()) client.ClientOption {
	var questions atomic.Int64
	return mt.Answering(func(message string) any {
		d.asked.add(message)
		if questions.Add(1) > 1 {
			return nil
		}
		meanwhile()
		return yes
	})
}

// eventsOf returns the audit events of a kind since the last check.
func (d *desk) eventsOf(kind runtime.AuditKind) (found []runtime.AuditEvent) {
	for _, e := range d.events.take() {
		if e.Kind == kind {
			found = append(found, e)
		}
	}
	return found
}

func TestApprovalIsForTheSessionsValuesAndStates(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		b := openBilling(r, []wiring.Tool{{Name: "credit", Approval: byTeller}})
		c := b.annIn("s")
		b.openCustomer(c, "1")
		id := approvalOf(t, c.Try("credit", toEve))
		b.approve(id)

		b.openCustomer(c, "2")
		again := c.Try("credit", toEve)
		mt.Equal(t, "a new request", approvalOf(t, again) != id, true)
		mt.Contains(t, again.Text, "Request "+id+" does not count for this call, because the session's values have changed.")
		approvalOf(t, b.annIn("blank").Try("credit", toEve))
		moved := b.annIn("moved")
		b.openCustomer(moved, "1")
		moved.Call("publish", nil)
		approvalOf(t, moved.Try("credit", toEve))
		b.wantActed("")

		fresh := b.annIn("fresh")
		b.openCustomer(fresh, "1")
		fresh.Call("credit", toEve)
		b.wantActed("1")
	})
}

func TestCallThatWaitsForApprovalDoesNotRunForAnotherCustomer(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		b := openBilling(r, []wiring.Tool{{Name: "credit", Approval: byTeller}})
		c, replied := b.annIn("s"), make(chan mt.Reply)
		b.openCustomer(c, "1")
		id, began := approvalOf(t, c.Try("credit", toEve)), time.Now()
		go func() { replied <- c.Try("credit", toEve) }()
		pass(10 * time.Second)
		b.openCustomer(c, "2")
		b.approve(id)
		mt.Equal(t, "a new request", approvalOf(t, <-replied) != id, true)
		mt.Equal(t, "the wait for both", time.Since(began), 25*time.Second)
		b.wantActed("")
	})
}

func TestYesIsForTheSessionsValuesAndStates(t *testing.T) {
	confirmFirst := wiring.BeforeNoInput(func(ctx context.Context) error { return runtime.Confirm(ctx, "Close it?") })
	changes := map[string]func(*billing, *mt.Client){
		"the session's values have changed":        func(b *billing, c *mt.Client) { b.openCustomer(c, "2") },
		"the session's workflow state has changed": func(_ *billing, c *mt.Client) { c.Call("publish", nil) },
	}
	for _, tool := range []string{"declared", "exclusive", "before", "handler", "task", "task_handler"} {
		for why, change := range changes {
			t.Run(tool+"/"+why, func(t *testing.T) {
				eachEra(t, func(t *testing.T, r *rig) {
					var b *billing
					asking := wiring.CallNoInput(func(ctx execution) (string, error) {
						if err := runtime.Confirm(ctx, "Close it?"); err != nil {
							return "", err
						}
						return b.act(ctx), nil
					})
					b = openBilling(r, []wiring.Tool{
						{Name: "declared", Confirm: always},
						{Name: "exclusive", Confirm: always, Exclusive: true},
						{Name: "before", Before: confirmFirst},
						{Name: "handler", Handler: asking},
						{Name: "task", Confirm: always, Task: true},
						{Name: "task_handler", Handler: asking, Task: true},
					})
					other := b.annIn("s")
					b.openCustomer(other, "1")
					b.annIn("s", b.agreesOnce(func() { change(b, other) })).WantError(tool, nil, "declined")
					b.wantActed("")
					mt.Contains(t, b.asked.take()[1], "You are asked again, because "+why+".")
				})
			})
		}
	}
}

func TestSecondYesRunsTheCallAsItNowIs(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		b := openBilling(r, []wiring.Tool{{Name: "close", Confirm: always, Budgets: hundred}})
		other := b.annIn("s")
		b.openCustomer(other, "1")
		c := b.annIn("s", mt.Answering(func(message string) any {
			b.asked.add(message)
			b.openCustomer(other, "2")
			return yes
		}))
		c.Call("close", amount(100))
		b.wantActed("2")
		mt.Equal(t, "questions", len(b.asked.take()), 2)
	})
}

// slowly is a task that takes a minute, and then says for whom it ran and with which header.
func slowly(runs *atomic.Int64) wiring.Handler {
	return wiring.CallNoInput(func(ctx execution) (string, error) {
		runs.Add(1)
		who, _ := customer.Get(ctx)
		<-time.After(time.Minute)
		return "for " + who + " with " + ctx.Header().Get("X-Token"), nil
	})
}

func TestRepeatJoinsATaskOnlyInItsOwnSession(t *testing.T) {
	for name, headers := range map[string][2]map[string]string{
		"guests with no session":  {{}, {}},
		"one key with no session": {{"X-API-Key": keyOf("ann")}, {"X-API-Key": keyOf("ann")}},
		"two sessions of one key": {{"X-API-Key": keyOf("ann"), sessionHeader: "a"}, {"X-API-Key": keyOf("ann"), sessionHeader: "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				var runs atomic.Int64
				r.serve(r.Controller(wiring.Tool{Name: "export", Task: true, Handler: slowly(&runs)}), r.withKeys(), runtime.WithGuests(), runtime.WithoutSessions())
				var clients [2]poller
				var ids [2]string
				for i, own := range headers {
					clients[i] = poller{mt.Raw{T: t, Web: r.web, URL: mt.URL, Version: mt.Modern, Headers: own}.With("X-Token", fmt.Sprint("token-", i))}
					ids[i] = clients[i].start("export", nil)
				}
				pass(time.Minute)
				clients[1].want(ids[1], "completed", "with token-1")
				mt.Equal(t, "runs", runs.Load(), 2)
			})
		})
	}
}

func TestRepeatJoinsATaskWithTheSameValuesAfterBeforeAndIsAudited(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var runs atomic.Int64
		var refuses atomic.Bool
		check := wiring.BeforeNoInput(func(context.Context) error {
			if refuses.Load() {
				return errBoom
			}
			return nil
		})
		b := openBilling(r, []wiring.Tool{{Name: "export", Task: true, Before: check, Handler: slowly(&runs)}})
		c, p := b.join(mt.Modern, "s"), b.poller()
		b.openCustomer(c, "1")
		first := p.start("export", nil)
		b.openCustomer(c, "2")
		second := p.start("export", nil)
		mt.Equal(t, "a new task", second != first, true)

		refuses.Store(true)
		c.WantError("export", nil, "boom")
		refuses.Store(false)
		mt.Equal(t, "joined", p.start("export", nil), second)
		events := b.eventsOf(runtime.AuditTask)
		mt.Equal(t, "events", len(events), 3)
		mt.Equal(t, "the last event", events[2].Reason+" "+events[2].Task, "joined "+events[1].Task)
		pass(time.Minute)
		p.want(second, "completed", "for 2")
	})
}

// queueBehindClaim sends a call of an exclusive tool while the session is claimed. The claim's holder then
// opens customer 2, and the call is left wherever it has come to.
func (b *billing) queueBehindClaim(c *mt.Client, tool string) (reply chan mt.Reply) {
	reply = make(chan mt.Reply, 1)
	finish := b.hold(c, "publish", func(ctx execution) { customer.Set(ctx, "2") })
	go func() { reply <- c.Try(tool, nil) }()
	synctest.Wait()
	finish()
	pass(time.Second)
	return reply
}

var forCustomerOne = wiring.WaiveNoInput(func(ctx execution) (bool, error) {
	who, _ := customer.Get(ctx)
	return who == "1", nil
})

func TestQueuedCallThatLosesItsWaiverWaitsWithoutTheClaimAndMeetsTheRuleAgain(t *testing.T) {
	for _, isTask := range []bool{false, true} {
		eachEra(t, func(t *testing.T, r *rig) {
			b := openBilling(r, []wiring.Tool{{Name: "pay", Exclusive: true, Approval: byTeller, Waive: forCustomerOne, Task: isTask}})
			c := b.annIn("s")
			b.openCustomer(c, "1")
			reply := b.queueBehindClaim(c, "pay")
			waiting, err := b.server.Approvals(t.Context(), teller)
			mt.Must(t, err)
			mt.Must(t, b.server.RevokeTools(t.Context(), runtime.Everyone, "pay"))
			began := time.Now()
			isFree := c.Try("publish", nil).OK() && time.Since(began) == 0

			b.approve(waiting[0].ID)
			refused := (<-reply).Refused()
			b.wantActed("")
			mt.Equal(t, "refused", refused, true)
			mt.Equal(t, "the session was free while the approver thought", isFree, true)
		})
	}
}

func TestQueuedCallThatLosesItsWaiverAsks(t *testing.T) {
	for _, isTask := range []bool{false, true} {
		eachEra(t, func(t *testing.T, r *rig) {
			b := openBilling(r, []wiring.Tool{{Name: "pay", Exclusive: true, Confirm: always, Waive: forCustomerOne, Task: isTask}})
			c := b.annIn("s", b.person(yes))
			b.openCustomer(c, "1")
			mt.Equal(t, "result", (<-b.queueBehindClaim(c, "pay")).Text, "acted on 2")
			mt.Equal(t, "questions", len(b.asked.take()), 1)
		})
	}
}

func TestBeforeJudgesTheSessionThatTheHandlerGets(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		onlyForOne := wiring.BeforeNoInput(func(ctx execution) error {
			if who, _ := customer.Get(ctx); who != "1" {
				return errBoom
			}
			return nil
		})
		b := openBilling(r, []wiring.Tool{{Name: "pay", Exclusive: true, Before: onlyForOne}})
		c := b.annIn("s")
		b.openCustomer(c, "1")
		(<-b.queueBehindClaim(c, "pay")).WantError(t, "boom")
		b.wantActed("")
	})
}

func TestBeforeRunsOnceInARoundWhileTheIntentStaysTheSame(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var checks atomic.Int64
		useUpACode := wiring.BeforeNoInput(func(context.Context) error {
			checks.Add(1)
			return nil
		})
		b := openBilling(r, []wiring.Tool{{Name: "pay", Exclusive: true, Task: true, Approval: byTeller, Before: useUpACode}})
		c := b.annIn("s")
		b.approve(approvalOf(t, c.Try("pay", nil)))
		c.Call("pay", nil)
		mt.Equal(t, "runs of before= in two calls", checks.Load(), 2)
	})
}

func TestTaskThatIsAskedAnewIsJoinedAsTheCallThatItHasBecome(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		export := wiring.CallNoInput(func(ctx execution) (string, error) {
			who, _ := customer.Get(ctx)
			return "the export of " + who, runtime.Confirm(ctx, "Export?")
		})
		b := openBilling(r, []wiring.Tool{{Name: "export", Task: true, Handler: export}})
		c, p := b.join(mt.Modern, "s"), b.poller()
		agree := func(id, key string) {
			p.about("tasks/update", id, mt.Args{"inputResponses": mt.Args{key: mt.Args{"action": "accept", "content": yes}}})
		}
		b.openCustomer(c, "1")
		first := p.start("export", nil)
		b.openCustomer(c, "2")
		agree(first, "confirm.1")
		mt.Equal(t, "joined for the second customer", p.start("export", nil), first)
		b.openCustomer(c, "1")
		second := p.start("export", nil)
		agree(second, "confirm.1")
		p.want(second, "completed", "the export of 1")
		pass(10 * time.Minute)
	})
}

func TestManyQueuedCallsThatChangeTheValuesAllRun(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var runs atomic.Int64
		count := wiring.CallBare(func(ctx execution) error {
			customer.Set(ctx, fmt.Sprint(runs.Add(1)))
			return nil
		})
		anyone := wiring.WaiveNoInput(func(context.Context) (bool, error) { return true, nil })
		b := openBilling(r, []wiring.Tool{{Name: "count", Exclusive: true, Confirm: always, Waive: anyone, Handler: count}})
		c := b.annIn("s")
		finish := b.hold(c, "publish", func(execution) {})
		var all sync.WaitGroup
		for range 20 {
			all.Go(func() { c.Try("count", nil) })
		}
		synctest.Wait()
		finish()
		all.Wait()
		mt.Equal(t, "runs", runs.Load(), 20)
	})
}

func TestConfirmInBeforeIsAskedOnceForARequest(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		confirmFirst := wiring.BeforeNoInput(func(ctx context.Context) error { return runtime.Confirm(ctx, "Pay?") })
		var isSmall atomic.Bool
		waiver := wiring.WaiveNoInput(func(context.Context) (bool, error) { return isSmall.Load(), nil })
		b := openBilling(r, []wiring.Tool{{Name: "pay", Approval: byTeller, Before: confirmFirst, Waive: waiver}})
		c := b.annIn("s", b.person(yes))
		wantRun := func(questions int) {
			t.Helper()
			c.Call("pay", nil)
			mt.Equal(t, "questions", len(b.asked.take()), questions)
			mt.Equal(t, "consent", b.eventsOf(runtime.AuditCall)[0].Consent, "confirmed")
		}
		id := approvalOf(t, c.Try("pay", nil))
		approvalOf(t, c.Try("pay", nil))
		approvalOf(t, b.annIn("another", b.person(yes)).Try("pay", nil))

		// The yes belongs to the request, so a waiver cannot run it and leave the request for a second run.
		isSmall.Store(true)
		approvalOf(t, c.Try("pay", nil))
		b.approve(id)
		wantRun(1)
		wantRun(1)
	})
}

func TestAuditFromBeforeIsInEveryEventOfTheCall(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		note := wiring.Before(func(ctx execution, in letter) error {
			ctx.Audit(slog.String("payee", in.To))
			if in.To == "mallory" {
				return errBoom
			}
			return nil
		})
		b := openBilling(r, []wiring.Tool{{Name: "pay", Approval: byTeller, Before: note, Exclusive: true, Task: true}})
		c := b.annIn("s")
		c.WantError("pay", mt.Args{"to": "mallory"}, "boom")
		b.approve(approvalOf(t, c.Try("pay", toEve)))
		c.Call("pay", toEve)
		var events []string
		for _, e := range b.events.take() {
			events = append(events, fmt.Sprint(e.Reason, e.Fields))
		}
		mt.Equal(t, "events", strings.Join(events, ", "), "before= method[payee=mallory], requested[payee=eve], awaiting approval[payee=eve], "+
			"approved[], used[payee=eve], started[payee=eve], ok[payee=eve]")
	})
}

func TestLostTaskNamesItsCaller(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var runs atomic.Int64
		tools := []wiring.Tool{{Name: "export", Task: true, Handler: slowly(&runs)}}
		cutOff := &rig{t: t, store: &flakyStore{Store: runtime.NewMemoryStore(100)}}
		r.store = &flakyStore{Store: cutOff.store.Store}
		dying, b := openBilling(cutOff, tools), openBilling(r, tools)
		id := dying.poller().as("ann").start("export", nil)
		started := dying.eventsOf(runtime.AuditTask)[0]
		cutOff.store.failClaim.Store(true)
		cutOff.store.failSwap.Store(true)
		pass(20 * time.Second)
		b.poller().as("ann").want(id, "failed")
		lost := b.eventsOf(runtime.AuditTask)[0]
		cutOff.store.failSwap.Store(false)
		pass(time.Minute)
		mt.Equal(t, "the event", fmt.Sprint(lost.Reason, lost.Caller, lost.Session), fmt.Sprint("lost", ann, started.Session))
	})
}

func TestApproverCanDenyWhatTheyApprovedUntilItIsUsed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		b := openBilling(r, []wiring.Tool{{Name: "pay", Approval: byTeller}})
		c := b.annIn("s")
		id := approvalOf(t, c.Try("pay", nil))
		b.approve(id)
		err := b.server.Decide(t.Context(), teller, id, false)
		c.WantError("pay", nil, "was denied")
		mt.Must(t, err)

		id = approvalOf(t, c.Try("pay", nil))
		b.approve(id)
		c.Call("pay", nil)
		mt.Equal(t, "after its use", b.server.Decide(t.Context(), teller, id, false), runtime.ErrNoSuchApproval)
	})
}

func TestApprovalOfARevokedApproverDoesNotCount(t *testing.T) {
	for _, revoked := range []runtime.ToolName{runtime.AllTools, "pay", "admin_decide"} {
		bubble(t, func(t *testing.T, r *rig) {
			b := openBilling(r, []wiring.Tool{{Name: "pay", Approval: byTeller}, {Name: "admin_decide"}})
			c := b.annIn("s")
			mt.Must(t, b.server.RevokeTools(t.Context(), teller.Identity, "act"))
			id := approvalOf(t, c.Try("pay", nil))
			b.approve(id)
			mt.Must(t, b.server.RevokeTools(t.Context(), teller.Identity, revoked))
			c.WantError("pay", nil, "has since been revoked")
			mt.Contains(t, b.log.String(), "reason=void", "approver=bob")

			next := approvalOf(t, c.Try("pay", nil))
			mt.Equal(t, "a new request", next != id, true)
			mt.Contains(t, fmt.Sprint(b.server.Decide(t.Context(), teller, next, true)), "revoked")
			b.wantActed("")
		})
	}
}

func TestApprovalDoesNotCountOnceTheToolThatGaveItIsRevoked(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		b := openBilling(r, []wiring.Tool{{Name: "pay", Approval: byTeller}})
		c := b.annIn("s")
		id := approvalOf(t, c.Try("pay", nil))
		b.as("teller", "s").Call("act", b.Run(func(ctx execution) error { return ctx.Server().Decide(ctx, ctx.Caller(), id, true) }))
		mt.Must(t, b.server.RevokeTools(t.Context(), teller.Identity, "act"))
		c.WantError("pay", nil, "has since been revoked")
	})
}

func TestApproverWhoIsRevokedWhileTheHandlerAsksDoesNotCount(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig) {
		asking := wiring.CallBare(func(ctx context.Context) error { return runtime.Confirm(ctx, "Pay?") })
		b := openBilling(r, []wiring.Tool{{Name: "pay", Approval: byTeller, Handler: asking}})
		c := b.annIn("s", b.agreesOnce(func() { mt.Must(t, b.server.RevokeTools(t.Context(), teller.Identity, runtime.AllTools)) }))
		b.approve(approvalOf(t, c.Try("pay", nil)))
		c.WantError("pay", nil, "has since been revoked")
	})
}

// scoped verifies ann, with the scopes that a header names.
type scoped struct{}

func (scoped) Authenticate(r *http.Request) (*runtime.Caller, error) {
	return &runtime.Caller{Identity: ann, Scopes: r.Header.Values("X-Scope"), Roles: r.Header.Values("X-Role")}, nil
}

const onlyForCredentials = "only for credentials with the roles and scopes"

func TestTaskIsReadOnlyByCredentialsThatCouldHaveBegunIt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		report := wiring.CallNoInput(func(ctx execution) (string, error) {
			ctx.Progress(1, 2, "half of the payroll")
			<-time.After(time.Minute)
			return "the payroll", nil
		})
		r.serve(r.Controller(
			wiring.Tool{Name: "report", Task: true, Scopes: []string{"read"}, Roles: [][]string{{"clerk", "auditor"}}, Handler: report},
		), runtime.WithAuthenticator(scoped{}))
		withScope, withRole := r.poller().With("X-Scope", "read"), r.poller().With("X-Role", "clerk")
		id := poller{withScope.With("X-Role", "clerk")}.start("report", nil)
		for _, status := range []string{"working", "completed"} {
			pass(45 * time.Second)
			for _, lacking := range []mt.Raw{withScope, withRole} {
				mt.Contains(t, poller{lacking}.about("tasks/get", id, mt.Args{}).Error.Message, onlyForCredentials)
			}
			poller{withScope.With("X-Role", "auditor")}.want(id, status, "the payroll")
		}
	})
}

func TestTaskIsReadWithAScopeThatImpliesItsTools(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		report := wiring.CallNoInput(func(execution) (string, error) { return "the payroll", nil })
		r.serve(r.Controller(wiring.Tool{Name: "report", Task: true, Scopes: []string{"read"}, Handler: report}),
			runtime.WithAuthenticator(scoped{}), runtime.WithImpliedScopes("admin", "read"))
		admin := poller{r.poller().With("X-Scope", "admin")}
		id := admin.start("report", nil)
		pass(time.Second)
		admin.want(id, "completed", "the payroll")
		mt.Contains(t, poller{r.poller().With("X-Scope", "other")}.about("tasks/get", id, mt.Args{}).Error.Message, onlyForCredentials)
	})
}

func TestTaskIsReadWithoutARoleThatItsSessionHadGranted(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		report := wiring.CallNoInput(func(ctx execution) (string, error) {
			ctx.ResetSession()
			return "the payroll", nil
		})
		r.serve(r.Controller(wiring.Tool{Name: "act"}, wiring.Tool{Name: "report", Task: true, Roles: [][]string{{"clerk"}}, Handler: report}))
		c := r.connect()
		c.Call("act", r.Do(func(ctx execution) { ctx.GrantRoles("clerk") }))
		mt.Contains(t, c.Call("report", nil).Text, "the payroll")
	})
}

func TestAnswerToATaskNeedsCredentialsThatCouldCallItsTool(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var runs atomic.Int64
		asking := wiring.CallBare(func(ctx context.Context) error {
			err := runtime.Confirm(ctx, "Deploy?")
			if err == nil {
				runs.Add(1)
			}
			return err
		})
		r.serve(r.Controller(wiring.Tool{Name: "deploy", Task: true, Scopes: []string{"deploy"}, Roles: [][]string{{"engineer"}}, Handler: asking}),
			runtime.WithAuthenticator(scoped{}))
		withScope, withRole := r.poller().With("X-Scope", "deploy"), r.poller().With("X-Role", "engineer")
		full := poller{withScope.With("X-Role", "engineer")}
		id := full.start("deploy", nil)
		answer := func() mt.Args {
			return mt.Args{"inputResponses": mt.Args{"confirm.1": mt.Args{"action": "accept", "content": yes}}}
		}
		for _, lacking := range []mt.Raw{withScope, withRole} {
			refusal := poller{lacking}.about("tasks/update", id, answer())
			mt.Equal(t, "runs", runs.Load(), 0)
			mt.Equal(t, "code", refusal.Error.Code, -32602)
			mt.Contains(t, refusal.Error.Message, "The answer was not taken")
			withoutExtension := mt.Dial(t, r.web, mt.URL, mt.Modern, lacking.Headers, mt.Answering(func(string) any { return yes }))
			withoutExtension.WantError("await_task", mt.Args{"id": id}, onlyForCredentials)
		}
		full.want(id, "input_required")
		full.about("tasks/update", id, answer())
		full.want(id, "completed")
		mt.Equal(t, "runs", runs.Load(), 1)
	})
}

func TestOneWaiverCannotSkipBothGuards(t *testing.T) {
	both := wiring.Tool{Name: "refund", Confirm: always, Approval: byTeller, Waive: forCustomerOne}
	_, err := runtime.NewServer("test", "1", runtime.WithControllers(new(mt.Scripts).Controller(both)))
	mt.Contains(t, fmt.Sprint(err), "does not say which it skips")
}

func TestApprovalIsForOneClientApplication(t *testing.T) {
	directBubble(t, func(t *testing.T, r *rig) {
		b := openBilling(r, []wiring.Tool{{Name: "pay", Approval: byTeller}}, runtime.WithTaskWait(0))
		approved := approvalOf(t, b.as("ann", "first").Try("pay", nil))
		b.approve(approved)
		if approvalOf(t, b.as("mobile", "second").Try("pay", nil)) == approved {
			t.Error("another application has got the same request")
		}
		b.as("ann", "third").Call("pay", nil)
	})
}
