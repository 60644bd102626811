package runtime

import (
	"context"
	"errors"
	"slices"
)

// linkGates puts every tool behind the gate, if there is one.
func (c *catalog) linkGates() error {
	c.gates = slices.DeleteFunc(slices.Clone(c.tools), func(t *tool) bool { return !t.Gate })
	if len(c.gates) == 0 {
		return nil
	}
	for _, t := range c.tools {
		t.gated = true
	}
	for _, t := range c.gates {
		t.declared, t.Exclusive = append(t.declared, change{kind: changeGate}), true
	}
	switch {
	case len(c.gates) > 1 && slices.ContainsFunc(c.gates, func(t *tool) bool { return t.Intercept != nil }):
		return errors.New("a briefing opens the gate for any call, so it cannot stand beside another gate; keep one")
	case !slices.ContainsFunc(c.gates, noState.offers):
		return errors.New("no gate tool starts visible, so no session could begin")
	}
	return nil
}

// intercept opens the gate for a call that only the gate keeps out, if the gate
// allows that. It stays open whatever becomes of the call.
func (c *call) intercept(ctx context.Context) error {
	r, gate := c.request, c.request.catalog.gates[0]
	if gate.Intercept == nil || c.tool.kind != kindTool || !r.hasSession() || !r.visible(gate) {
		return nil
	}
	opened := r.clone()
	opened.session.GateOpen = true
	if !c.server.factsAt(ctx, r, opened).visible(c.tool) {
		return nil
	}
	briefing := gate.Intercept(ctx, c.tool.Name, c.arguments)
	if err := c.begin(ctx); err != nil {
		return err
	}
	if err := c.write(ctx, []change{{kind: changeGate}}, false); err != nil {
		return err
	}
	if r.facts = c.server.factsAt(ctx, r, c.seen); r.session.GateOpen {
		c.notes.Briefing, c.intercepted = briefing, true
	}
	return nil
}
