package faulttest

import (
	"math/rand/v2"
	"time"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

var (
	allowance   = wiring.Budget{Argument: "amount", Limit: 100, Per: time.Minute, Pool: "till"}
	budgetCases = []string{
		"payment over budget", "payment filled the budget", "payment after a span had passed",
		"payment, writes refused", "payment, answers lost",
	}
)

// tryBudget sends a few payments at the same time, each to any replica.
func (w *world) tryBudget(random *rand.Rand) {
	till := pick(random, w.tills[:]...)
	for range 1 + random.IntN(3) {
		o := w.newOrder(till, pick(random, "refund", "refund", "refund", "wire"))
		o.input.Amount = pick[int64](random, 1, 25, 25, 50, 50, 100)
		w.place(random, o)
	}
}

// checkBudget adds up a payment that is running and the others of the span that ends now.
// Each was counted between its sending and its run, which a stall can put far apart, so
// the sum has those for which both are in the span.
func (w *world) checkBudget(running *order) {
	till := running.session
	till.paid = append(till.paid, running)
	var inSpan, ever int64
	for _, o := range till.paid {
		ever += o.input.Amount
		if o.since.add(allowance.Per) > clock() {
			inSpan += o.input.Amount
		}
	}
	switch {
	case inSpan > allowance.Limit:
		w.t.Errorf("at %d, %d has been paid in one span, and the budget is %d", w.now, inSpan, allowance.Limit)
	case inSpan == allowance.Limit:
		w.tally["payment filled the budget"]++
	case ever > allowance.Limit:
		w.tally["payment after a span had passed"]++
	}
}
