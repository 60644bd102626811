package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"

	"github.com/nitrogen/nitrogen/runtime"
)

// pendingTransfer is the transfer that waits for confirm_transfer.
var pendingTransfer = runtime.NewValue[Transfer]("transfer")

// Accounts holds the tools of a customer who has logged in.
//
//mcp:controller hidden
type Accounts struct {
	db    Database
	staff *Staff
}

// Balances lists a customer's accounts.
type Balances struct {
	Accounts []Account `json:"accounts"`
}

// ViewBalances lists the customer's accounts.
//
//mcp:tool groups=accounts readonly ui=resource:balances
func (a *Accounts) ViewBalances(ctx *runtime.ExecutionContext) (Balances, error) {
	user, err := whoIs(ctx)
	if err != nil {
		return Balances{}, err
	}
	books, err := a.db.Read(ctx)
	if err != nil {
		return Balances{}, err
	}
	return Balances{books.AccountsOf(user)}, nil
}

// TransferInput describes a transfer.
type TransferInput struct {
	// From is the customer's account to pay from, such as "demo-checking".
	From string `json:"from"`
	// To is the account to pay, such as "demo-savings" or "city-power".
	To string `json:"to"`
	// Amount is in cents: 1250 is 12.50.
	Amount Cents `json:"amount_cents" jsonschema:"minimum=1"`
}

// InitiateTransfer prepares a transfer, in place of any that is pending.
// No money moves until confirm_transfer is called, within five minutes.
//
//mcp:tool groups=accounts enables=@pending for=5m exclusive
func (a *Accounts) InitiateTransfer(ctx *runtime.ExecutionContext, in TransferInput) (Transfer, error) {
	user, err := whoIs(ctx)
	if err != nil {
		return Transfer{}, err
	}
	books, err := a.db.Read(ctx)
	if err != nil {
		return Transfer{}, err
	}
	transfer := Transfer{ID: rand.Text(), Owner: user, From: in.From, To: in.To, Amount: in.Amount, Status: StatusPending}
	if err := books.Check(transfer); err != nil {
		return Transfer{}, err
	}
	pendingTransfer.Set(ctx, transfer)
	return transfer, nil
}

// TransferRef names a transfer.
type TransferRef struct {
	// ID is the transfer's id.
	ID string `json:"transfer_id"`
}

// askAboutPayee has the customer agree to a first payment to someone.
func (a *Accounts) askAboutPayee(ctx *runtime.ExecutionContext, t Transfer) error {
	books, err := a.db.Read(ctx)
	if err != nil || books.KnowsPayee(t) {
		return err
	}
	// The directive's confirm would show only the transfer's id.
	return runtime.Confirm(ctx, fmt.Sprintf(
		"You have never paid %s. Pay it %d.%02d from %s? (Transfer %s)", t.To, t.Amount/100, t.Amount%100, t.From, t.ID))
}

// ConfirmTransfer pays the pending transfer. The customer is asked first if the
// payee is new. One of 10,000.00 or more then waits until staff approve it.
//
//mcp:tool groups=pending disables=@pending destructive idempotent
//mcp:assert after=login,initiate_transfer
func (a *Accounts) ConfirmTransfer(ctx *runtime.ExecutionContext, in TransferRef) (Transfer, error) {
	transfer, ok := pendingTransfer.Get(ctx)
	if !ok || transfer.ID != in.ID {
		return Transfer{}, errors.New("that is not the pending transfer; use the id from the last initiate_transfer")
	}
	if err := a.askAboutPayee(ctx, transfer); err != nil {
		return Transfer{}, err
	}
	// A tool that disables itself runs once at a time, and the rival then finds
	// it gone. A crash could still run it twice, so Confirm also goes by the id.
	transfer.ConfirmedBy = actor(ctx)
	confirmed, err := updateTransfer(ctx, a.db, func(b *Books) (Transfer, error) { return b.Confirm(transfer) })
	if confirmed.Status == StatusAwaitingApproval {
		a.staff.alert(ctx)
	}
	ctx.Audit(slog.String("transfer", transfer.ID))
	pendingTransfer.Delete(ctx) // dropped, like the directive's effects, if the call fails
	return confirmed, err
}
