package reach

import (
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// Verdict is the outcome of an assertion.
type Verdict int

// The verdicts.
const (
	// Doubtful means that only an assumed effect breaks the assertion, or that the
	// search passed its bound.
	Doubtful Verdict = iota
	Broken
	Proved
)

// After decides whether a tool can be reached only once the named tool, or one of
// the named group, has succeeded. Unless that is proved it returns the shortest
// way around it.
func (s *System) After(t *model.Tool, name string) (Verdict, []Step, error) {
	q := Question{Tool: t, Cleared: true, Without: func(step Step) bool { return !step.Fails && slices.Contains(s.members[name], step.Tool) }}
	way, found, err := s.Shortest(q)
	if found {
		return Broken, s.plainest(q, way), nil
	}
	if q.Assume = true; err == nil {
		way, found, err = s.Shortest(q)
	}
	if found || err != nil {
		return Doubtful, way, err
	}
	return Proved, nil, nil
}

// plainest returns an answer to q that needs no operator, if there is one, and else the given way.
func (s *System) plainest(q Question, way []Step) []Step {
	if !slices.ContainsFunc(way, func(step Step) bool { return step.Clears }) {
		return way
	}
	q.Cleared = false
	if unaided, found, _ := s.Shortest(q); found {
		return unaided
	}
	return way
}

// Unavoidable returns those tools of one way to t that every way calls.
func (s *System) Unavoidable(t *model.Tool, way []Step) (tools []*model.Tool, _ error) {
	for _, step := range way {
		if step.Tool == nil || slices.Contains(tools, step.Tool) {
			continue
		}
		_, around, err := s.Shortest(Question{Tool: t, Assume: true, Cleared: true, Without: func(other Step) bool { return other.Tool == step.Tool }})
		if err != nil {
			return nil, err
		}
		if !around {
			tools = append(tools, step.Tool)
		}
	}
	return tools, nil
}

// Range is what sessions may come to. It errs only towards too much.
type Range struct {
	system  *System
	problem *problem
	reached []bool
}

// Range returns what sessions may come to, with or without the assumed effects.
func (s *System) Range(assume bool) Range {
	everything := condition{s.flag(anySwitch)}
	for t := range s.server.Tools() {
		everything = append(everything, s.switched(t, true))
	}
	for _, pkg := range s.server.Packages {
		for _, w := range pkg.Workflows {
			for _, state := range w.States {
				everything = append(everything, s.state(w, state.Name))
			}
		}
	}
	p := s.project(Question{Assume: assume, Cleared: true}, []condition{everything})
	_, reached := p.spread(make([]int, len(p.offsets)), false)
	return Range{s, p, reached}
}

func (r Range) has(f fact) bool {
	return r.reached[r.problem.index(fact{r.problem.local[f.variable], f.value})]
}

// SwitchedOn reports whether the tool's switch may ever be on.
func (r Range) SwitchedOn(t *model.Tool) bool {
	return r.has(r.system.switched(t, true)) || r.has(r.system.flag(anySwitch))
}

// Reaches reports whether a workflow of the server may ever be in the state.
func (r Range) Reaches(w *model.Workflow, state string) bool { return r.has(r.system.state(w, state)) }

// Enablers returns the tools that name t in enables= or in EnableTools.
func (s *System) Enablers(t *model.Tool) (names []string) {
	for _, a := range s.achievers[s.switched(t, true)] {
		if a.Tool != nil && !slices.Contains(names, a.Tool.Name) {
			names = append(names, a.Tool.Name)
		}
	}
	return names
}

// AtStart reports whether a new session sees the tool, if its when= agrees.
func (s *System) AtStart(t *model.Tool, anonymous bool) bool {
	return !slices.ContainsFunc(s.conditions(t, Question{Anonymous: anonymous}), func(c condition) bool {
		return !slices.ContainsFunc(c, func(f fact) bool { return f.value == 0 })
	})
}

// Spell writes a way to a tool as one line.
func Spell(way []Step, to *model.Tool) string {
	var calls []string
	for _, step := range way {
		calls = append(calls, step.String())
	}
	return strings.Join(append(calls, to.Name), " -> ")
}

func (s Step) String() string {
	if s.Clears {
		return "(an operator clears the labels)"
	}
	if s.Tool == nil {
		return "(any call)"
	}
	var notes []string
	if s.Fails {
		notes = append(notes, "fails")
	}
	if s.Resets {
		notes = append(notes, "resets")
	}
	if s.To != "" && (s.Fails || s.To != s.Tool.To[0].Name) {
		notes = append(notes, "to "+s.To)
	}
	if s.Lapses {
		notes = append(notes, "lapses")
	}
	if notes == nil {
		return s.Tool.Name
	}
	return s.Tool.Name + " (" + strings.Join(notes, ", ") + ")"
}
