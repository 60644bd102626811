package parse

import (
	"go/ast"
	"go/types"
	"slices"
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

	t.Waive = own.text("waive")
	if t.Waive.Name != "" && !t.Confirms() {
		p.problems.Idlef(t.Waive.Pos, "%s asks nothing, so there is nothing to waive; add confirm, or remove waive=", t.Name)
	}
	if t.Waive.Name == "" && t.Confirms() {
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
		p.problems.Idlef(waive.Pos, "there is nothing to waive: no tool of %s has confirm without a waive= of its own; add confirm, or remove waive=", c.Type)
	}
}

// waiver checks a tool's waive= method against its handler.
func (s signatures) waiver(t *model.Tool, controller *types.TypeName, handler *types.Signature) {
	waiver := s.helper(t.Controller, controller, t.Waive)
	if waiver == nil || matches(waiver, nil, "bool") {
		return
	}
	if !t.HasInput {
		s.problems.Errorf(t.Waive.Pos, "%s takes no input, so waive= needs a method of the form %s(ctx) (bool, error); change its signature", t.Method, t.Waive.Name)
		return
	}
	input := handler.Params().At(1).Type()
	if params := waiver.Params(); params.Len() == 2 {
		taken := params.At(1).Type()
		t.WaiveHasInput = types.Identical(taken, input) && matches(waiver, []string{typeName(taken)}, "bool")
	}
	if !t.WaiveHasInput {
		s.problems.Errorf(t.Waive.Pos, "for %s, waive= needs a method of the form %s(ctx, %s) (bool, error) or %[2]s(ctx) (bool, error); change its signature",
			t.Method, t.Waive.Name, types.TypeString(input, types.RelativeTo(s.loaded.Types)))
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
