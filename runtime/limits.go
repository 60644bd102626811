package runtime

// rate= and budget=. Both are counted once for a call, when its handler is first about to run.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nitrogen/nitrogen/internal/span"
	"github.com/nitrogen/nitrogen/runtime/internal/budget"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/internal/records"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
)

// prepayment is a call that is counted against its tool's rate=, if possible in the
// round trip that reads the session. It is given back unless the handler runs.
type prepayment struct {
	spend Spend
	// sent says that the store has been asked, and retryAfter is its answer.
	sent       bool
	retryAfter time.Duration
}

// prepare has the request's next read count a call of t, if t is a tool with a rate.
func (r *request) prepare(t *policy.Tool) {
	if t != nil && t.Rate.Calls > 0 {
		r.prepaid = &prepayment{spend: r.spendOn(t)}
	}
}

// due returns what the next read must count, or nil.
func (p *prepayment) due() *Spend {
	if p == nil || p.sent {
		return nil
	}
	return &p.spend
}

func (p *prepayment) note(retryAfter time.Duration) { p.sent, p.retryAfter = true, retryAfter }

// spendOn returns the count for a call of t: the caller's if there is one, else
// the session's. Requests with neither share one.
func (r *request) spendOn(t *policy.Tool) Spend {
	session := r.sender.session
	key := Key{Caller: session.key.Caller}
	if r.sender.caller == nil && session.shared() {
		key = session.key
	}
	return Spend{Key: key, Name: rateName(t), ID: rand.Text(), Limit: t.Rate.Calls, Window: t.Rate.Per}
}

func rateName(t *policy.Tool) string { return seal.Digest("rate", string(t.Name)) }

// countCall counts a call that is about to run. It returns how long the caller
// must wait instead, if the limit is reached.
func (r *request) countCall(ctx context.Context, t *policy.Tool) (time.Duration, error) {
	if r.prepaid == nil {
		r.prepare(t)
	}
	if r.prepaid == nil {
		return 0, nil
	}
	if spend := r.prepaid.due(); spend != nil {
		wait, err := r.server.sessions.spend(ctx, *spend)
		if err != nil {
			return 0, err
		}
		r.prepaid.note(wait)
	}
	return r.prepaid.retryAfter, nil
}

// refund gives back a prepayment that no call used.
func (r *request) refund(ctx context.Context) {
	if paid := r.prepaid; paid != nil && paid.sent && paid.retryAfter == 0 {
		r.server.sessions.refund(ctx, paid.spend)
	}
	r.prepaid = nil
}

// unpaid reports whether no earlier round has been counted against the call's limits.
func (c *call) unpaid() bool { return c.in.RequestState == "" || c.round.Earlier.Unpaid }

// pay uses up what the round costs: the state of the round before, and the call's part
// of its rate and its budgets.
func (c *call) pay(ctx context.Context) *outcome {
	if refusal := c.spendState(ctx); refusal != nil {
		return refusal
	}
	if c.unpaid() {
		if refusal := c.countRate(ctx); refusal != nil {
			return refusal
		}
	}
	return c.withCharges(ctx, func(charges []budget.Charge) error { return c.charge(ctx, charges) })
}

// charge counts a call against its budgets as of now, in place of what an earlier round
// counted. Calls that waited at a question could otherwise all act within one span.
func (c *call) charge(ctx context.Context, charges []budget.Charge) error {
	earlier := &c.round.Earlier
	var replaced []budget.Charge
	if !c.unpaid() && len(earlier.Charged) == len(charges) {
		replaced = slices.Clone(charges)
		for i := range replaced {
			replaced[i].Ends = earlier.Charged[i]
		}
	}
	err := c.request.editAccount(ctx, func(a *budget.Account, now policy.Instant) error {
		a.Refund(replaced, now)
		return a.Spend(charges, now)
	})
	if err == nil && c.unpaid() {
		c.charged = charges
	}
	earlier.Charged = nil
	for _, charge := range charges {
		earlier.Charged = append(earlier.Charged, charge.Ends)
	}
	return err
}

// checkLimits refuses a call that pay would refuse, and uses up nothing.
func (c *call) checkLimits(ctx context.Context) *outcome {
	if !c.unpaid() {
		return nil
	}
	if refusal := c.countRate(ctx); refusal != nil {
		return refusal
	}
	c.request.refund(ctx)
	return c.withCharges(ctx, func(charges []budget.Charge) error {
		account, err := c.request.server.accounts.Get(ctx, c.request.accountKey())
		if err != nil {
			return err
		}
		return account.Spend(charges, now())
	})
}

func (c *call) countRate(ctx context.Context) *outcome {
	wait, err := c.request.countCall(ctx, c.tool)
	if err != nil {
		return c.storeFailed(ctx, err)
	}
	if wait == 0 {
		return nil
	}
	rate := c.tool.Rate
	return c.decline(ctx, reasons.RateLimit, fmt.Sprintf("%s has reached its rate limit of %d per %s, so it was not run. Try again in %s.",
		c.tool, rate.Calls, span.Text(rate.Per), span.Text(span.RoundUp(wait))))
}

// withCharges gives spend what the call costs, if anything, and turns its error into a refusal.
func (c *call) withCharges(ctx context.Context, spend func([]budget.Charge) error) *outcome {
	if len(c.tool.Budgets) == 0 {
		return nil
	}
	charges, err := budget.Charges(c.tool, c.in.Arguments)
	isValid := err == nil
	if isValid && len(charges) > 0 {
		err = spend(charges)
	}
	_, exceeded := errors.AsType[*budget.Exceeded](err)
	switch {
	case exceeded:
		return c.decline(ctx, reasons.OverBudget, fmt.Sprintf("%s would exceed its budget, so it was not run: %v.", c.tool, err))
	case !isValid:
		return c.notRun(ctx, reasons.InvalidArguments, err)
	case err != nil:
		return c.storeFailed(ctx, err)
	}
	return nil
}

// refundBudgets gives back what pay has charged for a call that did not run after all.
func (c *call) refundBudgets(ctx context.Context) {
	if c.charged == nil {
		return
	}
	err := c.request.editAccount(ctx, func(a *budget.Account, now policy.Instant) error {
		a.Refund(c.charged, now)
		return nil
	})
	if err != nil {
		c.request.server.log.Warn("a refused call still counts against its budget", "tool", c.tool.Name, "error", err)
	}
}

func (r *request) editAccount(ctx context.Context, edit func(*budget.Account, policy.Instant) error) error {
	_, err := r.server.accounts.Update(ctx, r.accountKey(), func(a *budget.Account) (time.Duration, error) {
		at := now()
		err := edit(a, at)
		return a.Lifetime(at), err
	})
	return err
}

// accountKey addresses the budgets of the caller or else of the session. Guests who have
// no session, or could leave theirs by dropping its handle, share one account.
func (r *request) accountKey() records.Key {
	session := r.sender.session
	if r.sender.caller == nil && !r.view.canShedSession() {
		return budget.Key(records.Key(session.key))
	}
	return budget.Key(records.Key{Caller: session.key.Caller})
}
