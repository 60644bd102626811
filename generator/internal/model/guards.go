package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nitrogen/nitrogen/internal/span"
)

// Budget is the most that an integer argument may add up to in any span of Per.
type Budget struct {
	Argument Ref
	Limit    int64
	Per      time.Duration
	// Pool names the controller whose tools share the sum. It is empty for a tool's own budget.
	Pool string
}

func (b Budget) String() string {
	return fmt.Sprintf("%s:%d/%s", Join([]Ref{b.Argument}, ""), b.Limit, span.Text(b.Per))
}

// LabelSets spells each set of an unless= or a confirm= as a+b, in sorted order.
func LabelSets(sets [][]Ref) []string {
	var texts []string
	for _, set := range sets {
		texts = append(texts, strings.Join(slices.Sorted(slices.Values(Names(set))), "+"))
	}
	slices.Sort(texts)
	return texts
}

// Confirms reports whether the tool has confirm, in either form.
func (t *Tool) Confirms() bool { return t.AlwaysConfirm || len(t.Confirm) > 0 }

// NeedsApproval reports whether the tool has approval=.
func (t *Tool) NeedsApproval() bool { return t.Approval.Name != "" }

// Heeds returns the labels in the tool's unless= and confirm=.
func (t *Tool) Heeds() []Ref { return slices.Concat(slices.Concat(t.Unless, t.Confirm)...) }

// Guards returns the tool's guards other than unless=, spelt as options.
func (t *Tool) Guards() []string {
	var o options
	o.list("taints", t.Taints...)
	o.list("before", t.Before)
	o.flag("confirm", t.AlwaysConfirm)
	o.labelSets("confirm", t.Confirm)
	o.list("approval", t.Approval)
	o.flag("within="+span.Text(t.Within), t.Within > 0)
	o.list("waive", t.Waive)
	for _, b := range t.Budgets {
		o.flag("budget="+b.String(), b.Pool == "")
		o.flag("budget="+b.String()+" (shared in "+b.Pool+")", b.Pool != "")
	}
	o.flag("for="+span.Text(t.For), t.For > 0)
	return o
}

func (o *options) labelSets(key string, sets [][]Ref) {
	o.flag(key+"="+strings.Join(LabelSets(sets), ","), len(sets) > 0)
}
