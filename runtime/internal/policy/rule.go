package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Facts are all that the visibility rule may look at.
type Facts struct {
	State *State
	// Everyone holds the tools that are revoked for the whole server.
	Everyone Set[Name]
	// Roles and Scopes are those of the caller's credentials.
	Roles, Scopes []string
	// ListsWithoutScopes says that a tool is listed although the request lacks its scopes.
	ListsWithoutScopes bool
	// EveryLabel says that the session could shed its labels, or that there is none.
	// Every label then counts as carried.
	EveryLabel bool
	// Conversation has the labels of the request's conversation. Inherited has those
	// of earlier conversations, of which the request may be continuing one.
	Conversation, Inherited Set[string]
	Filter                  *Filter
	// Answers may be nil if no tool has a condition.
	Answers Answers
}

// Answers gives the answers of when= methods.
type Answers interface{ To(*Condition) Answer }

// Answer is what a when= method said.
type Answer struct {
	Holds bool
	// Because is the reason that it gave for not holding, if any.
	Because string
}

// At returns the facts with another state, and the same answers.
func (f *Facts) At(state *State) Facts {
	moved := *f
	moved.State = state
	return moved
}

// Obstacle is one thing that keeps a tool from being visible.
type Obstacle struct {
	Reason Reason
	// Names are the labels, the when= method or the asserted name that it is about.
	Names []string
	// Because is [Answer.Because].
	Because string
}

// DependsOnRequest reports whether another request in the same session might not meet the obstacle.
func (o Obstacle) DependsOnRequest() bool {
	return slices.Contains([]Reason{NoSuchTool, Filtered, RoleMissing, ScopeMissing, ConditionNotMet}, o.Reason)
}

// Obstacles is the visibility rule. It calls found with each thing that keeps a tool from
// being visible, for as long as that returns true. Listing, calling and notifying all use it.
func (f *Facts) Obstacles(t *Tool, found func(Obstacle) bool) {
	if t == nil {
		found(Obstacle{Reason: NoSuchTool})
		return
	}
	t = cmp.Or(t.linkOf, t)
	s := f.State
	stops := func(reason Reason) bool { return !found(Obstacle{Reason: reason}) }
	labels := f.Meets(t.Unless)
	// Each case reports its obstacle if there is one, and is taken if no more are wanted.
	switch {
	case t.withheld && stops(Unpinned),
		!f.Filter.Keeps(t) && stops(Filtered),
		(s.Revoked(t) || f.Everyone.Covers(t)) && stops(Revoked),
		labels != nil && !found(Obstacle{Reason: Labelled, Names: labels}),
		!s.SwitchedOn(t) && stops(SwitchedOff),
		!s.InStateFor(t) && stops(WrongState),
		!s.PastGateFor(t) && stops(Gate),
		!hasRoles(t.Roles, f.Roles, s.Session.Roles) && stops(RoleMissing),
		!hasScopes(t.Scopes, f.Scopes) && stops(ScopeMissing):
		return
	}
	// Conditions come late, since they alone cost anything.
	for _, condition := range t.Conditions {
		answer := f.Answers.To(condition)
		if !answer.Holds && !found(Obstacle{Reason: ConditionNotMet, Names: []string{condition.Name}, Because: answer.Because}) {
			return
		}
	}
	// An assertion comes last, so that as a first obstacle it means that nothing else would have stopped the call.
	if unmet := s.Unmet(t); unmet != "" {
		found(Obstacle{Reason: Assertion, Names: []string{string(unmet)}})
	}
}

// Obstacle returns the first of a tool's obstacles. Its Reason is empty if there is none.
func (f *Facts) Obstacle(t *Tool) (first Obstacle) {
	f.Obstacles(t, func(o Obstacle) bool {
		first = o
		return false
	})
	return first
}

// Visible reports whether the tool can be called.
func (f *Facts) Visible(t *Tool) bool { return f.Obstacle(t).Reason == "" }

// LacksOnlyScopes reports whether the tool would be visible to credentials with its scopes.
func (f *Facts) LacksOnlyScopes(t *Tool) bool {
	if t == nil || hasScopes(t.Scopes, f.Scopes) {
		return false
	}
	signedIn := *f
	signedIn.Scopes = t.Scopes
	return signedIn.Visible(t)
}

// Offered reports whether the model is told of the tool: it is visible, or a sign-in could make it so.
func (f *Facts) Offered(t *Tool) bool {
	return f.Visible(t) || f.ListsWithoutScopes && f.LacksOnlyScopes(t)
}

// hasRoles reports whether each of the lists has a role that is in the credentials or was granted.
func hasRoles(lists [][]string, inCredentials []string, granted Set[string]) bool {
	for _, choices := range lists {
		held := slices.ContainsFunc(choices, func(role string) bool { return slices.Contains(inCredentials, role) || granted.Has(role) })
		if !held {
			return false
		}
	}
	return true
}

