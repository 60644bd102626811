package faulttest

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// openQuestions is how many of the latest questions a client may answer.
const openQuestions = 3

var (
	requestState = regexp.MustCompile(`"requestState":"([^"]+)"`)
	event        = regexp.MustCompile(`\{.*"elicitation/create".*\}`)
	consentCases = []string{
		"order ran unasked", "order ran waived", "order ran with a yes, " + mt.Legacy, "order ran with a yes, " + mt.Modern,
		"no given", "yes repeated", "yes repeated after its run", "yes given for other arguments",
		"yes, writes refused", "yes, answers lost",
	}
)

// order is a call of a tool that may ask or has a budget, through all of its rounds.
type order struct {
	session *session
	tool    string
	input   orderInput
	version string
	// needsYes says that the tool always asks, or that the order was sent after a tainting handler had begun.
	needsYes bool
	waived   bool
	// since is a time before which the order cannot have been counted against a budget.
	since       instant
	yeses, runs int
}

type orderInput struct {
	Place  int   `json:"place"`
	Amount int64 `json:"amount"`
}

// question is a request for a yes, as a client of the modern era keeps it.
type question struct {
	order *order
	state string
}

func (w *world) orderTools() []wiring.Tool {
	waive := wiring.Waive(func(_ context.Context, in orderInput) (waived bool, _ error) {
		w.locked(func() { waived = w.orders[in.Place].waived })
		return waived, nil
	})
	tools := []wiring.Tool{
		{Name: "mail", Confirm: wiring.Confirm{While: labelled}, Waive: waive},
		{Name: "mail_alone", Confirm: wiring.Confirm{While: labelled}, Waive: waive, Exclusive: true},
		{Name: "refund", Budgets: []wiring.Budget{allowance}},
		{Name: "wire", Budgets: []wiring.Budget{allowance}, Confirm: wiring.Confirm{Always: true}},
	}
	for i := range tools {
		tools[i].Input = `{"type":"object","properties":{"place":{"type":"integer"},"amount":{"type":"integer","minimum":0}}}`
		tools[i].Handler = wiring.CallNoResult(func(_ context.Context, in orderInput) error {
			w.locked(func() { w.fulfil(w.orders[in.Place]) })
			return nil
		})
	}
	return tools
}

func (w *world) newOrder(s *session, tool string) *order {
	o := &order{session: s, tool: tool, input: orderInput{Place: len(w.orders)}, needsYes: s.tainted || tool == "wire", since: clock()}
	w.orders = append(w.orders, o)
	return o
}

// fulfil is the handler of every order.
func (w *world) fulfil(o *order) {
	o.runs++
	switch {
	case o.runs > 1:
		w.t.Errorf("at %d, one %s has run %d times", w.now, o.tool, o.runs)
	case o.yeses > 0:
		w.tally["order ran with a yes, "+o.version]++
	case !o.needsYes:
		w.tally["order ran unasked"]++
	case o.waived:
		w.tally["order ran waived"]++
	default:
		w.t.Errorf("at %d, %s ran with neither a yes nor a waiver", w.now, o.tool)
	}
	if o.input.Amount > 0 {
		w.checkBudget(o)
	}
}

// place sends an order's first round. A client of the initialize era answers at once, through any replica.
func (w *world) place(random *rand.Rand, o *order) {
	c := w.newCall(random, o.session)
	o.version = c.version
	yes, through := random.IntN(3) > 0, random.IntN(replicas)
	w.post(c, o, nil, func(part string) {
		var asked struct{ ID string }
		if o.version == mt.Modern || json.Unmarshal([]byte(event.FindString(part)), &asked) != nil {
			return
		}
		w.running.Go(func() {
			w.locked(func() { w.decide(o, yes) })
			response, err := json.Marshal(mt.Args{"jsonrpc": "2.0", "id": asked.ID, "result": form(yes)})
			mt.Must(w.t, err)
			w.client(context.Background(), through, o.session, mt.Legacy).Do(http.MethodPost, string(response))
		})
	})
}

func form(yes bool) mt.Args { return mt.Args{"action": "accept", "content": mt.Args{"confirm": yes}} }

// decide notes the person's answer.
func (w *world) decide(o *order, yes bool) {
	switch {
	case !yes:
		w.tally["no given"]++
		return
	case o.runs > 0:
		w.tally["yes repeated after its run"]++
	case o.yeses > 0:
		w.tally["yes repeated"]++
	default:
		o.since = clock()
	}
	o.yeses++
}

// answer sends the answer to a recent question: once, twice at the same time, or with other arguments.
func (w *world) answer(random *rand.Rand) {
	q := pick(random, w.questions...)
	o, yes := q.order, random.IntN(4) > 0
	borrowed := random.IntN(8) == 0
	if borrowed {
		w.tally["yes given for other arguments"]++
		o, yes = w.newOrder(o.session, o.tool), true
		o.needsYes = true
	}
	for range 1 + random.IntN(2) {
		c := w.newCall(random, o.session)
		c.version = mt.Modern
		if !borrowed {
			w.decide(o, yes)
		}
		if yes {
			w.links[c.replica].countFaults(w.tally, "yes")
		}
		w.post(c, o, mt.Args{"requestState": q.state, "inputResponses": mt.Args{"confirm": form(yes)}})
	}
}

// post sends one round of an order, and does not wait for its reply.
func (w *world) post(c *call, o *order, answers mt.Args, readers ...func(string)) {
	params := mt.Args{"name": o.tool, "arguments": o.input}
	maps.Copy(params, answers)
	message := mt.Message(c.version, int(c.began), "tools/call", params)
	if o.input.Amount > 0 {
		w.links[c.replica].countFaults(w.tally, "payment")
	}
	w.running.Go(func() {
		client := w.client(context.Background(), c.replica, o.session, c.version, readers...)
		reply := client.With("Mcp-Method", "tools/call").With("Mcp-Name", o.tool).Do(http.MethodPost, message)
		w.locked(func() { w.hear(o, reply) })
	})
}

func (w *world) hear(o *order, reply mt.Response) {
	state := requestState.FindStringSubmatch(reply.Body)
	switch {
	case state != nil:
		w.questions = append(w.questions, question{o, state[1]})
		w.questions = w.questions[max(0, len(w.questions)-openQuestions):]
	case strings.Contains(reply.Body, "would exceed its budget"):
		w.tally["payment over budget"]++
	case !strings.Contains(reply.Body, `"jsonrpc"`):
		w.t.Errorf("%s got no reply: %d %s", o.tool, reply.Status, reply.Body)
	}
}
