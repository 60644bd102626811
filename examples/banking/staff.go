package main

import (
	"context"
	"log/slog"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/apikey"
)

const roleAdmin = "admin"

// backOffice is the service that holds the staff API key.
var backOffice = runtime.Identity{Issuer: apikey.Issuer, Subject: "back-office"}

// Staff holds the tools of the bank's own people. The role comes from their
// credentials, or from logging in as admin.
//
//mcp:controller roles=admin
type Staff struct {
	db     Database
	server *runtime.Server
}

// actor names who is calling: the verified caller or, failing that, the session's user.
func actor(ctx *runtime.ExecutionContext) string {
	if caller := ctx.Caller(); caller != nil {
		return caller.Subject
	}
	user, _ := currentUser.Get(ctx)
	return user
}

// aliases returns every name of whoever is calling, so that nobody is their own second person.
func aliases(ctx *runtime.ExecutionContext) []string {
	user, _ := currentUser.Get(ctx)
	return []string{actor(ctx), user}
}

// RefundTransaction reverses a transfer that has been paid.
//
//mcp:tool destructive idempotent rate=10/m timeout=5s
func (s *Staff) RefundTransaction(ctx context.Context, in TransferRef) (Transfer, error) {
	return updateTransfer(ctx, s.db, func(b *Books) (Transfer, error) { return b.Refund(in.ID) })
}

// Approvals lists large transfers.
type Approvals struct {
	Transfers []Transfer `json:"transfers"`
}

// ListApprovals lists the large transfers that wait for you as their second person.
//
//mcp:tool when=hasApprovals readonly
func (s *Staff) ListApprovals(ctx *runtime.ExecutionContext) (Approvals, error) {
	books, err := s.db.Read(ctx)
	if err != nil {
		return Approvals{}, err
	}
	return Approvals{books.Approvable(aliases(ctx)...)}, nil
}

// hasApprovals depends on the books, which other sessions change, so it is a
// condition and not a switch.
func (s *Staff) hasApprovals(ctx *runtime.ExecutionContext) (bool, error) {
	approvals, err := s.ListApprovals(ctx)
	if err == nil && len(approvals.Transfers) == 0 {
		return false, runtime.Because("no transfer waits for your approval")
	}
	return err == nil, err
}

// ApproveTransfer pays a large transfer that someone else has confirmed.
//
//mcp:tool when=hasApprovals destructive
func (s *Staff) ApproveTransfer(ctx *runtime.ExecutionContext, in TransferRef) (Transfer, error) {
	names := aliases(ctx)
	paid, err := updateTransfer(ctx, s.db, func(b *Books) (Transfer, error) { return b.Approve(in.ID, names...) })
	if err == nil {
		s.alert(ctx)
	}
	return paid, err
}

// clockIn notes the session in which a member of staff has logged in.
func (s *Staff) clockIn(ctx *runtime.ExecutionContext, name string) error {
	desk := string(ctx.Session())
	return s.db.Update(ctx, func(b *Books) error {
		b.Desks[name] = desk
		return nil
	})
}

// alert tells other staff to list their tools again. The money has moved by
// now, so a failure is logged and does not fail the call.
func (s *Staff) alert(ctx *runtime.ExecutionContext) {
	var staff []runtime.Target
	if caller := ctx.Caller(); caller == nil || caller.Identity != backOffice {
		staff = append(staff, backOffice)
	}
	books, err := s.db.Read(ctx)
	if err != nil {
		slog.Error("staff not alerted", "error", err)
		return
	}
	for _, desk := range books.Desks {
		if ref := runtime.SessionRef(desk); ref != ctx.Session() {
			staff = append(staff, ref)
		}
	}
	for _, target := range staff {
		if err := s.server.Refresh(ctx, target); err != nil {
			slog.Error("staff not alerted", "error", err)
		}
	}
}
