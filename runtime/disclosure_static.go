package runtime

import (
	"fmt"
	"slices"
	"strings"
)

// tooEarly tells the caller of a listed tool what stands in its way.
func (r *request) tooEarly(t *tool, why barrier) string {
	text := fmt.Sprintf("%s is not enabled for the current session state, so it was not run.", t)
	switch next := r.nextSteps(t); {
	case why == barrierRevoked:
		return text + " It has been revoked, and no call brings it back."
	case why == barrierCondition:
		return text + " Its condition does not hold at the moment."
	case t.Gate && r.session.GateOpen:
		return text + " The session has already begun."
	case len(next) > 0:
		return text + " Call " + strings.Join(next, " or ") + " first."
	}
	// Go code may enable it, of which directives say nothing.
	var able []string
	for _, other := range r.catalog.byKind[kindTool] {
		if other.Handler.UsesSession && !other.readOnly() && r.visible(other) && r.catalog.listed(r.facts, other) {
			able = append(able, other.listedName())
		}
	}
	if len(able) == 0 {
		return text
	}
	return text + " Of the tools that you can call now, these may change that: " + strings.Join(able, ", ") + "."
}

// nextSteps searches backwards from t, through what directives declare, for the
// nearest tools that can be called now.
func (r *request) nextSteps(t *tool) (next []string) {
	seen := map[*tool]bool{t: true}
	for goals := []*tool{t}; len(goals) > 0 && len(next) == 0; {
		var further []*tool
		for _, step := range r.catalog.byKind[kindTool] {
			if seen[step] || !r.catalog.listed(r.facts, step) || !slices.ContainsFunc(goals, func(goal *tool) bool { return r.helps(step, goal) }) {
				continue
			}
			if seen[step] = true; r.visible(step) {
				next = append(next, step.listedName())
			} else if !r.revoked(step) {
				further = append(further, step)
			}
		}
		goals = further
	}
	return next
}

// helps reports whether a call of step lifts the first thing that keeps goal out.
func (s *state) helps(step, goal *tool) bool {
	switch {
	case goal.gated && !s.session.GateOpen:
		return step.Gate
	case !s.switchedOn(goal):
		return slices.ContainsFunc(step.Enables, func(name ToolName) bool { return name == goal.Name || slices.Contains(goal.Groups, name) })
	}
	return !s.inStateFor(goal) && slices.ContainsFunc(step.To, func(to State) bool { return slices.Contains(goal.From, to) })
}
