// Package reasons names why a call ended as it did, in the words of the audit log.
package reasons

import "context"

// Reason is the outcome of a call, or the cause of a refusal.
type Reason string

// The outcomes of a handler that ran.
const (
	OK            Reason = "ok"
	Failed        Reason = "failed"
	Panicked      Reason = "panicked"
	TimedOut      Reason = "timed out"
	Cancelled     Reason = "cancelled"
	Asked         Reason = "asked for input"
	Declined      Reason = "declined"
	CannotAsk     Reason = "cannot ask"
	InvalidResult Reason = "invalid result"
	Misused       Reason = "misused its session"
	NotUpdated    Reason = "session not updated"
	GrantsDropped Reason = "grants dropped"
)

// What keeps a tool from being visible. A refusal never gives these away.
const (
	NoSuchTool      Reason = "no such tool"
	Revoked         Reason = "revoked"
	SwitchedOff     Reason = "switched off"
	WrongState      Reason = "wrong workflow state"
	Gate            Reason = "gate"
	RoleMissing     Reason = "role missing"
	ScopeMissing    Reason = "scope missing"
	ConditionNotMet Reason = "condition not met"
	Assertion       Reason = "assertion"
)

// The other causes of a refusal.
const (
	// Authentication is followed by a colon and the authenticator's error.
	Authentication   Reason = "authentication"
	UnknownSession   Reason = "unknown session"
	NoSession        Reason = "no session"
	SessionBusy      Reason = "session busy"
	StoreFailed      Reason = "store failed"
	MalformedCall    Reason = "malformed call"
	BriefingFirst    Reason = "briefing first"
	HeaderMismatch   Reason = "header mismatch"
	BadRequestState  Reason = "bad request state"
	InvalidArguments Reason = "invalid arguments"
	RateLimit        Reason = "rate limit"
)

type listenerKey struct{}

// Listen returns a context whose refusals go to hear. It lets nitrotest learn
// what the reply must not give away.
func Listen(ctx context.Context, hear func(name string, reason Reason)) context.Context {
	return context.WithValue(ctx, listenerKey{}, hear)
}

// Tell passes a refusal to the context's listener, if it has one.
func Tell(ctx context.Context, name string, reason Reason) {
	if hear, ok := ctx.Value(listenerKey{}).(func(string, Reason)); ok {
		hear(name, reason)
	}
}
