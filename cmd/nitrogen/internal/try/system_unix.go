//go:build unix

package try

import (
	"os"
	"syscall"
)

// ownGroup keeps a terminal's Ctrl-C from reaching a child.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// terminate asks a child to stop, along with what it has started, as go run does.
func terminate(child *os.Process) error { return syscall.Kill(-child.Pid, syscall.SIGTERM) }

func kill(child *os.Process) error { return syscall.Kill(-child.Pid, syscall.SIGKILL) }

func enableEscapeCodes(*os.File) bool { return true }
