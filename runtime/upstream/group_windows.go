package upstream

import (
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/windows"
)

// group is a command and the processes that it starts: here, a job object.
type group struct {
	job    windows.Handle
	leader *os.Process
}

func startGroup(command *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, err
	}
	if err := command.Start(); err != nil {
		_ = windows.CloseHandle(job)
		return group{}, err
	}
	// Where this fails, stop still ends the command itself.
	_ = command.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	return group{job, command.Process}, nil
}

// stop ends a group whose input is closed, once the command has exited or grace has passed.
func (g group) stop(exited <-chan struct{}, grace time.Duration) {
	select {
	case <-exited:
	case <-time.After(grace):
	}
	// Any of them may have ended already.
	_ = windows.TerminateJobObject(g.job, 1)
	_ = g.leader.Kill()
	_ = windows.CloseHandle(g.job)
}
