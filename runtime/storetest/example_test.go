package storetest_test

import (
	"testing"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/storetest"
)

// Call Run from a test of your own store.
func ExampleRun() {
	var t *testing.T // the test's

	store := runtime.NewMemoryStore(1000)
	storetest.Run(t, store, store)
}
