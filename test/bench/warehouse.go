package bench

import (
	"github.com/nitrogen/nitrogen/runtime"
)

// Warehouse has a task that runs until shipped is closed.
type Warehouse struct {
	// packing gets a value from each handler that has begun to wait.
	packing chan struct{}
	shipped chan struct{}
}

// Ship sends an order out.
//
//mcp:tool task
func (w *Warehouse) Ship(ctx *runtime.ExecutionContext, in Order) (Receipt, error) {
	ctx.Progress(1, 2, "packing")
	w.packing <- struct{}{}
	select {
	case <-w.shipped:
		return place(in), nil
	case <-ctx.Done():
		return Receipt{}, ctx.Err()
	}
}
