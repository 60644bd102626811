// Package runtime serves the controllers that `nitrogen generate` wires up,
// over stdio and Streamable HTTP, with a list of tools that follows each session.
//
// A tool is visible when it is not revoked, its switch is on, and every
// requirement holds. Listing and calling use the same rule, so what is listed
// is exactly what can be called. Handlers change their session through
// [ExecutionContext].
//
// To read the source, start with docs/architecture.md, and then call.go.
package runtime
