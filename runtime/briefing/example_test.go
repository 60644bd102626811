package briefing_test

import (
	"fmt"
	"testing/fstest"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/briefing"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
)

func ExampleNew() {
	prompts := fstest.MapFS{ // usually an embed.FS
		"refunds.md":  {Data: []byte("---\ntags: [refund]\n---\nRefund only to the card that paid.")},
		"shipping.md": {Data: []byte("---\nsummary: How parcels are sent\n---\nUse the post.")},
	}
	gate, err := briefing.New(prompts)
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(gate, teashop.Store{}))
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	fmt.Println(c.Tools())
	fmt.Println(nitrotest.Call[string](c, briefing.ToolBeginSession, map[string]any{"task": "refund an order"}))
	fmt.Println(c.Tools())
	// Output:
	// [begin_session]
	// Follow these rules of the project.
	//
	// # Prompt: refunds
	//
	// Refund only to the card that paid.
	//
	// # Other prompts, for read_prompts
	//
	// - shipping: How parcels are sent
	// [browse login read_prompts]
}
