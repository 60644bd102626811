//go:build !unix

package transport

import (
	"io"
	"os"
)

// TakeStdout returns the one way to the process's standard output. Until restore is
// called, all else that is written to [os.Stdout] goes to standard error. The file is
// changed in place, so that holds for a logger that was made earlier too.
func TakeStdout() (_ io.Writer, restore func() error, _ error) {
	stdout, own := os.Stdout, *os.Stdout
	*stdout = *os.Stderr
	return &own, func() error {
		*stdout = own
		return nil
	}, nil
}
