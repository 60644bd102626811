package main

import (
	"crypto/rand"
	"errors"

	"github.com/nitrogen/nitrogen/runtime"
)

// application is the loan that the session has applied for.
var application = runtime.NewValue[Loan]("loan")

// Loans takes a customer through one application. The workflow orders the
// conversation; what must hold across sessions is in the books.
//
//mcp:controller hidden groups=loans
//mcp:workflow loan states=new,applied,verified,rejected,documented,approved
type Loans struct{ db Database }

// LoanInput describes the loan wanted.
type LoanInput struct {
	// Account is the customer's account to pay it into.
	Account string `json:"account"`
	// Amount is in cents, from 100.00 to 5,000.00.
	Amount Cents `json:"amount_cents" jsonschema:"minimum=10000,maximum=500000"`
}

// ApplyForLoan starts an application for a personal loan.
//
//mcp:tool from=new to=applied
func (l *Loans) ApplyForLoan(ctx *runtime.ExecutionContext, in LoanInput) (Loan, error) {
	user, err := whoIs(ctx)
	if err != nil {
		return Loan{}, err
	}
	books, err := l.db.Read(ctx)
	if err != nil {
		return Loan{}, err
	}
	loan := Loan{ID: rand.Text(), Owner: user, Account: in.Account, Amount: in.Amount}
	application.Set(ctx, loan)
	return loan, books.CheckLoan(loan)
}

// IdentityInput proves who the applicant is.
type IdentityInput struct {
	// Passport is the number of the passport on file. The demo user's is P1234567.
	Passport string `json:"passport_number" jsonschema:"pattern=^P[0-9]{7}$"`
}

// IdentityCheck is the outcome of verify_identity.
type IdentityCheck struct {
	Verified bool `json:"verified"`
}

// VerifyIdentity checks the applicant's passport. A wrong number rejects the application.
//
//mcp:tool from=applied to=verified,rejected
func (l *Loans) VerifyIdentity(ctx *runtime.ExecutionContext, in IdentityInput) (IdentityCheck, error) {
	user, err := whoIs(ctx)
	if err != nil {
		return IdentityCheck{}, err
	}
	verified := in.Passport == users[user].passport
	if !verified {
		ctx.Transition(LoanRejected)
	}
	return IdentityCheck{verified}, nil
}

// DocumentsInput lists what supports the application.
type DocumentsInput struct {
	// Documents names the proofs of income, such as "payslip-november.pdf".
	Documents []string `json:"documents" jsonschema:"minItems=1,maxItems=10,maxLength=200"`
}

// UploadDocuments attaches proof of income to the application.
//
//mcp:tool from=verified to=documented
func (l *Loans) UploadDocuments(ctx *runtime.ExecutionContext, in DocumentsInput) (Loan, error) {
	loan, ok := application.Get(ctx)
	if !ok {
		return Loan{}, errNoApplication
	}
	loan.Documents = in.Documents
	application.Set(ctx, loan)
	return loan, nil
}

var errNoApplication = errors.New("there is no application")

// SubmitFinalApproval binds the customer to the loan and pays it out.
//
//mcp:tool from=documented to=approved destructive
//mcp:assert after=verify_identity
func (l *Loans) SubmitFinalApproval(ctx *runtime.ExecutionContext) (Loan, error) {
	loan, ok := application.Get(ctx)
	if !ok {
		return Loan{}, errNoApplication
	}
	return loan, l.db.Update(ctx, func(b *Books) error { return b.Lend(loan) })
}