// IsOpenTo reports whether credentials with the roles meet the tool's roles= by themselves.
func (t *Tool) IsOpenTo(roles []string) bool { return hasRoles(t.Roles, roles, nil) }

func hasScopes(wanted, inCredentials []string) bool {
	for _, scope := range wanted {
		if !slices.Contains(inCredentials, scope) {
			return false
		}
	}
	return true
}

// Revoked reports whether the tool is revoked for the session or for its caller.
func (s *State) Revoked(t *Tool) bool { return s.RevokedForSession(t) || s.RevokedForCaller(t) }

// RevokedForSession reports whether the session's own record revokes the tool.
func (s *State) RevokedForSession(t *Tool) bool {
	return s.Session.Locked && !s.Session.Kept.Covers(t) || s.Session.Revoked.Covers(t)
}

// RevokedForCaller reports whether the caller's record revokes the tool.
func (s *State) RevokedForCaller(t *Tool) bool { return s.Caller.Revoked.Covers(t) }

// SwitchedOn reports whether the tool's switch is on.
func (s *State) SwitchedOn(t *Tool) bool {
	name := s.switchOf(t)
	return !s.Session.Off.Has(name) && (!t.Hidden || s.Session.On.Has(name))
}

// switchOf returns the name under which a tool's switch was last moved. A
// transient tool may have been away when its group's was.
func (s *State) switchOf(t *Tool) Name {
	if !t.transient {
		return s.lastingSwitch(t)
	}
	hasExpired := false
	for _, name := range slices.Backward(s.Session.Moved) {
		switch {
		case name != t.Name && !slices.Contains(t.Groups, name):
		case s.Session.Off.Has(name), s.Session.On.Has(name) && !hasExpired:
			return name
		case s.Session.On.Has(name):
			return "" // a later move has expired, which leaves the switch as it starts
		default:
			hasExpired = true // so only an earlier move to off still counts
		}
	}
	return t.Name
}

// lastingSwitch returns a tool's name or, in a session that moved its switch before it was renamed, its alias.
func (s *State) lastingSwitch(t *Tool) Name {
	if len(t.Aliases) == 0 {
		return t.Name
	}
	isMoved := func(name Name) bool { return s.Session.On.Has(name) || s.Session.Off.Has(name) }
	if i := slices.IndexFunc(t.Aliases, isMoved); i >= 0 && !isMoved(t.Name) {
		return t.Aliases[i]
	}
	return t.Name
}

// InStateFor reports whether the tool's workflow is in one of its from= states.
func (s *State) InStateFor(t *Tool) bool {
	return len(t.From) == 0 || slices.Contains(t.From, s.stateOf(t.Workflow))
}

// PastGateFor holds for a gate while it is shut, and for other tools once it is open.
func (s *State) PastGateFor(t *Tool) bool { return !t.gated || s.Session.GateOpen != t.Gate }

// offers is the part of the rule that a call can take away without a reset or a revocation.
func (s *State) offers(t *Tool) bool { return s.SwitchedOn(t) && s.InStateFor(t) && s.PastGateFor(t) }

func (s *State) stateOf(w wiring.Workflow) wiring.State {
	return cmp.Or(s.Session.States[w.Name], w.Start)
}

func workflowOf(state wiring.State) string {
	name, _, _ := strings.Cut(string(state), ":")
	return name
}

// InState reports whether a session's workflow is in the given state.
func (c *Catalog) InState(s *State, state wiring.State) bool {
	return s.stateOf(c.workflows[workflowOf(state)]) == state
}

// States returns the state of each of a session's workflows, by the workflow's name.
func (c *Catalog) States(s *State) (states []wiring.State) {
	for _, name := range slices.Sorted(maps.Keys(c.workflows)) {
		states = append(states, s.stateOf(c.workflows[name]))
	}
	return states
}

// MovedStates returns those of a session's states that are not the start of their workflow, sorted.
func (c *Catalog) MovedStates(s *State) (states []string) {
	for name, state := range s.Session.States {
		if state != c.workflows[name].Start {
			states = append(states, string(state))
		}
	}
	slices.Sort(states)
	return states
}

// Filter holds what a server's tool filters say in one request. Each tool is asked about
// once, with no lock held. The nil filter keeps every tool.
type Filter struct {
	keep  func(*Tool) bool
	known sync.Map
}

// NewFilter returns a filter whose answers come from keep.
func NewFilter(keep func(*Tool) bool) *Filter { return &Filter{keep: keep} }

// Keeps reports whether the request may see the tool, as far as the filters go.
func (f *Filter) Keeps(t *Tool) bool {
	if f == nil {
		return true
	}
	kept, isKnown := f.known.Load(t)
	if !isKnown {
		kept, _ = f.known.LoadOrStore(t, f.keep(t))
	}
	return kept.(bool)
}
