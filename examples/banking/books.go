package main

import (
	"errors"
	"fmt"
	"slices"
)

// Cents is an amount of money in cents.
type Cents int64

// Account is a bank account.
type Account struct {
	ID      string `json:"id"`
	Owner   string `json:"owner"`
	Balance Cents  `json:"balance_cents"`
}

// Status is how far a transfer has come.
type Status string

// The statuses of a transfer.
const (
	StatusPending Status = "pending"
	StatusPaid    Status = "paid"
)

// Transfer moves money between two accounts.
type Transfer struct {
	ID     string `json:"transfer_id"`
	Owner  string `json:"owner"`
	From   string `json:"from"`
	To     string `json:"to"`
	Amount Cents  `json:"amount_cents"`
	Status Status `json:"status"`
}

// Books are all of the bank's data. They know nothing of MCP.
type Books struct {
	Accounts []Account
	// Transfers holds the confirmed transfers by id.
	Transfers map[string]Transfer
	Strikes   map[string]Strikes
}

func openingBooks() *Books {
	return &Books{
		Accounts: []Account{
			{"demo-checking", "demo", 2_500_00},
			{"demo-savings", "demo", 40_000_00},
			{"demo2-checking", "demo2", 300_00},
			{"city-power", "utility", 0},
		},
		Transfers: map[string]Transfer{},
		Strikes:   map[string]Strikes{},
	}
}

// AccountsOf returns a user's accounts.
func (b *Books) AccountsOf(user string) []Account {
	return slices.DeleteFunc(slices.Clone(b.Accounts), func(a Account) bool { return a.Owner != user })
}

func (b *Books) account(id string) *Account {
	if i := slices.IndexFunc(b.Accounts, func(a Account) bool { return a.ID == id }); i >= 0 {
		return &b.Accounts[i]
	}
	return nil
}

// Check says why a transfer could not be paid now.
func (b *Books) Check(t Transfer) error {
	switch from := b.account(t.From); {
	case from == nil || from.Owner != t.Owner:
		return fmt.Errorf("%q is not one of your accounts; view_balances lists them", t.From)
	case b.account(t.To) == nil:
		return fmt.Errorf("there is no account %q", t.To)
	case t.From == t.To:
		return errors.New("from and to are the same account")
	case from.Balance < t.Amount:
		return fmt.Errorf("%s holds only %d cents", from.ID, from.Balance)
	}
	return nil
}

// Pay moves the money, once for each transfer id.
func (b *Books) Pay(t Transfer) (Transfer, error) {
	if earlier, ok := b.Transfers[t.ID]; ok {
		return earlier, nil
	}
	if err := b.Check(t); err != nil {
		return Transfer{}, err
	}
	b.account(t.From).Balance -= t.Amount
	b.account(t.To).Balance += t.Amount
	t.Status = StatusPaid
	b.Transfers[t.ID] = t
	return t, nil
}
