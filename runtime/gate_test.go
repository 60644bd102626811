package runtime_test

import (
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

var gatedTools = append([]wiring.Tool{{Name: "enter", Gate: true}}, standardTools...)

func TestGate(t *testing.T) {
	eachWayUnstarted(t, func(t *testing.T, r *rig) {
		c := r.serve(r.Controller(gatedTools...)).connect()
		c.WantTools("enter")
		c.WantRefused("public")
		c.WantError("enter", r.Run(func(execution) error { return errBoom }), "boom")
		c.WantTools("enter")
		r.wantChanges(c, 0)

		c.Call("enter", nil)
		r.wantChanges(c, 1)
		c.WantTools(guestTools)
		c.WantRefused("enter")
		r.connect().WantTools("enter")

		finish := r.hold(c, "public", enable("secret"))
		c.Call("act", r.Do(reset))
		r.wantChanges(c, 1)
		c.WantTools("enter")
		finish().WantError(t, "grants were dropped")
	})
}

func TestGateThatNoSessionCouldPass(t *testing.T) {
	_, err := runtime.NewServer("test", "1", runtime.WithControllers(new(mt.Scripts).Controller(gatedTools...)), runtime.WithDefaultVisibleTools("act"))
	mt.Contains(t, err.Error(), "no gate tool starts visible")
}
