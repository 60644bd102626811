package policy

// A label says what a session has been exposed to. It is a restriction, so only an
// operator or the session's end removes one.

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

var legalLabel = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// CheckLabels reports the first name that cannot be a label.
func CheckLabels(labels []string) error {
	for _, label := range labels {
		if !legalLabel.MatchString(label) {
			return fmt.Errorf("illegal label %.80q; use up to 64 ASCII letters, digits, _ and -", label)
		}
	}
	return nil
}

// Carries reports whether the request counts as having all of the labels.
func (f *Facts) Carries(labels []string) bool {
	lacks := func(label string) bool { return !f.State.Session.Labels.Has(label) && !f.Conversation.Has(label) }
	return f.EveryLabel || !slices.ContainsFunc(labels, lacks)
}

// atWorst returns the facts as they are if every doubt comes true. An inherited label is a doubt until its session has ended that.
func (f *Facts) atWorst() Facts {
	worst := *f
	worst.Conversation = f.Conversation.With(f.Inherited.Without(f.State.Session.Settled...)...)
	return worst
}

// Doubts returns the first of the lists of labels that the request carries only at worst. It returns nil if it carries any for certain.
func (f *Facts) Doubts(labels wiring.Labels) []string {
	if len(f.Inherited) == 0 || f.Meets(labels) != nil {
		return nil
	}
	worst := f.atWorst()
	return worst.Meets(labels)
}

// Meets returns the first of the lists of labels that the session carries, or nil.
func (f *Facts) Meets(labels wiring.Labels) []string {
	if i := slices.IndexFunc(labels, f.Carries); i >= 0 {
		return labels[i]
	}
	return nil
}

// MustConfirm reports whether the tool's confirm asks for a yes or a waiver.
func (f *Facts) MustConfirm(t *Tool) bool {
	worst := f.atWorst()
	return t.Confirm.Always || worst.Meets(t.Confirm.While) != nil
}

// HeedsLabels reports whether one of the tool's guards depends on a label.
func (t *Tool) HeedsLabels() bool { return len(t.Unless)+len(t.Confirm.While) > 0 }

// heeds returns the labels in the tool's guards.
func (t *Tool) heeds() []string { return slices.Concat(slices.Concat(t.Unless, t.Confirm.While)...) }

// checkGuards reports a guard that could not do what it says.
func (t *Tool) checkGuards() error {
	errs := []error{CheckLabels(t.Taints), CheckLabels(t.heeds())}
	if slices.ContainsFunc(slices.Concat(t.Unless, t.Confirm.While), func(all []string) bool { return len(all) == 0 }) {
		errs = append(errs, errors.New("a guard has an empty list of labels"))
	}
	if (t.Task || t.NeedsApproval()) && t.Kind != KindTool {
		errs = append(errs, errors.New("only a tool can be a task or need approval"))
	}
	if t.Describe != nil && !t.Confirms() && !t.NeedsApproval() {
		errs = append(errs, errors.New("it has a description for whoever is asked, but asks nobody"))
	}
	if t.Task && t.Timeout > MaxTaskDuration {
		errs = append(errs, errors.New("a task's timeout may be at most 24h"))
	}
	if t.Intercept != nil && (t.MayAsk() || len(t.Taints) > 0) {
		errs = append(errs, errors.New("a gate that other calls open cannot ask or taint"))
	}
	if t.Once != "" && (t.Kind != KindTool || !t.InputSchema.Mentions(t.Once)) {
		errs = append(errs, fmt.Errorf("it runs once for each %q, but has no such argument", t.Once))
	}
	for _, b := range t.Budgets {
		if b.Limit < 1 || b.Per.Milliseconds() < 1 {
			errs = append(errs, fmt.Errorf("the budget of %q is out of range", b.Argument))
		}
		if b.Pool == "" && !t.InputSchema.Mentions(b.Argument) {
			errs = append(errs, fmt.Errorf("it has a budget of %q, but no such argument", b.Argument))
		}
	}
	return errors.Join(errs...)
}

// linkLabels makes sure that each label in a guard is one that a session can get.
// A guard on any other would never take effect.
func (c *Catalog) linkLabels(sources []Source) error {
	given := Set[string]{}.With(c.options.Labels...)
	for _, source := range sources {
		given = given.With(source.Gives...)
	}
	for _, t := range c.all {
		given = given.With(t.Taints...)
	}
	c.given = given
	errs := []error{CheckLabels(given)}
	heed := func(who string, labels []string) {
		c.heeded = c.heeded.With(labels...)
		for _, label := range (Set[string]{}).With(labels...).Without(given...) {
			errs = append(errs, fmt.Errorf("%s is guarded by the label %q, which nothing in this server gives; "+
				"pass the controller that gives it to WithControllers, or declare it with WithLabels", who, label))
		}
	}
	for _, source := range sources {
		heed(source.Owner, source.Heeds)
	}
	for _, t := range c.all {
		if heeded := t.heeds(); len(heeded) > 0 {
			heed(fmt.Sprintf("tool %q", t.Name), heeded)
		}
	}
	return errors.Join(errs...)
}

// HeedsLabels reports whether any guard depends on a label.
func (c *Catalog) HeedsLabels() bool { return len(c.heeded) > 0 }

// HeededLabels returns the labels that guards depend on.
func (c *Catalog) HeededLabels() Set[string] { return c.heeded }

// GivenLabels returns those that the server's tools are known to give.
func (c *Catalog) GivenLabels() Set[string] { return c.given }

// LabelsOf returns the labels that a request may have.
func (c *Catalog) LabelsOf(f Facts) Set[string] {
	if f.EveryLabel {
		return c.heeded
	}
	return f.State.Session.Labels.With(f.atWorst().Conversation...)
}
