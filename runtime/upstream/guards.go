package upstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func labels(written []string) (lists wiring.Labels) {
	for _, list := range written {
		lists = append(lists, strings.Split(list, "+"))
	}
	return lists
}

// heeds returns the labels in the policy's guards.
func (p Policy) heeds() []string { return slices.Concat(labels(slices.Concat(p.Unless, p.Confirm))...) }

func (p Policy) checkGuards() error {
	for _, b := range p.Budgets {
		if b.Argument == "" || b.Limit < 1 || b.Per < time.Millisecond {
			return fmt.Errorf("the budget of %q needs an Argument, a Limit of 1 or more, and a Per of a millisecond or more", b.Argument)
		}
	}
	if p.Within != 0 && (p.Approval == "" || p.Within < time.Millisecond) {
		return errors.New("the policy's Within needs an Approval, and a millisecond or more")
	}
	if p.For != 0 && p.For < time.Millisecond {
		return errors.New("the policy's For is less than a millisecond")
	}
	return policy.CheckLabels(slices.Concat(p.Taints, p.heeds()))
}

// checkWaiver reports a Waive with nothing to waive, in its own policy or in those that hold with it.
func (p Policy) checkWaiver(others ...Policy) error {
	asks := func(p Policy) bool { return p.AlwaysConfirm || len(p.Confirm) > 0 || p.Approval != "" }
	if p.Waive != nil && !asks(p) && !slices.ContainsFunc(others, asks) {
		return errors.New("a policy has Waive, but nothing asks; add Confirm, AlwaysConfirm or Approval")
	}
	return nil
}

// checkUsed reports a shared budget whose argument none of the tools has.
func (p Policy) checkUsed(tools []wiring.Tool) error {
	for _, b := range p.Budgets {
		if !slices.ContainsFunc(tools, func(t wiring.Tool) bool { return declares(t.Input, b.Argument) }) {
			return fmt.Errorf("no tool has the argument %q of a budget", b.Argument)
		}
	}
	return nil
}

func declares(input, argument string) bool { return schema.Foreign(input).Mentions(argument) }

func (p Policy) applyGuards(t *wiring.Tool, pool string) {
	t.Taints = slices.Concat(t.Taints, p.Taints)
	t.Unless = slices.Concat(t.Unless, labels(p.Unless))
	t.Confirm.While = slices.Concat(t.Confirm.While, labels(p.Confirm))
	t.Confirm.Always = t.Confirm.Always || p.AlwaysConfirm
	t.For = p.For
	if p.Approval != "" {
		t.Approval = wiring.Approval{Role: p.Approval, Within: p.Within}
	}
	if p.Waive != nil {
		t.Waive = wiring.Waive(p.waiverFor(t))
	}
	for _, b := range p.Budgets {
		t.Budgets = append(t.Budgets, wiring.Budget{Argument: b.Argument, Limit: b.Limit, Per: b.Per, Pool: pool})
	}
}

// waiverFor keeps from Waive the arguments that were let through only because
// the tool answers for its own patterns. A waiver may rely on those patterns.
func (p Policy) waiverFor(t *wiring.Tool) func(*runtime.ExecutionContext, json.RawMessage) (bool, error) {
	if !t.OwnPatterns {
		return p.Waive
	}
	whole := schema.Foreign(t.Input)
	return func(ctx *runtime.ExecutionContext, arguments json.RawMessage) (bool, error) {
		_, err := whole.Bind(arguments, func() any { return new(json.RawMessage) })
		if err != nil && !errors.Is(err, schema.ErrBroken) {
			return false, nil
		}
		return p.Waive(ctx, arguments)
	}
}
