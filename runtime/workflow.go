package runtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// State is a state of a workflow. The generator declares a constant for each:
// //mcp:workflow loan states=new,applied gives LoanNew and LoanApplied.
type State = wiring.State

// Transition picks which of the tool's to= states the call leads to if it
// succeeds. Any other state fails the call.
func (e *ExecutionContext) Transition(to State) {
	var err error
	if !slices.Contains(e.call.tool.To, to) {
		err = fmt.Errorf("%q is not in the tool's to=", to)
	}
	e.record(moveTo(to), err)
}

// InState reports whether the call found the state's workflow in that state.
func (e *ExecutionContext) InState(state State) bool {
	r := e.call.request
	return r.stateOf(r.catalog.workflows[workflowOf(state)]) == state
}

func moveTo(state State) change { return change{kind: changeState, names: []string{string(state)}} }

func workflowOf(state State) string {
	name, _, _ := strings.Cut(string(state), ":")
	return name
}

// linkWorkflow adds a tool's workflow to the catalog and its moves to the tool.
func (c *catalog) linkWorkflow(t *tool) error {
	w := t.Workflow
	if known, ok := c.workflows[w.Name]; ok && known != w {
		return fmt.Errorf("its workflow starts in %q, but another tool's in %q; run go generate on all packages", w.Start, known.Start)
	}
	if w.Name != "" {
		put(&c.workflows, w.Name, w)
	}
	if len(t.To) > 0 {
		t.declared = append(t.declared, moveTo(t.To[0]))
	}
	if t.OnError != "" {
		t.onError = []change{moveTo(t.OnError)}
	}
	t.Exclusive = t.Exclusive || len(t.To) > 0 || t.OnError != ""
	return nil
}
