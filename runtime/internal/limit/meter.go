// Package limit counts a call against its rate= and its budget=. It is counted once, when its
// handler is first about to run, and refunded unless that does run.
package limit

import (
	"context"
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/intent"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/kv"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Meter is a server's way to all counts.
type Meter struct {
	Store *storage.Client
	// NamesLast says that a client can name the same session again after a restart.
	NamesLast bool
}

// HasLastingCounts reports whether any of a tool's counts must outlive the process.
func (m *Meter) HasLastingCounts(t *policy.Tool) bool {
	return slices.ContainsFunc(countsOf(t), func(caps []wiring.Budget) bool { return m.lasts(caps, caps[0].Owner == wiring.OwnerSession) })
}

// Call is a round of a call that is to be counted. The errors of its methods are a [*policy.Refusal] or the store's.
type Call struct {
	*Meter
	Tool *policy.Tool
	// Intent may be nil unless the tool is guarded.
	Intent *intent.Intent
	View   *session.View
	// Round has what the rounds before it have left.
	Round *elicit.Round

	// onlyGuesses leaves out all but the rates that count by a value.
	onlyGuesses bool
}

// Keys returns the records that counting the call needs, if they are known before its session and its arguments are.
func (c Call) Keys() []kv.Key {
	if slices.ContainsFunc(c.Tool.Caps, policy.IsByValue) {
		return nil
	}
	charges, _ := c.counts() // only an owner by value can fail
	return keysToRead(charges)
}

// counts returns a charge for each of the tool's counts. Those of budgets have no amounts yet.
func (c Call) counts() (charges []Charge, _ error) {
	for _, caps := range countsOf(c.Tool) {
		if c.onlyGuesses && !boundsGuesses(caps[0]) {
			continue
		}
		owner, err := c.ownerOf(caps[0])
		if err != nil {
			return nil, err
		}
		charges = append(charges, c.newCharge(c.Tool, caps, owner))
	}
	return charges, nil
}

func keysToWrite(charges []Charge) (keys []kv.Key) {
	for _, charge := range charges {
		keys = append(keys, charge.key)
	}
	return keys
}

func keysToRead(charges []Charge) []kv.Key {
	keys := keysToWrite(charges)
	for _, charge := range charges {
		keys = append(keys, charge.former...)
	}
	return keys
}

// due returns what the round costs, and the counts as they were last read. A later round is
// counted again, as of now. Calls that waited at a question could otherwise all act within one span.
func (c Call) due(ctx context.Context) (due []Charge, found storage.Records, _ error) {
	charges, err := c.counts()
	if err != nil {
		return nil, found, err
	}
	for _, charge := range charges {
		if c.Round.Earlier().IsPaid() {
			charge.at = c.Round.Earlier().Charged[charge.key.ID]
		}
		if !charge.isRate() {
			charge.amount, err = c.amountOf(charge)
		}
		if err != nil {
			return nil, found, err
		}
		if charge.amount > 0 {
			due = append(due, charge)
		}
	}
	found, err = c.Store.Reuse(ctx, c.View.Records, keysToRead(due)...)
	return due, found, err
}

// amountOf returns what the call adds to a budget. Its error is a refusal.
func (c Call) amountOf(charge Charge) (int64, error) {
	t, name := c.Tool, charge.caps[0].Argument
	value, err := c.Intent.Argument(name)
	// Another server's tool may take a missing amount to mean all there is.
	if err != nil || value == nil && (t.Handler.Raw == nil || !t.InputSchema.Mentions(name)) {
		return 0, err
	}
	number, _ := value.(json.Number)
	exact, isNumber := new(big.Rat).SetString(number.String())
	switch {
	case !isNumber || !exact.IsInt() || exact.Sign() < 0:
		return 0, policy.NotRun(policy.InvalidArguments, t, name+" has a budget, so it must be given as a whole number that is not negative")
	case !exact.Num().IsInt64():
		return 0, charge.overBudget(charge.caps[0], "this call alone is more")
	}
	return exact.Num().Int64(), nil
}

// Check refuses a call that Charge would refuse, and uses up nothing.
func (c Call) Check(ctx context.Context) error {
	if len(c.Tool.Caps) == 0 || c.Round.Earlier().IsPaid() {
		return nil
	}
	due, found, err := c.due(ctx)
	if err == nil {
		_, _, err = recount(due, found, c.adding(found))
	}
	return err
}

// Charge counts a round that is about to run its handler, against all of its caps or none. It returns what [Call.Refund] needs.
func (c Call) Charge(ctx context.Context) ([]Charge, error) {
	if len(c.Tool.Caps) == 0 {
		return nil, nil
	}
	due, found, err := c.due(ctx)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	charged, err := c.update(ctx, due, found, c.adding(found))
	if err != nil {
		return nil, err
	}
	times := map[string]policy.Instant{}
	maps.Copy(times, c.Round.Earlier().Charged)
	for _, charge := range charged {
		times[charge.key.ID] = charge.at
	}
	c.Round.Earlier().Charged = times
	if c.Round.Earlier().IsPaid() {
		return nil, nil // an earlier round has run the handler
	}
	return charged, nil
}

func boundsGuesses(limit wiring.Budget) bool { return limit.Argument == "" && policy.IsByValue(limit) }

// ChargeGuess counts a call whose before= method is about to run, against the rates that count by a value. Such a
// rate bounds the guesses at an account, and the method may be what checks them. Refund it unless the method refuses the call.
func (c Call) ChargeGuess(ctx context.Context) ([]Charge, error) {
	if c.Round.Earlier().IsPaid() || !slices.ContainsFunc(c.Tool.Caps, boundsGuesses) {
		return nil, nil
	}
	c.onlyGuesses, c.Round = true, new(elicit.Round)
	return c.Charge(ctx)
}

// edit changes the record of a charge.
type edit func(*Charge, *record, policy.Instant) error

// adding returns the edit that counts a charge, in place of what an earlier round has counted for it. found has the former counts.
func (c Call) adding(found storage.Records) edit {
	return func(charge *Charge, r *record, now policy.Instant) error {
		charge.remove(r, now)
		for _, limit := range charge.caps {
			uses, err := charge.used(limit, *r, found, c.View.Catalog, now)
			if err != nil {
				return err
			}
			if charge.amount > limit.Limit-uses.Sum() {
				return charge.refusal(limit, uses, now)
			}
		}
		charge.add(r, now)
		return nil
	}
}

// Refund takes back what Charge has counted for a call that did not run after all.
func (c Call) Refund(ctx context.Context, charged []Charge) {
	if len(charged) == 0 {
		return
	}
	found, err := c.Store.Get(ctx, keysToWrite(charged)...)
	if err == nil {
		_, err = c.update(ctx, charged, found, func(charge *Charge, r *record, now policy.Instant) error {
			charge.remove(r, now)
			return nil
		})
	}
	if err != nil {
		c.Store.Log.Warn("a call that did nothing still counts against its rate or its budget", "error", err)
	}
}

// RefundBudgets is [Call.Refund] for a call that ran and did nothing. It has still been a call, so its rates count it.
func (c Call) RefundBudgets(ctx context.Context, charged []Charge) {
	c.Refund(ctx, slices.DeleteFunc(slices.Clone(charged), func(charge Charge) bool { return charge.isRate() }))
}

// update edits the records of some charges, atomically. It returns the charges as the edit leaves them.
func (c Call) update(ctx context.Context, charges []Charge, found storage.Records, change edit) (edited []Charge, err error) {
	_, err = c.Store.Update(ctx, found.Select(keysToWrite(charges)...), func(current storage.Records) (txn kv.Txn, err error) {
		txn.Guest = c.View.Principal() == session.Guests
		edited, txn.Writes, err = recount(charges, current, change)
		return txn, err
	})
	return edited, err
}

// recount returns the writes of an edit.
func recount(charges []Charge, current storage.Records, change edit) (_ []Charge, writes []kv.Write, _ error) {
	charges, now := slices.Clone(charges), session.Now()
	for i := range charges {
		r, err := decodeRecord(current.Item(charges[i].key))
		if err == nil {
			err = change(&charges[i], &r, now)
		}
		if err != nil {
			return nil, nil, err
		}
		writes = append(writes, r.write(charges[i].key, now))
	}
	return charges, writes, nil
}
