package main

import (
	"context"
	_ "embed"
)

//go:embed balances.html
var balancesHTML string

// BalancesView shows the result of view_balances as a table.
//
//mcp:resource name=balances uri=ui://bank/balances groups=accounts border
func (a *Accounts) BalancesView(context.Context) (string, error) {
	return balancesHTML, nil
}
