// Package bench measures Nitrogen beside its peers. Run `make bench`.
package bench

//go:generate go tool nitrogen generate

import (
	"context"

	"github.com/nitrogen/nitrogen/runtime"
)

// Order is the input of every tool. Prose tags are the kind that all three read.
type Order struct {
	Customer string   `json:"customer" jsonschema:"who the order is for"`
	Quantity int      `json:"quantity" jsonschema:"how many are wanted"`
	Price    float64  `json:"price" jsonschema:"what one of them costs"`
	Express  bool     `json:"express" jsonschema:"whether to send it today"`
	Labels   []string `json:"labels" jsonschema:"what to print on the parcel"`
}

// Receipt is the result of every tool.
type Receipt struct {
	Customer string  `json:"customer"`
	Total    float64 `json:"total"`
}

func place(in Order) Receipt { return Receipt{in.Customer, float64(in.Quantity) * in.Price} }

// Shop has the tool that the benchmarks copy, and those that change the session.
type Shop struct{}

var customer = runtime.NewValue[string]("customer")

// Order places an order and returns its receipt.
//
//mcp:tool hidden groups=shop
func (Shop) Order(_ context.Context, in Order) (Receipt, error) { return place(in), nil }

// Browse is Order, as a tool that returns a stranger's text.
//
//mcp:tool hidden groups=shop taints=untrusted
func (Shop) Browse(_ context.Context, in Order) (Receipt, error) { return place(in), nil }

// Send is Order behind a confirmation that is always waived.
//
//mcp:tool hidden groups=shop confirm=untrusted waive=isKnown
func (Shop) Send(_ context.Context, in Order) (Receipt, error) { return place(in), nil }

func (Shop) isKnown(_ context.Context, in Order) (bool, error) { return in.Customer == "ann", nil }

// PaidOrder is an Order with its price in cents.
type PaidOrder struct {
	Order
	Cents uint `json:"cents" jsonschema:"default=750"`
}

// Spend is Order with a budget that is never reached.
//
//mcp:tool hidden groups=shop budget=cents:1000000000000/d
func (Shop) Spend(_ context.Context, in PaidOrder) (Receipt, error) { return place(in.Order), nil }

// Login shows the shop.
//
//mcp:tool enables=@shop disables=login
func (Shop) Login(ctx *runtime.ExecutionContext) error {
	customer.Set(ctx, "ann")
	return nil
}

// Logout hides it again.
//
//mcp:tool hidden groups=shop
func (Shop) Logout(ctx *runtime.ExecutionContext) error {
	ctx.ResetSession()
	return nil
}

// Toggle is Order, but also shows or hides that tool.
//
//mcp:tool hidden groups=shop
func (Shop) Toggle(ctx *runtime.ExecutionContext, in Order) (Receipt, error) {
	if in.Express {
		ctx.EnableTools(ToolOrder)
	} else {
		ctx.DisableTools(ToolOrder)
	}
	return place(in), nil
}
