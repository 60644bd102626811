// Package wire reads MCP messages and writes their replies. All adaptation to
// mcp-go's server is here.
//
// [Read] makes a [Request] of a message, and [Protocol.Answer] returns its [Reply].
// There are two ways to an answer, and both call the same [Service]:
//
//	direct.go   A well-formed tools/list or tools/call. encode.go writes the reply.
//	mcpgo.go    Everything else, and all that a server with mcp-go hooks or tracing
//	            is sent. mcp-go checks the message and writes the reply.
//
// Encoded bytes are never edited: a reply is written whole, by one or the other.
package wire
