package parse

import (
	"regexp"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

var (
	workflowName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)
	stateName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
)

// workflows adds those that a type declares to the package.
func (p *parser) workflows(t *typeDecl) {
	for _, w := range t.annotations["workflow"] {
		if !workflowName.MatchString(w.argument.Name) {
			p.problems.Errorf(w.argument.Pos, "illegal workflow name %q; start with a letter, and use ASCII letters, digits, _ and -", w.argument.Name)
			continue
		}
		if len(w.list("states")) == 0 {
			p.problems.Errorf(w.pos, "workflow %q has no states; add them, as in states=new,applied,approved", w.argument.Name)
			continue
		}
		for _, state := range w.list("states") {
			if !stateName.MatchString(state.Name) {
				p.problems.Errorf(state.Pos, "illegal state name %q; use ASCII letters, digits, _ and -", state.Name)
			}
		}
		p.pkg.Workflows = append(p.pkg.Workflows, &model.Workflow{Ref: w.argument, States: w.list("states")})
	}
}

// moves reads a tool's place in its workflow.
func (p *parser) moves(t *model.Tool, own *written, receiver *typeDecl) {
	t.WorkflowName, t.From, t.To, t.OnError = own.text("workflow"), own.list("from"), own.list("to"), own.text("onerror")
	moves := len(t.From)+len(t.To) > 0 || t.OnError.Name != ""
	var names []string
	for _, w := range receiver.annotations["workflow"] {
		names = append(names, w.argument.Name)
	}
	switch named := t.WorkflowName.Name != ""; {
	case named && !moves:
		p.problems.Errorf(t.WorkflowName.Pos, "workflow= has no effect alone; add from= or to=")
	case named, !moves:
	case len(names) == 1:
		t.WorkflowName = model.Ref{Name: names[0], Pos: t.Pos}
	case t.Controller.Functions:
		p.problems.Errorf(t.Pos, "a plain function has no workflow of its own for these states; name one with workflow=")
	case len(names) == 0:
		p.problems.Errorf(t.Pos, "%s has no workflow for these states; add //mcp:workflow to it, or name one with workflow=", t.Controller.Type)
	default:
		p.problems.Errorf(t.Pos, "%s has several workflows (%s); pick one with workflow=", t.Controller.Type, strings.Join(names, ", "))
	}
}
