package parse

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"time"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// guards reads a tool's guards, and folds in those of its controller.
func (p *parser) guards(t *model.Tool, own, shared *written) {
	t.Taints = p.labels(union(shared.list("taints"), own.list("taints")))
	t.Unless = p.labelSets(union(shared.list("unless"), own.list("unless")))
	t.Confirm = p.labelSets(union(shared.list("confirm"), own.list("confirm")))
	p.pkg.Heeded = append(p.pkg.Heeded, t.Heeds()...)
	if own.isBare("confirm") || shared.isBare("confirm") {
		t.AlwaysConfirm = true
		t.Confirm = nil
	}

	p.approval(t, own, shared)
	t.Before = own.text("before")

	asks := t.Confirms() || t.NeedsApproval()
	t.Waive = own.text("waive")
	if t.Waive.Name != "" && !asks {
		p.problems.Idlef(t.Waive.Pos, "%s asks nothing, so there is nothing to waive; add confirm, or remove waive=", t.Name)
	}
	if t.Waive.Name == "" && asks {
		t.Waive = shared.text("waive")
	}

	if t.Kind == model.KindTool {
		pool := p.pkg.Name + "." + t.Controller.Type
		t.Budgets = slices.Concat(p.budgets(shared.list("budget"), pool), p.budgets(own.list("budget"), ""))
	}

	t.For = shorter(p.lifetime(shared.text("for")), p.lifetime(own.text("for")))
	t.ForPos = own.text("for").Pos
}

// union returns the refs of both lists, without repeats.
func union(first, second []model.Ref) (all []model.Ref) {
	for _, ref := range slices.Concat(first, second) {
		if !slices.Contains(model.Names(all), ref.Name) {
			all = append(all, ref)
		}
	}
	return all
}

// shorter takes zero to mean for ever.
func shorter(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// reportUnusedWaiver reports a controller's waive= that applies to none of its tools.
func (p *parser) reportUnusedWaiver(c *model.Controller, shared *written) {
	waive := shared.text("waive")
	if waive.Name != "" && !slices.ContainsFunc(c.Tools, func(t *model.Tool) bool { return t.Waive.Name == waive.Name }) {
		p.problems.Idlef(waive.Pos, "there is nothing to waive: no tool of %s has confirm or approval= without a waive= of its own; add confirm, or remove waive=", c.Type)
	}
}

// inputMethod is an option whose method takes a context and, if it likes, the tool's input.
type inputMethod struct {
	key string
	// results are the method's, the last of which is error.
	results []string
}

var (
	waiveMethod  = inputMethod{"waive", []string{"bool", "error"}}
	beforeMethod = inputMethod{"before", []string{"error"}}
)

func (m inputMethod) spellResults() string {
	if len(m.results) == 1 {
		return m.results[0]
	}
	return "(" + strings.Join(m.results, ", ") + ")"
}

// checkInputMethod checks the method that an option names against the tool's handler.
func (s signatures) checkInputMethod(option inputMethod, name model.Ref, t *model.Tool, handler *types.Signature) (hasInput bool) {
	method := s.helper(t.Controller, name)
	if method == nil || matches(method, nil, option.results...) {
		return false
	}
	if !t.HasInput {
		s.problems.Errorf(name.Pos, "%s takes no input, so %s= needs a method of the form %s(ctx) %s; change its signature",
			t.Method, option.key, name.Name, option.spellResults())
		return false
	}
	input := handler.Params().At(1).Type()
	if params := method.Params(); params.Len() == 2 && !method.Variadic() {
		taken := params.At(1).Type()
		hasInput = types.Identical(taken, input) && matches(method, []string{typeName(taken)}, option.results...)
	}
	if !hasInput {
		s.problems.Errorf(name.Pos, "for %s, %s= needs a method of the form %s(ctx, %s) %s or %[3]s(ctx) %[5]s; change its signature",
			t.Method, option.key, name.Name, types.TypeString(input, types.RelativeTo(s.loaded.Types)), option.spellResults())
	}
	return hasInput
}

// reportHandlerAsBefore reports a before= that names a handler, which would run unguarded.
func (s signatures) reportHandlerAsBefore(t *model.Tool) {
	for _, served := range t.Controller.Tools {
		if served.Method == t.Before.Name {
			s.problems.Errorf(t.Before.Pos, "%s is the handler of %s, and before= would run it past its requirements and guards; name another method", served.Method, served.Name)
		}
	}
}

// reportIdleFor reports a for= on a method that plainly changes nothing. The check
// command, which follows contexts, finds the other cases.
func (s signatures) reportIdleFor(t *model.Tool, decl *ast.FuncDecl, handler *types.Signature) {
	if !t.ForPos.IsValid() || len(t.Enables)+len(t.Disables) > 0 || handler.Params().Len() == 0 {
		return
	}
	for node := range ast.Preorder(decl) {
		if name, ok := node.(*ast.Ident); ok && s.loaded.TypesInfo.Uses[name] == handler.Params().At(0) {
			return
		}
	}
	s.problems.Errorf(t.ForPos, "for= has no effect, since %s moves no switch and grants no role; add enables= or disables=, or remove it", t.Name)
}
