package reach

import (
	"container/heap"
	"fmt"
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// A step is one look at a variable or an action.
const (
	maxQuestionSteps = 20_000_000
	maxSystemSteps   = 400_000_000
)

// ErrBound is the error of a question that is too hard to answer.
var ErrBound = fmt.Errorf("the search passed its bound of %d million steps for one question or %d million for all",
	maxQuestionSteps/1_000_000, maxSystemSteps/1_000_000)

// Question asks for the shortest sequence of calls that makes a tool visible.
type Question struct {
	Tool *model.Tool
	// Anonymous sessions have no credentials, so roles must be granted.
	Anonymous bool
	// Assume allows the effects that are in doubt.
	Assume bool
	// Cleared lets an operator clear the session's labels at any time.
	Cleared bool
	// Following, if set, are tools of which one must be called on the way.
	Following []*model.Tool
	// Without, if set, rules out steps.
	Without func(Step) bool
}

// allows reports whether a step may be part of the answer.
func (q Question) allows(step Step) bool {
	if !q.Cleared && q.Tool != nil && step.Tool != nil && hides(step.Tool.Taints, q.Tool) {
		return false
	}
	return (q.Assume || step.Doubts == nil) && (q.Without == nil || !q.Without(step))
}

// Shortest answers a question. found is false if there is no such sequence.
func (s *System) Shortest(q Question) (way []Step, found bool, _ error) {
	p := s.project(q, s.conditions(q.Tool, q))
	start := &node{state: make([]int, len(p.offsets))}
	open, best := &frontier{}, map[string]int{}
	// The estimate never exceeds the truth, so the first way found is a shortest.
	// It keeps the search out of the product of states that do not matter.
	consider := func(n *node) {
		key := fmt.Sprint(n.state)
		if calls, seen := best[key]; seen && calls <= n.calls {
			return
		}
		best[key] = n.calls
		if n.estimate = p.estimate(n.state); n.estimate >= 0 {
			n.order = len(best)
			heap.Push(open, n)
		}
	}
	limit := min(s.steps+maxQuestionSteps, maxSystemSteps)
	for consider(start); open.Len() > 0; {
		n := heap.Pop(open).(*node)
		if n.estimate == 0 {
			return s.stepsOf(n.way(), q.Tool), true, nil
		}
		for i := range p.moves {
			if s.steps++; s.steps > limit {
				return nil, false, ErrBound
			}
			if m := &p.moves[i]; holds(m.conditions, n.state) {
				s.steps += p.size
				consider(&node{state: p.apply(m, n.state), calls: n.calls + 1, from: n, by: m.action})
			}
		}
	}
	return nil, false, nil
}

// problem is a question reduced to the variables and actions that bear on it.
type problem struct {
	goal  []condition
	moves []move
	// local numbers the variables kept, and offsets places each one's facts in one row.
	local   map[int]int
	offsets []int
	// outlastsReset marks the variables kept that a reset leaves as they are.
	outlastsReset []bool
	// waiting lists, for each fact, the conditions that it satisfies.
	waiting [][]int
	// owner is the move that each condition belongs to; the goal's is len(moves).
	owner []int
	size  int
}

type move struct {
	*action
	conditions []condition
	results    []fact
}

// project keeps the actions that bring about a fact which the goal needs, or
// which another such action does. No shortest way has any other in it.
func (s *System) project(q Question, goal []condition) *problem {
	p := &problem{local: map[int]int{}}
	var needed []fact
	isNeeded, index := map[fact]bool{}, map[*action]int{}
	need := func(conditions []condition) []condition {
		for _, c := range conditions {
			for i, f := range c {
				if !isNeeded[f] {
					isNeeded[f], needed = true, append(needed, f)
				}
				if _, known := p.local[f.variable]; !known {
					p.local[f.variable] = len(p.local)
				}
				c[i].variable = p.local[f.variable]
			}
		}
		return conditions
	}
	keep := func(actions []*action) {
		for _, a := range actions {
			if _, kept := index[a]; !kept && q.allows(a.Step) {
				index[a] = len(p.moves)
				p.moves = append(p.moves, move{action: a, conditions: need(s.conditions(a.Tool, q))})
			}
		}
	}
	p.goal = need(goal)
	if len(q.Following) > 0 {
		called := need([]condition{{s.lasting(followed, "yes")}})
		p.goal = append(p.goal, called...)
		for _, t := range q.Following {
			keep(s.calls[t])
		}
		for i := range p.moves {
			p.moves[i].results = []fact{called[0][0]}
		}
		// A bare reset is of use only here, where something that it leaves is wanted.
		keep(s.resets)
	}
	for i := 0; i < len(needed); i++ {
		keep(s.achievers[needed[i]])
	}
	p.offsets, p.outlastsReset = make([]int, len(p.local)), make([]bool, len(p.local))
	for variable, local := range p.local {
		p.outlastsReset[local] = s.outlastsReset[variable]
		p.offsets[local] = len(p.waiting)
		p.waiting = append(p.waiting, make([][]int, len(s.values[variable]))...)
		for _, w := range s.writers[variable] {
			if i, kept := index[w.by]; kept {
				p.moves[i].results = append(p.moves[i].results, fact{local, w.value})
			}
		}
	}
	for i, m := range append(p.moves, move{conditions: p.goal}) {
		for _, c := range m.conditions {
			for _, f := range c {
				p.waiting[p.index(f)] = append(p.waiting[p.index(f)], len(p.owner))
			}
			p.owner = append(p.owner, i)
		}
		p.size += len(m.results)
	}
	p.size += len(p.waiting) + len(p.owner)
	return p
}

func (p *problem) index(f fact) int { return p.offsets[f.variable] + f.value }

// estimate returns how many calls the goal would take if facts never ceased to
// hold and calls could be made side by side, or -1 if even then it is out of reach.
func (p *problem) estimate(state []int) int {
	rounds, _ := p.spread(state, true)
	return rounds
}

// spread finds the facts that can come to hold, a round of calls at a time.
func (p *problem) spread(state []int, stopAtGoal bool) (rounds int, reached []bool) {
	reached = make([]bool, len(p.waiting))
	met, unmet := make([]bool, len(p.owner)), make([]int, len(p.moves)+1)
	for _, m := range p.owner {
		unmet[m]++
	}
	var ready []int
	learn := func(f fact) {
		if reached[p.index(f)] {
			return
		}
		reached[p.index(f)] = true
		for _, c := range p.waiting[p.index(f)] {
			if m := p.owner[c]; !met[c] {
				met[c] = true
				if unmet[m]--; unmet[m] == 0 && m < len(p.moves) {
					ready = append(ready, m)
				}
			}
		}
	}
	for m := range p.moves {
		if unmet[m] == 0 {
			ready = append(ready, m)
		}
	}
	for variable, value := range state {
		learn(fact{variable, value})
	}
	for reset := false; !stopAtGoal || unmet[len(p.moves)] > 0; rounds++ {
		if len(ready) == 0 {
			return -1, reached
		}
		round := ready
		ready = nil
		for _, m := range round {
			for _, f := range p.moves[m].results {
				learn(f)
			}
			if p.moves[m].Resets && !reset {
				reset = true
				for variable := range state {
					if !p.outlastsReset[variable] {
						learn(fact{variable, 0})
					}
				}
			}
		}
	}
	return rounds, reached
}

func holds(conditions []condition, state []int) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool {
		return !slices.ContainsFunc(c, func(f fact) bool { return state[f.variable] == f.value })
	})
}

func (p *problem) apply(m *move, state []int) []int {
	next := slices.Clone(state)
	if m.Resets {
		for variable, stays := range p.outlastsReset {
			if !stays {
				next[variable] = 0
			}
		}
	}
	for _, f := range m.results {
		next[f.variable] = f.value
	}
	return next
}

// node is a state and the way to it.
type node struct {
	state                  []int
	calls, estimate, order int
	from                   *node
	by                     *action
}

func (n *node) way() (actions []*action) {
	for ; n.from != nil; n = n.from {
		actions = append(actions, n.by)
	}
	slices.Reverse(actions)
	return actions
}

// frontier is a heap of the nodes still to be explored.
type frontier []*node

func (f frontier) Len() int      { return len(f) }
func (f frontier) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(n any)   { *f = append(*f, n.(*node)) }

func (f frontier) Less(i, j int) bool {
	rank := func(n *node) []int { return []int{n.calls + n.estimate, n.estimate, n.order} }
	return slices.Compare(rank(f[i]), rank(f[j])) < 0
}

func (f *frontier) Pop() any {
	n := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return n
}
