// Package report describes a server to the people who review it.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/model"
	"github.com/nitrogen/nitrogen/generator/internal/reach"
	"github.com/nitrogen/nitrogen/generator/internal/size"
)

// Explain says what a tool requires and how a session comes to see it.
func Explain(server *model.Server, t *model.Tool) (string, error) {
	system := reach.New(server)
	var text strings.Builder
	section := func(title string, lines ...string) {
		fmt.Fprintf(&text, "\n%s:\n  %s\n", title, strings.Join(lines, "\n  "))
	}
	fmt.Fprintf(&text, "%s is %s, at %s\n", t.Name, t.Controller.Qualify(t.Method), t.Pos)
	section("Requires", requirements(server, system, t)...)
	if guards := guardLines(server, t); len(guards) > 0 {
		section("Guards", guards...)
	}

	if t.Task {
		section("Runs", "as a task, which may outlive its request; its changes commit when the handler returns")
	}

	if shape := shapeLines(t); len(shape) > 0 {
		section("To clients", shape...)
	}
	if t.Kind == model.KindTool {
		section("Size", size.Explain(server, system, t)...)
	}

	// The plainest way is the best answer: one that needs no credentials, no assumption and no operator.
	for _, q := range []reach.Question{{Anonymous: true}, {}, {Assume: true}, {Cleared: true}, {Assume: true, Cleared: true}} {
		q.Tool = t
		way, found, err := system.Shortest(q)
		if err != nil {
			return "", err
		}
		if !found {
			continue
		}
		title, lines := "Shortest way from a new session", []string{reach.Spell(way, t)}
		for _, step := range way {
			for _, e := range step.Doubts {
				lines = append(lines, fmt.Sprintf("assuming the worst of %s: %s", e.Pos, e.Doubt))
			}
		}
		if !q.Anonymous && !q.Assume {
			title += " with the credentials that it needs"
		}
		section(title, lines...)
		if shorter, found, _ := system.Shortest(reach.Question{Tool: t}); found && len(shorter) < len(way) {
			section("Shortest way with any credentials", reach.Spell(shorter, t))
		}

		unavoidable, err := system.Unavoidable(t, way)
		if err != nil {
			return "", err
		}
		var names []string
		for _, tool := range unavoidable {
			names = append(names, tool.Name)
		}
		section("Every way passes through", orElse(names, "no other tool")...)
		return text.String(), nil
	}
	return text.String() + "\nNo sequence of calls reaches it.\n", nil
}

func requirements(server *model.Server, system *reach.System, t *model.Tool) (lines []string) {
	if t.Hidden {
		lines = append(lines, "its switch, which starts off; enabled by "+strings.Join(orElse(system.Enablers(t), "no tool by name"), " or "))
	}
	if t.Gate {
		lines = append(lines, "the gate to be shut")
	} else if slices.ContainsFunc(slices.Collect(server.Tools()), func(t *model.Tool) bool { return t.Gate }) {
		lines = append(lines, "the gate to be open")
	}
	if len(t.From) > 0 {
		lines = append(lines, fmt.Sprintf("workflow %s in state %s", t.WorkflowName.Name, strings.Join(model.Names(t.From), " or ")))
	}
	for _, roles := range t.Roles {
		lines = append(lines, "role "+model.Join(roles, " or "))
	}
	if len(t.Scopes) > 0 {
		lines = append(lines, "scope "+model.Join(t.Scopes, " and "))
	}
	for _, when := range t.When {
		lines = append(lines, t.Controller.Qualify(when.Name)+" to say true")
	}
	if len(t.Unless) > 0 {
		lines = append(lines, "the session not to carry "+carried(t.Unless))
	}
	return orElse(lines, "nothing")
}

func orElse(items []string, none string) []string {
	if len(items) == 0 {
		return []string{none}
	}
	return items
}
