package nitrotest

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Effects are what a handler's Go code did to its session, less the grants that
// its failure dropped. Groups are not expanded.
type Effects struct {
	Enabled, Disabled []runtime.ToolName
	// Revoked has those revoked for the session and for its caller.
	Revoked []runtime.ToolName
	Roles   []string
	// State is where the workflow of [InWorkflow] moved to, if it did.
	State             runtime.State
	Reset, LockedDown bool
	Labels            []string
}

// InWorkflow stands in for from= and to= in [Run]: the session is in the state
// current, and the handler may move it to any of to, by default the first.
func InWorkflow(current runtime.State, to ...runtime.State) Option {
	return func(c *config) { c.states = append([]runtime.State{current}, to...) }
}

// Run gives handle the context of a call in a new session, in which any tool name
// is known, and returns its effects and its error. No directive applies. handle
// runs on the test's goroutine, and runs again for each question that it asks.
//
//	effects, err := nitrotest.Run(t, func(ctx *runtime.ExecutionContext) error {
//		currentUser.Set(ctx, "ann")
//		_, err := auth.Logout(ctx)
//		return err
//	})
func Run(t testing.TB, handle func(*runtime.ExecutionContext) error, options ...Option) (Effects, error) {
	t.Helper()
	contexts, results := make(chan *runtime.ExecutionContext), make(chan error)
	defer close(results)
	tool := wiring.Tool{Name: "handler", Handler: wiring.CallBare(func(ctx *runtime.ExecutionContext) error {
		contexts <- ctx
		return <-results
	})}
	if states := newConfig(options).states; states != nil {
		name, _, _ := strings.Cut(string(states[0]), ":")
		tool.Workflow, tool.To = wiring.Workflow{Name: name, Start: states[0]}, states[1:]
	}
	var recorded recorder
	srv, err := runtime.NewServer("nitrotest", "1", runtime.WithControllers(anyName(tool)),
		runtime.WithAudit(recorded.audit), runtime.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	c, replied := Connect(t, srv, options...), make(chan error, 1)
	go func() {
		_, err := Try[string](c, tool.Name, nil)
		replied <- err
	}()
	for {
		select {
		case ctx := <-contexts:
			err = handle(ctx)
			results <- err
		case failure := <-replied:
			if err == nil || errors.Is(err, runtime.ErrInputRequired) {
				err = failure // the handler may have misused its session
			}
			recorded.mu.Lock()
			defer recorded.mu.Unlock()
			return recorded.Effects, err
		}
	}
}

type anyName wiring.Tool

func (a anyName) NitrogenController() wiring.Controller {
	return wiring.Controller{Tools: []wiring.Tool{wiring.Tool(a)}, Knows: func(runtime.ToolName) bool { return true }}
}

type recorder struct {
	mu sync.Mutex
	Effects
}

func (r *recorder) audit(_ context.Context, e runtime.AuditEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	add := func(to *[]runtime.ToolName) {
		for _, name := range e.Names {
			*to = append(*to, runtime.ToolName(name))
		}
	}
	switch e.Reason {
	case "enable":
		add(&r.Enabled)
	case "disable":
		add(&r.Disabled)
	case "revoke", "revoke for all sessions":
		add(&r.Revoked)
	case "grant roles":
		r.Roles = append(r.Roles, e.Names...)
	case "taint":
		r.Labels = append(r.Labels, e.Names...)
	case "transition":
		r.State = runtime.State(e.Names[0])
	case "reset":
		r.Reset = true
	case "lockdown":
		r.LockedDown = true
	}
}
