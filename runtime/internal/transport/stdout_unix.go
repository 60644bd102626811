//go:build unix

package transport

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// TakeStdout returns the one way to the process's standard output. Until restore is
// called, all else that is written there goes to standard error, even through a
// logger that was made earlier, a child process or C code.
func TakeStdout() (_ io.Writer, restore func() error, _ error) {
	stdout := int(os.Stdout.Fd())
	own, err := unix.FcntlInt(uintptr(stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(own), os.Stdout.Name())
	if err := unix.Dup2(int(os.Stderr.Fd()), stdout); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, func() error { return errors.Join(unix.Dup2(own, stdout), file.Close()) }, nil
}
