//go:build !unix && !windows

package upstream

import (
	"os/exec"
	"time"
)

// group is the command alone, on a system where its children cannot be found.
type group struct{ command *exec.Cmd }

func startGroup(command *exec.Cmd) (group, error) { return group{command}, command.Start() }

// stop kills a command whose input is closed, unless it exits within grace.
func (g group) stop(exited <-chan struct{}, grace time.Duration) {
	select {
	case <-exited:
	case <-time.After(grace):
		_ = g.command.Process.Kill() // it may have ended just now
	}
}
