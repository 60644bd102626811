// Package runtime serves the controllers that `nitrogen generate` wires up,
// over stdio and Streamable HTTP, with a list of tools that follows each session.
//
// A tool is visible when it is not revoked, its switch is on, and every
// requirement holds. Listing and calling use the same rule, so what is listed
// is exactly what can be called. Handlers change their session through
// [ExecutionContext].
//
// Every request takes one way through the package:
//
//	transport   http.go, stdio.go
//	session     session.go: one read of the Store
//	mcp-go      mcpgo.go: parses, validates and dispatches the message
//	rule        rule.go
//	call        call.go: validate, claim, recheck, run the handler
//	commit      commit.go: one atomic update, then one notification
package runtime
