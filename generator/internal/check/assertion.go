package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
	"github.com/nitrogen/nitrogen/generator/internal/reach"
)

// proveInAll decides one assertion in each server that has the tool.
func proveInAll(servers []analysed, t *model.Tool, after model.Ref, problems *diag.List) bool {
	// One program that has both is enough: another may import the package for its types.
	lacksName := func(a analysed) bool { return a.Main != "" && a.linked[t.Name] && !a.linked[after.Name] }
	if every(servers, lacksName) {
		problems.Errorf(after.Pos, "%s is asserted to come after %s, which %s does not link; import its package and pass its controller to WithControllers",
			t.Name, after.Name, servers[0].Main)
		return false
	}
	holds := true
	for _, a := range servers {
		if !a.prove(t, after, problems) {
			holds = false
		}
	}
	return holds
}

func every[T any](items []T, is func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !is(item) })
}

// prove decides one assertion in one server, and reports why if it is not proved.
func (a analysed) prove(t *model.Tool, after model.Ref, problems *diag.List) bool {
	cannot := fmt.Sprintf("cannot prove that %s comes only after %s", t.Name, after.Name)
	verdict, way, err := a.system.After(t, after.Name)
	switch {
	case err != nil:
		problems.Errorf(after.Pos, "%s: %v", cannot, err)
	case verdict == reach.Broken:
		problems.Errorf(after.Pos, "assertion fails: %s can be reached without %s; the shortest way is %s", t.Name, after.Name, reach.Spell(way, t))
	case len(a.Blind) > 0:
		problems.Errorf(after.Pos, "%s; part of the program cannot be read:%s", cannot, places(a.Blind))
	case verdict == reach.Doubtful:
		var doubts []model.Effect
		for _, step := range way {
			doubts = append(doubts, step.Doubts...)
		}
		problems.Errorf(after.Pos, "%s; %s may be a way around it:%s", cannot, reach.Spell(way, t), places(doubts))
	case a.restsOnAbsentGate(t, after.Name):
		problems.Errorf(after.Pos, "%s; it holds only in a server that has a gate, and nothing makes sure of one; add %s to after=", cannot, a.gates[0].Name)
	default:
		return true
	}
	return false
}

// places returns a line for each doubt.
func places(doubts []model.Effect) string {
	var lines []string
	for _, e := range doubts {
		if line := fmt.Sprintf("\n\t%s: %s", e.Pos, e.Doubt); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

// restsOnAbsentGate reports whether an assertion needs a gate that the server may lack.
// The analysis does not see which controllers a server is given. To leave out any other
// only removes sequences of calls, but to leave out the last gate adds some.
func (a analysed) restsOnAbsentGate(t *model.Tool, after string) bool {
	if len(a.gates) == 0 || t.Controller.HasGate() {
		return false
	}
	// NewServer demands a tool for each asserted name, and the tool brings its controller.
	for _, name := range t.After {
		tools := a.members[name.Name]
		if len(tools) > 0 && every(tools, func(t *model.Tool) bool { return t.Controller.HasGate() }) {
			return false
		}
	}
	verdict, _, _ := a.ungated.After(t, after) // an error comes with the verdict Doubtful
	return verdict != reach.Proved
}

// withoutGates returns the server less the controllers that have a gate.
func withoutGates(server *model.Server) *model.Server {
	ungated := *server
	ungated.Packages = nil
	for _, pkg := range server.Packages {
		rest := *pkg
		rest.Controllers = slices.DeleteFunc(slices.Clone(pkg.Controllers), (*model.Controller).HasGate)
		ungated.Packages = append(ungated.Packages, &rest)
	}
	return &ungated
}

// linkedNames returns the tools and groups of the packages that the main package imports.
func linkedNames(server *model.Server) map[string]bool {
	names := map[string]bool{}
	for _, pkg := range server.Packages {
		if slices.Contains(server.Unlinked, pkg.Path) {
			continue
		}
		for _, c := range pkg.Constants() {
			names[c.Value] = true
		}
	}
	return names
}
