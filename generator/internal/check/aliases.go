package check

import (
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// Aliases reports the aliases that are taken, in packages that are served together.
func Aliases(pkgs []*model.Package, problems *diag.List) {
	names := map[string]model.Constant{}
	for _, pkg := range pkgs {
		for _, c := range pkg.Constants() {
			names[c.Value] = c
		}
	}
	server := model.Server{Packages: pkgs}
	tools := slices.Collect(server.Tools())
	hasTask := slices.ContainsFunc(tools, func(t *model.Tool) bool { return t.Task })
	owners := map[string]*model.Tool{}
	for _, t := range tools {
		for _, alias := range t.Aliases {
			name, isName := names[alias.Name]
			switch first := owners[alias.Name]; {
			case alias.Name == t.Name:
				problems.Errorf(alias.Pos, "the alias %q is the tool's own name; remove it", alias.Name)
			case isName:
				problems.Errorf(alias.Pos, "the alias %q is the name of another tool, declared at %s; remove the alias, or rename that tool", alias.Name, name.Pos)
			case hasTask && slices.Contains(taskTools, alias.Name):
				problems.Errorf(alias.Pos, "the alias %q is the name of a tool that is built into a server with a task; remove it", alias.Name)
			case first == nil:
				owners[alias.Name] = t
			case first.Name != t.Name: // two tools of one name are never served together
				problems.Errorf(alias.Pos, "%q is already an alias of %s, declared at %s; keep one", alias.Name, first.Name, first.Pos)
			}
		}
	}
}

// realNames returns the name of the tool that each alias in the packages stands for.
func realNames(pkgs []*model.Package) map[string]string {
	names := map[string]string{}
	for _, pkg := range pkgs {
		for t := range pkg.Tools() {
			for _, alias := range t.Aliases {
				names[alias.Name] = t.Name
			}
		}
	}
	return names
}
