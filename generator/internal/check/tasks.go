package check

import (
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// taskTools are the built-in tools of a server that has a task.
var taskTools = []string{"await_task", "cancel_task"}

// TaskTools reports the tools that take the name of a built-in one, in packages that are served together.
func TaskTools(pkgs []*model.Package, problems *diag.List) {
	server := model.Server{Packages: pkgs}
	tools := slices.Collect(server.Tools())
	task := slices.IndexFunc(tools, func(t *model.Tool) bool { return t.Task })
	if task < 0 {
		return
	}
	for _, t := range tools {
		if slices.Contains(taskTools, t.Name) {
			problems.Errorf(t.Pos, "the tool %q is built into a server with a task, such as %q (%s); give this one another name=", t.Name, tools[task].Name, tools[task].Pos)
		}
	}
}
