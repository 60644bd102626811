package reach

// A label is a variable that a call sets even if it fails, and that a reset leaves.
// Labels only hide, and an operator may clear them, so a proof leaves them out.
//
// What a call under for= sets may go back to how it starts at any time. That only
// matters where it shows a tool: such a call is taken not to disable one that starts
// on. At run time too, a switch that was already off for good stays off.

import (
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// followed is the variable that a call of one of [Question.Following] sets.
const followed = "followed"

// lasting returns a value of a flag that a reset leaves as it is.
func (s *System) lasting(variable, value string) fact {
	f := s.fact(variable, "no", value)
	s.outlastsReset[f.variable] = true
	return f
}

// taints returns the labels that every call of the tool sets.
func (s *System) taints(t *model.Tool) (sets []fact) {
	if t == nil {
		return nil
	}
	for _, label := range t.Taints {
		sets = append(sets, s.lasting("label "+label.Name, "yes"))
	}
	return sets
}

// unless returns the conditions of a tool's unless=: a label of each set is absent.
func (s *System) unless(t *model.Tool) (all []condition) {
	for _, set := range t.Unless {
		var absent condition
		for _, label := range set {
			absent = append(absent, s.lasting("label "+label.Name, "no"))
		}
		all = append(all, absent)
	}
	return all
}

// hides reports whether some labels meet a tool's unless=.
func hides(labels []model.Ref, t *model.Tool) bool {
	isAbsent := func(label model.Ref) bool {
		return !slices.ContainsFunc(labels, func(other model.Ref) bool { return other.Name == label.Name })
	}
	return t != nil && slices.ContainsFunc(t.Unless, func(set []model.Ref) bool { return !slices.ContainsFunc(set, isAbsent) })
}

// Follows returns one of the earlier tools after a call of which t can be visible, or nil.
func (s *System) Follows(t *model.Tool, earlier []*model.Tool) (*model.Tool, error) {
	if len(earlier) == 0 {
		return nil, nil
	}
	// Most often any of them will do, and a search with one is far smaller.
	first := max(0, slices.IndexFunc(earlier, func(other *model.Tool) bool { return other != t }))
	if _, found, _ := s.Shortest(Question{Tool: t, Following: earlier[first : first+1]}); found {
		return earlier[first], nil
	}
	way, _, err := s.Shortest(Question{Tool: t, Following: earlier, Assume: true})
	for _, step := range way {
		if slices.Contains(earlier, step.Tool) {
			return step.Tool, nil
		}
	}
	return nil, err
}

// stepsOf returns the steps of a way to a tool, with the lapses and the clearings of labels that it needs.
func (s *System) stepsOf(way []*action, to *model.Tool) (steps []Step) {
	var carried []model.Ref
	// lapsing holds, for each switch that is off for a while, the step that disabled it.
	lapsing := map[int]int{}
	prepare := func(t *model.Tool) {
		if t == nil {
			return
		}
		if i, needed := lapsing[s.switched(t, true).variable]; needed {
			steps[i].Lapses = true
		}
		if hides(carried, t) {
			steps = append(steps, Step{Clears: true})
			carried = nil
		}
		carried = append(carried, t.Taints...)
	}
	for _, a := range way {
		prepare(a.Tool)
		if a.Resets {
			clear(lapsing)
		}
		for _, f := range a.sets {
			delete(lapsing, f.variable)
		}
		for _, variable := range a.lapses {
			lapsing[variable] = len(steps)
		}
		steps = append(steps, a.Step)
	}
	prepare(to)
	return steps
}
