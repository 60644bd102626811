package check

import (
	"maps"
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// Workflows finds the workflow of each tool, in its own package or else in the
// rest of the module, and reports the states that it lacks.
func Workflows(pkgs []*model.Package, others func() []*model.Package, problems *diag.List) {
	for _, pkg := range pkgs {
		own := workflowsOf([]*model.Package{pkg})
		reportTwice(own, problems)
		var module map[string][]*model.Workflow
		for t := range pkg.Tools() {
			name := t.WorkflowName
			if name.Name == "" {
				continue
			}
			found := own[name.Name]
			if found == nil {
				if module == nil {
					module = workflowsOf(slices.Concat(pkgs, others()))
				}
				if found = module[name.Name]; len(found) > 1 && !slices.Equal(model.Names(found[0].States), model.Names(found[1].States)) {
					problems.Errorf(name.Pos, "workflow %q is declared at both %s and %s; rename one", name.Name, found[0].Pos, found[1].Pos)
				}
			}
			if found == nil {
				problems.Errorf(name.Pos, "unknown workflow %q%s", name.Name, diag.Suggest(name.Name, slices.Collect(maps.Keys(module))))
				continue
			}
			t.Workflow = found[0]
			checkStates(t, problems)
		}
	}
}

func workflowsOf(pkgs []*model.Package) map[string][]*model.Workflow {
	byName := map[string][]*model.Workflow{}
	for _, pkg := range pkgs {
		for _, w := range pkg.Workflows {
			byName[w.Name] = append(byName[w.Name], w)
		}
	}
	return byName
}

func reportTwice(workflows map[string][]*model.Workflow, problems *diag.List) {
	for _, same := range workflows {
		if len(same) > 1 {
			problems.Errorf(same[1].Pos, "workflow %q is already declared at %s; keep one, and name it with workflow=", same[1].Name, same[0].Pos)
		}
	}
}

func checkStates(t *model.Tool, problems *diag.List) {
	states := model.Names(t.Workflow.States)
	for _, state := range slices.Concat(t.From, t.To, []model.Ref{t.OnError}) {
		if state.Name != "" && !slices.Contains(states, state.Name) {
			problems.Errorf(state.Pos, "workflow %q has no state %q%s", t.Workflow.Name, state.Name, diag.Suggest(state.Name, states))
		}
	}
}
