//go:build unix

package upstream_test

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/upstream"
)

// underShell makes the command a child of sh. The channel is closed when both have
// ended, which a pipe that they hold open tells.
func underShell(t *testing.T, config *upstream.Config) <-chan struct{} {
	pipe := t.TempDir() + "/pipe"
	mt.Must(t, syscall.Mkfifo(pipe, 0o600))
	config.Command = []string{"sh", "-c", `exec 9>"$1"; "$0"; true`, config.Command[0], pipe}
	ended := make(chan struct{})
	go func() {
		held, err := os.Open(pipe)
		if err != nil {
			t.Error(err)
			return
		}
		_, _ = io.Copy(io.Discard, held) // nothing is written
		_ = held.Close()
		close(ended)
	}()
	return ended
}

func TestCloseSignalsNoCommandThatEndsWithItsInput(t *testing.T) {
	config, diary := playing(t, "prompt")
	config.SetExitGrace(time.Hour)
	ended := underShell(t, &config)
	connect(t, config).Close()
	mt.Receive(t, ended, "the processes to end")
	mt.Equal(t, "diary", diary(), "start eof")
}

func TestCloseStopsTheWholeGroup(t *testing.T) {
	for _, part := range []string{"lingering", "stubborn"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			config, diary := playing(t, part)
			ended := underShell(t, &config)
			connect(t, config).Close()
			mt.Receive(t, ended, "the processes to end")
			mt.Equal(t, "diary", diary(), "start eof term")
		})
	}
}

func TestChildrenOfACommandThatDiesAreStopped(t *testing.T) {
	config, diary := playing(t, "faulty")
	pipe := t.TempDir() + "/pipe"
	mt.Must(t, syscall.Mkfifo(pipe, 0o600))
	// Only the first run has a child, which holds the pipe open.
	config.Command = []string{"sh", "-c", `[ -e "$DIARY" ] || { sleep 600 >"$1" & }; exec "$0"`, config.Command[0], pipe}
	config.SetExitGrace(time.Millisecond)
	c := through(t, config)
	held, err := os.Open(pipe)
	mt.Must(t, err)
	t.Cleanup(func() { mt.Must(t, held.Close()) })
	read := make(chan error, 1)
	go func() {
		_, err := io.ReadAll(held)
		read <- err
	}()
	c.WantError("up_die", nil, "did not answer")
	mt.Must(t, mt.Receive(t, read, "the child to end"))
	mt.Eventually(t, "a second start", func() bool { return strings.Count(diary(), "start") == 2 })
}
