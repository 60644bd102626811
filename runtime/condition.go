package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// conditionTimeout is the deadline of a when= method's context.
const conditionTimeout = 3 * time.Second

// condition is a when= method of one controller. Tools that name the same one share it.
type condition struct{ wiring.Condition }

var errReadOnly = errors.New("a when= or complete= method cannot change the session")

// factsAt returns the facts of a request whose session is in the given state.
// Each condition is asked at most once, when the rule first needs it.
func (s *Server) factsAt(ctx context.Context, r *request, at *state) facts {
	f := facts{state: at, who: r.who, everyone: r.everyone}
	if len(r.catalog.conditional) == 0 {
		return f
	}
	view := &request{key: r.key, catalog: r.catalog, facts: f}
	answers := map[*condition]bool{}
	f.holds = func(cond *condition) bool {
		answer, asked := answers[cond]
		if !asked {
			answer = s.ask(ctx, view, cond)
			answers[cond] = answer
		}
		return answer
	}
	return f
}

// ask runs a condition. Whatever goes wrong hides its tools.
func (s *Server) ask(ctx context.Context, r *request, cond *condition) (holds bool) {
	// A client that leaves must not make every condition fail.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), conditionTimeout)
	defer cancel()
	err := s.consult(ctx, r, ToolName(cond.Name), func(ctx context.Context) (err error) {
		holds, err = cond.Check(ctx)
		return err
	})
	if err != nil {
		s.log.Error("condition failed, so its tools are hidden", "when", cond.Name, "error", err)
	}
	return holds && err == nil
}

// consult runs a method that may read the session but not change it.
func (s *Server) consult(ctx context.Context, r *request, name ToolName, method func(context.Context) error) error {
	c := &call{server: s, request: r, tool: &tool{Tool: wiring.Tool{Name: name}}, readOnly: true}
	err := c.guard(func() error { return method(&ExecutionContext{ctx, c}) })
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(err, c.faulted)
}
