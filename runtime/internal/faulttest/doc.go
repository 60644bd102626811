// Package faulttest runs two replicas over a store that is made to fail, with seeded
// clients, and holds them to these promises:
//
//   - Once a client has been told that a removal ran, no later call of that tool runs.
//   - A grant that was reported as dropped is absent.
//   - An exclusive step that reported success is never overwritten.
//   - A guarded call that is sent after a tainting handler has begun runs only with a yes or a waiver.
//   - A yes runs its handler at most once.
//   - A budget is not exceeded in any span.
//   - No handler starts on a switch or a role that has lapsed.
//
// For a long run:
//
//	go test ./runtime/internal/faulttest -steps 1000000 -timeout 1h
package faulttest
