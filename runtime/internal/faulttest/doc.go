// Package faulttest runs two replicas over a store that is made to fail, with seeded
// clients, and holds them to three promises:
//
//   - Once a client has been told that a removal ran, no later call of that tool runs.
//   - A grant that was reported as dropped is absent.
//   - An exclusive step that reported success is never overwritten.
//
// For a long run:
//
//	go test ./runtime/internal/faulttest -steps 1000000 -timeout 1h
package faulttest
