package try

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// onTerminal runs the command against the plain server, on a pseudo-terminal of its own.
// Its input is that terminal too, unless there is a script.
func onTerminal(t *testing.T, binary string, script io.Reader, env ...string) (r *trial, terminal *os.File) {
	t.Helper()
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	mt.Must(t, err)
	mt.Must(t, unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN)
	mt.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	mt.Must(t, err)
	t.Cleanup(func() { _, _ = terminal.Close(), keys.Close() })

	command := exec.CommandContext(t.Context(), binary, "try", "--", os.Args[0], serveFlag)
	command.Env = append(append(os.Environ(), "TERM=xterm", "NO_COLOR="), env...)
	command.Stdin = terminal
	if script != nil {
		command.Stdin = script
	}
	command.Stdout = terminal
	command.Stderr = terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	mt.Must(t, command.Start())
	r = &trial{t: t, stdin: keys, done: make(chan error, 1)}
	go func() { r.done <- command.Wait() }()
	go func() { _, _ = io.Copy(&r.stdout, keys) }()
	return r, terminal
}

func isCooked(t *testing.T, terminal *os.File) bool {
	t.Helper()
	state, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	mt.Must(t, err)
	return state.Lflag&unix.ICANON != 0
}

func TestOnATerminal(t *testing.T) {
	const up, ready = "\x1b[A", "\x1b[1m> "
	binary := mt.Build(t, "./cmd/nitrogen")

	t.Run("keys", func(t *testing.T) {
		r, terminal := onTerminal(t, binary, nil)
		r.send("", ready)
		r.send("ec\t\t", "pin= count= region=")
		r.send("p\t007 r\tn\t\r", `{"pin":"007","region":"north"}`+"\r\n", ready)
		r.send("abandoned", "abandoned")
		r.send("\x03", ready)
		r.send(up+"\r", `{"pin":"007","region":"north"}`, ready)

		r.send("sure\r", "[y/N]")
		r.send("what\r", "must be y or n", "[y/N]")
		r.send("\r", `accept {"sure":false}`, ready)
		r.send(up+"\r", "[y/N]") // the answers are not in the history
		r.send("\x04", "decline", ready)

		r.send("wait\r", eraseLine+"\x1b[2m... 1/4 waiting")
		r.send("\x03", "cancelled", ready)
		r.send("stopped\r", "the handler was cancelled", ready)
		r.send("codes\r", "\x1b[31merror: "+escapedCodes, "\x1b[32m+new", ready)
		r.send("echo pin="+strings.Repeat("x", editorLimit)+"\r", "must be shorter", ready)
		r.send("\x04")
		mt.Equal(t, "the error", r.outcome(), "")
		mt.Equal(t, "the terminal is restored", isCooked(t, terminal), true)
	})

	t.Run("a death, without colour", func(t *testing.T) {
		r, terminal := onTerminal(t, binary, nil, "NO_COLOR=1")
		r.send("", "> ")
		r.send("die\r", "last words"+escapedCodes, "nitrogen: the server has exited (exit status 3)")
		mt.Equal(t, "the error", r.outcome(), "exit status 1")
		mt.Equal(t, "the terminal is restored", isCooked(t, terminal), true)
		mt.Equal(t, "a colour", regexp.MustCompile(`\x1b\[\d*m`).FindString(r.stdout.String()), "")
	})

	t.Run("a signal spares the server", func(t *testing.T) {
		r, _ := onTerminal(t, binary, strings.NewReader("wait\nstopped\n"))
		r.send("", "waiting")
		r.send("\x03", "cancelled", "the handler was cancelled", "1 line failed")
		mt.Equal(t, "the error", r.outcome(), "exit status 1")
	})
}
