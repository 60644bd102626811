// Package reach answers what sequences of calls can make a tool visible.
//
// A session is a set of variables: a switch for each tool, a state for each
// workflow, the granted roles, the gate. A call is an action with conditions and
// results on them. Visibility only grows with switches and roles, so an effect in
// Go code is taken to happen if it grants and not to happen if it removes, and
// revocations and when= are left out. guards.go adds labels and for=.
// What is unreachable here is so at run time.
package reach

import (
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// fact is a variable with one of its values. Value 0 is the one it starts with.
type fact struct{ variable, value int }

// condition holds if one of its facts does.
type condition []fact

// Step is a call in a sequence.
type Step struct {
	// Tool is nil for a stray effect, which any call may have, and if Clears is set.
	Tool *model.Tool
	// Clears says that the step is no call: an operator clears the session's labels.
	Clears bool
	// Lapses says that a later step waits for the end of this call's for=.
	Lapses bool
	// Fails says that the call must fail, and Resets that it must reset the session.
	Fails, Resets bool
	// To is the state that the call leads to, if it moves.
	To string
	// Doubts are the assumed effects that the step needs.
	Doubts []model.Effect
}

type action struct {
	Step
	// sets apply in order, after the reset if there is one.
	sets []fact
	// lapses are the switches that it turns off only until its for= runs out.
	lapses []int
}

// System is a server's variables and actions.
type System struct {
	server  *model.Server
	members map[string][]*model.Tool
	// values has the names of each variable's values.
	values    [][]string
	variables map[string]int
	// outlastsReset marks the variables that a reset leaves as they are.
	outlastsReset map[int]bool
	gated         bool
	// calls holds the actions of each tool, and resets those that reset the session.
	calls  map[*model.Tool][]*action
	resets []*action
	// achievers are the actions that bring about each fact, and writers those
	// that set each variable.
	achievers map[fact][]*action
	writers   map[int][]write
	steps     int
}

type write struct {
	by    *action
	value int
}

// New returns the system of a server whose effects have been traced.
func New(server *model.Server) *System {
	s := &System{
		server: server, members: server.Members(),
		variables: map[string]int{}, achievers: map[fact][]*action{}, writers: map[int][]write{},
		outlastsReset: map[int]bool{}, calls: map[*model.Tool][]*action{},
	}
	for t := range server.Tools() {
		s.gated = s.gated || t.Gate
	}
	var strayMoves []model.Effect
	for _, e := range server.Stray {
		if sets := s.grants(e); len(sets) > 0 {
			s.add(Step{Doubts: []model.Effect{e}}, sets, nil)
		}
		if e.Kind == model.Transition || e.Kind == model.Reset || e.Kind == model.Escape {
			strayMoves = append(strayMoves, e)
		}
	}
	for t := range server.Tools() {
		s.addCalls(t, slices.Concat(server.Effects[t], strayMoves))
	}
	return s
}

// fact returns a value of the named variable, which starts as start.
func (s *System) fact(variable, start, value string) fact {
	v, known := s.variables[variable]
	if !known {
		v = len(s.values)
		s.variables[variable], s.values = v, append(s.values, []string{start})
	}
	if !slices.Contains(s.values[v], value) {
		s.values[v] = append(s.values[v], value)
	}
	return fact{v, slices.Index(s.values[v], value)}
}

func (s *System) flag(variable string) fact { return s.fact(variable, "no", "yes") }

func (s *System) switched(t *model.Tool, on bool) fact {
	position := map[bool]string{true: "on", false: "off"}
	return s.fact("switch "+t.Controller.Pos.Filename+" "+t.Name, position[!t.Hidden], position[on])
}

func (s *System) state(w *model.Workflow, name string) fact {
	return s.fact("workflow "+w.Name, w.States[0].Name, name)
}

// A computed name sets one of these, which stands in for every switch or role.
const (
	anySwitch = "any switch"
	anyRole   = "any role"
)

// conditions returns what a tool needs to be visible. Credentials can be
// anything unless the session is anonymous.
func (s *System) conditions(t *model.Tool, q Question) []condition {
	if t == nil {
		return nil
	}
	all := []condition{{s.switched(t, true), s.flag(anySwitch)}}
	if !q.Cleared {
		all = append(all, s.unless(t)...)
	}
	if t.Workflow != nil && len(t.From) > 0 {
		var states condition
		for _, from := range t.From {
			states = append(states, s.state(t.Workflow, from.Name))
		}
		all = append(all, states)
	}
	if t.Gate {
		all = append(all, condition{s.fact("gate", "no", "no")})
	} else if s.gated {
		all = append(all, condition{s.flag("gate")})
	}
	if !q.Anonymous {
		return all
	}
	for _, roles := range t.Roles {
		held := condition{s.flag(anyRole)}
		for _, role := range roles {
			held = append(held, s.flag("role "+role.Name))
		}
		all = append(all, held)
	}
	if len(t.Scopes) > 0 {
		all = append(all, condition{})
	}
	return all
}

// grants returns the switches and roles that an effect sets.
func (s *System) grants(e model.Effect) (sets []fact) {
	switch {
	case e.Kind == model.Escape:
		return []fact{s.flag(anySwitch), s.flag(anyRole)}
	case e.Kind == model.Enable && e.Name == "":
		return []fact{s.flag(anySwitch)}
	case e.Kind == model.Grant && e.Name == "":
		return []fact{s.flag(anyRole)}
	case e.Kind == model.Grant:
		return []fact{s.flag("role " + e.Name)}
	case e.Kind == model.Enable:
		for _, t := range s.members[e.Name] {
			sets = append(sets, s.switched(t, true))
		}
	}
	return sets
}

// declared returns what a tool's directive does on success, its move aside.
// lapses are the switches that come back on after its for=.
func (s *System) declared(t *model.Tool) (sets []fact, lapses []int) {
	for _, name := range t.Enables {
		sets = append(sets, s.grants(model.Effect{Kind: model.Enable, Name: name.Name})...)
	}
	enables, disables := model.Names(t.Enables), model.Names(t.Disables)
	for _, name := range disables {
		for _, off := range s.members[name] {
			switch {
			case slices.Contains(enables, off.Name) && !slices.Contains(disables, off.Name):
			case t.For > 0 && !off.Hidden:
				lapses = append(lapses, s.switched(off, true).variable)
			default:
				sets = append(sets, s.switched(off, false))
			}
		}
	}
	if t.Gate {
		sets = append(sets, s.flag("gate"))
	}
	return sets, lapses
}

// addCalls adds the ways in which a call of the tool can end: first with the
// effects that are known, then with those that are assumed as well.
func (s *System) addCalls(t *model.Tool, effects []model.Effect) {
	known := slices.DeleteFunc(slices.Clone(effects), func(e model.Effect) bool { return e.Doubt != "" })
	s.addFailure(t)
	s.addSuccesses(t, known, nil)
	doubts := slices.DeleteFunc(slices.Clone(effects), func(e model.Effect) bool { return e.Doubt == "" || e.Narrows() })
	if len(doubts) > 0 {
		s.addSuccesses(t, effects, doubts)
	}
}

// addFailure adds a call that fails. It still gives its labels.
func (s *System) addFailure(t *model.Tool) {
	step := Step{Tool: t, Fails: true}
	var move []fact
	if t.Workflow != nil && t.OnError.Name != "" {
		step.To = t.OnError.Name
		move = []fact{s.state(t.Workflow, step.To)}
	}
	s.add(step, move, nil)
}

func (s *System) addSuccesses(t *model.Tool, effects, doubts []model.Effect) {
	var granted []fact
	for _, e := range effects {
		granted = append(granted, s.grants(e)...)
	}
	may := func(kind model.EffectKind, name string) bool {
		return slices.ContainsFunc(effects, func(e model.Effect) bool {
			return e.Kind == model.Escape || e.Kind == kind && (e.Name == "" || e.Name == name)
		})
	}
	resets := may(model.Reset, "")
	if resets {
		s.add(Step{Tool: t, Resets: true, Doubts: doubts}, granted, nil)
	}
	declared, lapses := s.declared(t)
	if t.Workflow == nil || len(t.To) == 0 {
		s.add(Step{Tool: t, Doubts: doubts}, slices.Concat(declared, granted), lapses)
		return
	}
	for i, to := range t.To {
		move, picked := []fact{s.state(t.Workflow, to.Name)}, may(model.Transition, t.Workflow.State(to.Name))
		if i == 0 || picked {
			s.add(Step{Tool: t, To: to.Name, Doubts: doubts}, slices.Concat(declared, granted, move), lapses)
		}
		if picked && resets {
			s.add(Step{Tool: t, To: to.Name, Resets: true, Doubts: doubts}, slices.Concat(granted, move), nil)
		}
	}
}

func (s *System) add(step Step, sets []fact, lapses []int) {
	a := &action{Step: step, lapses: lapses}
	written := map[int]bool{}
	for _, f := range slices.Backward(slices.Concat(s.taints(step.Tool), sets)) {
		if !written[f.variable] {
			written[f.variable], a.sets = true, append(a.sets, f)
			s.achievers[f] = append(s.achievers[f], a)
			s.writers[f.variable] = append(s.writers[f.variable], write{a, f.value})
		}
	}
	s.calls[step.Tool] = append(s.calls[step.Tool], a)
	if step.Resets {
		s.resets = append(s.resets, a)
	}
}
