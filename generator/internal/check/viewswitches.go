package check

// A view's switch must be on whenever its tool's is. That is so if it holds in a new session, and no call spoils it.

import (
	"cmp"
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// move is what a call does to one switch: by its directives, and perhaps by its code.
type move struct{ on, off, mayOn, mayOff bool }

func (m move) enables() bool  { return m.on || m.mayOn }
func (m move) disables() bool { return m.off || m.mayOff }

// switches reports the calls that can leave the tool on and its view off.
func (l link) switches(server *model.Server) {
	if l.view.Hidden && !l.tool.Hidden {
		l.hidden("only the view starts hidden; add hidden to the tool, or remove it from the view")
	}
	// A nameless tool stands for the code that any call may run.
	anyCall := &model.Tool{}
	code := map[*model.Tool][]model.Effect{anyCall: slices.Concat(server.Stray, server.StrayRevocations)}
	callers := []*model.Tool{anyCall}
	canBeOff := l.view.Hidden
	for t := range server.Tools() {
		code[t] = slices.Concat(server.Effects[t], server.Revocations[t])
		callers = append(callers, t)
	}
	for _, t := range callers {
		canBeOff = canBeOff || moveOf(t, code[t], l.view).disables()
	}
	for _, t := range callers {
		name := cmp.Or(t.Name, "code that is traced to no one tool")
		l.revocations(name, code[t])
		if canBeOff {
			l.moves(name, t.For > 0, moveOf(t, code[t], l.tool), moveOf(t, code[t], l.view))
		}
	}
}

// moves judges one call. Code that moves both switches is taken to move them together.
func (l link) moves(caller string, lapses bool, tool, view move) {
	const advice = "name both there, or put them in one group and name that"
	switch {
	case tool.on && !view.on, tool.mayOn && !view.enables():
		l.hidden("%s enables the tool and not the view; %s", caller, advice)
	case view.off && !tool.off, view.mayOff && !tool.disables():
		l.hidden("%s disables the view and not the tool; %s", caller, advice)
	case lapses && tool != view:
		l.hidden("%s has for= and does not move both, so they can lapse apart; %s", caller, advice)
	}
}

func (l link) revocations(caller string, code []model.Effect) {
	names := func(kind model.EffectKind, t *model.Tool) bool { return hasEffectOn(code, kind, t) }
	forCaller := names(model.RevokeForCaller, l.tool)
	if names(model.Revoke, l.view) && !names(model.Revoke, l.tool) && !forCaller || names(model.RevokeForCaller, l.view) && !forCaller {
		l.hidden("%s revokes the view and not the tool; revoke both", caller)
	}
	if names(model.Lockdown, l.tool) && !names(model.Lockdown, l.view) {
		l.hidden("%s keeps the tool and not the view in a Lockdown; keep both", caller)
	}
}

func moveOf(caller *model.Tool, code []model.Effect, target *model.Tool) move {
	enables, disables := model.Names(caller.Enables), model.Names(caller.Disables)
	isTarget := func(name string) bool { return standsFor(name, target) }
	// Where both lists cover a tool it goes off, unless enables= names it outright.
	off := slices.ContainsFunc(disables, isTarget) && !slices.Contains(enables, target.Name)
	return move{
		on: slices.ContainsFunc(enables, isTarget) && !off, off: off,
		mayOn: hasEffectOn(code, model.Enable, target), mayOff: hasEffectOn(code, model.Disable, target),
	}
}

func hasEffectOn(code []model.Effect, kind model.EffectKind, target *model.Tool) bool {
	return slices.ContainsFunc(code, func(e model.Effect) bool { return e.Kind == kind && standsFor(e.Name, target) })
}

// standsFor reports whether a name is the tool's, that of one of its groups, or runtime.AllTools.
func standsFor(name string, t *model.Tool) bool {
	return name == t.Name || name == "*" || slices.Contains(model.Names(t.Groups), name)
}
