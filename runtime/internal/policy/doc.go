// Package policy decides what a session may do. It has the catalogue of tools, a
// session's state and its stored form, the changes that calls make, and the one
// rule that says whether a tool is visible.
//
// It does no I/O and reads no clock, so each answer follows from its arguments.
package policy
