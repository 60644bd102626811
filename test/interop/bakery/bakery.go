// Package bakery has tasks that run for as long as a test wants.
package bakery

//go:generate go tool nitrogen generate

import (
	"github.com/nitrogen/nitrogen/runtime"
)

// Bakery bakes until Baked is closed.
type Bakery struct {
	Baked chan struct{}
	// Stopped gets the name of each loaf whose handler was told to stop.
	Stopped chan string
}

// New returns a bakery whose loaves are not done yet.
func New() *Bakery {
	return &Bakery{Baked: make(chan struct{}), Stopped: make(chan string, 1)}
}

// Order names a loaf.
type Order struct {
	Name string `json:"name"`
}

// Loaf is a result with an output schema.
type Loaf struct {
	Name  string `json:"name"`
	Grams int    `json:"grams"`
}

// Bake bakes a loaf of the usual size.
//
//mcp:tool task
func (b *Bakery) Bake(ctx *runtime.ExecutionContext, in Order) (Loaf, error) {
	ctx.Progress(1, 2, "in the oven")
	select {
	case <-b.Baked:
		return Loaf{Name: in.Name, Grams: 800}, nil
	case <-ctx.Done():
		b.Stopped <- in.Name
		return Loaf{}, ctx.Err()
	}
}

//mcp:question
type size struct {
	Grams int `json:"grams"`
}

// BakeToSize asks how large the loaf is to be.
//
//mcp:tool task
func (*Bakery) BakeToSize(ctx *runtime.ExecutionContext, in Order) (Loaf, error) {
	answer, err := runtime.Ask[size](ctx, "How large?")
	return Loaf{Name: in.Name, Grams: answer.Grams}, err
}
