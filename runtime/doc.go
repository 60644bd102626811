// Package runtime serves the controllers that `nitrogen generate` wires up,
// over stdio and Streamable HTTP, with a list of tools that follows each session.
//
// A tool is visible when it is not revoked, its switch is on, and every
// requirement holds. Listing and calling use the same rule, so what is listed
// is exactly what can be called. Handlers change their session through
// [ExecutionContext].
//
// # Reading the source
//
// Every request takes one way through the package. These files are its core:
//
//	transport   http.go, stdio.go
//	session     request.go: who calls, and one read of the Store
//	mcp-go      mcpgo.go: parses, validates and dispatches the message
//	rule        rule.go, over catalog.go and state.go
//	call        call.go: rate, validate, claim, recheck; then handler.go
//	commit      change.go, commit.go: one atomic update; then notify.go
//
// Each of the other files adds the one thing that it is named for.
package runtime
