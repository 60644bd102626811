package main

import "context"

// Public holds the tools that anyone may use. They take a plain context, since
// they have no use for the session.
type Public struct{}

// Question is a frequently asked question.
type Question struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// FAQ lists the bank's answers to common questions.
type FAQ struct {
	Questions []Question `json:"questions"`
}

// GetFAQ answers common questions about the bank.
//
//mcp:tool title="Frequently asked questions" readonly
func (Public) GetFAQ(context.Context) (FAQ, error) {
	return FAQ{[]Question{
		{"How do I log in?", "Call login with your username and the six-digit code from your authenticator app."},
		{"How do I send money?", "Log in, call initiate_transfer, check what it returns, then call confirm_transfer."},
		{"What if I enter a wrong code?", "After five wrong codes the user is locked for 15 minutes."},
	}}, nil
}

// Rates are yearly interest rates in basis points: 250 is 2.5%.
type Rates struct {
	Savings      int `json:"savings_bps"`
	PersonalLoan int `json:"personal_loan_bps"`
}

// GetPublicRates gives today's interest rates.
//
//mcp:tool readonly
func (Public) GetPublicRates(context.Context) (Rates, error) {
	return Rates{Savings: 250, PersonalLoan: 790}, nil
}
