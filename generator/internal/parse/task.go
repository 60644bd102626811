package parse

import (
	"slices"
	"time"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// maxTaskTimeout is the longest timeout= of a task.
const maxTaskTimeout = 24 * time.Hour

// task reads whether a tool is a task. A controller's task passes over its prompts and resources.
func (p *parser) task(t *model.Tool, own, shared *written) {
	t.Task = t.Kind == model.KindTool && (own.has("task") || shared.has("task"))
	if t.Task && t.Timeout > maxTaskTimeout {
		timeout := own.text("timeout")
		p.problems.Errorf(timeout.Pos, "timeout=%s is too long; a task runs for at most 24h", timeout.Name)
	}
}

// reportUnusedTask reports task on a controller that has only prompts and resources.
func (p *parser) reportUnusedTask(c *model.Controller, shared *written) {
	if shared.has("task") && !slices.ContainsFunc(c.Tools, func(t *model.Tool) bool { return t.Task }) {
		p.problems.Idlef(shared.pos, "task has no effect, since %s has only prompts and resources; remove it", c.Type)
	}
}
