package runtime_test

import (
	"context"
	"fmt"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

//nolint:unused // reflection reads the embedded fields
type (
	baseTools struct{}
	// pointerTools cannot be asked for its tools while allowed is nil.
	pointerTools struct{ allowed *bool }

	outerTools       struct{ baseTools }
	promotedTools    struct{ baseTools }
	pointerEmbedder  struct{ *pointerTools }
	deepEmbedder     struct{ promotedTools }
	selfEmbedder     struct{ *selfEmbedder }
	controllerHolder struct{ runtime.Controller }

	// filteredTools leaves out what it embeds on purpose.
	filteredTools struct{ baseTools }
)

func (filteredTools) NitrogenController() wiring.Controller { return toolsNamed("filtered") }

func toolsNamed(names ...runtime.ToolName) (c wiring.Controller) {
	for _, name := range names {
		c.Tools = append(c.Tools, wiring.Tool{Name: name, Handler: wiring.CallBare(func(context.Context) error { return nil })})
	}
	return c
}

func TestEmbeddedControllersMustBeServed(t *testing.T) {
	type given = []runtime.Controller
	filled := &pointerTools{new(true)}
	other := mt.Controller(toolsNamed("other"))
	changing := mt.Controller{Watch: func(func()) func() { return func() {} }}
	for _, c := range []struct {
		name        string
		controllers given
		// problem is empty for a server that starts.
		problem string
	}{
		{"the outer alone", given{outerTools{}}, "outerTools embeds runtime_test.baseTools, whose tools are not served: ping, pong;"},
		{"a pointer to it", given{&outerTools{}}, "not served: ping, pong;"},
		{"both", given{outerTools{}, baseTools{}}, ""},
		{"both, the inner promoted", given{outerTools{}, promotedTools{}}, ""},
		{"the outer promoted", given{struct{ outerTools }{}}, "not served: ping, pong;"},
		{"the outer in an interface", given{struct{ runtime.Controller }{outerTools{}}}, "not served: ping, pong;"},
		{"one tool replaced", given{outerTools{}, mt.Controller(toolsNamed("ping"))}, "not served: pong;"},
		{"no tools of its own", given{promotedTools{}}, ""},
		{"two levels down", given{deepEmbedder{}}, "deepEmbedder embeds runtime_test.baseTools"},
		{"an embedded pointer", given{pointerEmbedder{filled}}, "not served: pointed;"},
		{"a nil pointer", given{pointerEmbedder{}}, "embeds runtime_test.pointerTools, whose tools are not served;"},
		{"a nil pointer, and its like", given{pointerEmbedder{}, filled}, ""},
		{"an embedded interface", given{controllerHolder{other}}, "not served: other;"},
		{"an embedded interface, and its value", given{controllerHolder{other}, other}, ""},
		{"a nil interface", given{controllerHolder{}}, ""},
		{"tools yet to come", given{controllerHolder{changing}}, "embeds mcptest.Controller, whose tools are not served;"},
		{"a type that embeds itself", given{selfEmbedder{}}, ""},
		{"a method written by hand", given{filteredTools{}}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			server, err := runtime.NewServer("test", "1", runtime.WithControllers(c.controllers...))
			if c.problem != "" {
				mt.Contains(t, fmt.Sprint(err), c.problem)
				return
			}
			mt.Must(t, err)
			mt.Must(t, server.Shutdown(t.Context()))
		})
	}
}

// The methods below count as generated, since the directive after this comment names their file.

/*line nitrogen_gen.go:1*/

func (baseTools) NitrogenController() wiring.Controller        { return toolsNamed("ping", "pong") }
func (outerTools) NitrogenController() wiring.Controller       { return toolsNamed("outer") }
func (pointerEmbedder) NitrogenController() wiring.Controller  { return toolsNamed("outer") }
func (deepEmbedder) NitrogenController() wiring.Controller     { return toolsNamed("outer") }
func (selfEmbedder) NitrogenController() wiring.Controller     { return toolsNamed("outer") }
func (controllerHolder) NitrogenController() wiring.Controller { return toolsNamed("outer") }

func (p *pointerTools) NitrogenController() wiring.Controller {
	c := toolsNamed("pointed")
	c.Tools[0].Hidden = !*p.allowed
	return c
}
