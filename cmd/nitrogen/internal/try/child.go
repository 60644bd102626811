package try

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// grace is how long a child has for each step of stopping.
const grace = 2 * time.Second

// child is a server that runs as a process. Reading and writing it exchange its messages.
type child struct {
	command *exec.Cmd
	screen  *screen
	timeout time.Duration
	// lost is called with the cause when the child's output ends.
	lost func(error)

	stdin  *os.File
	stdout *bufio.Reader
	// unread is the rest of the message that is being read.
	unread []byte
	// exited is closed when the process has ended and its stderr has been shown.
	exited chan struct{}
}

func startChild(cfg Config, screen *screen, lost func(error)) (*child, error) {
	childStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, childStdin.Close(), stdin.Close())
	}
	stderr := &lineWriter{emit: screen.log}
	command := exec.Command(cfg.Command[0], cfg.Command[1:]...)
	command.Stdin = childStdin
	command.Stdout = childStdout
	command.Stderr = stderr
	command.SysProcAttr = ownGroup()
	command.WaitDelay = grace
	if err := errors.Join(command.Start(), childStdin.Close(), childStdout.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the server: %w", err), stdin.Close(), stdout.Close())
	}
	c := &child{
		command: command, screen: screen, timeout: cfg.Timeout, lost: lost,
		stdin: stdin, stdout: bufio.NewReader(stdout), exited: make(chan struct{}),
	}
	go func() {
		_ = command.Wait() // ProcessState has the outcome
		stderr.flush()
		close(c.exited)
		// A process that the child has left behind may hold its output open.
		time.AfterFunc(grace, func() { _ = stdout.Close() })
	}()
	return c, nil
}

// Read yields the lines of output that are JSON, and shows the others, which are a common mistake.
func (c *child) Read(into []byte) (int, error) {
	for len(c.unread) == 0 {
		line, err := c.stdout.ReadBytes('\n')
		switch text := bytes.TrimSpace(line); {
		case bytes.HasPrefix(text, []byte("{")) && json.Valid(text):
			c.unread = line
		case len(text) > 0:
			c.screen.log("on stdout, and not a message: " + string(text))
		case err != nil:
			c.lost(c.fate("closed its output"))
			return 0, io.EOF
		}
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *child) Write(message []byte) (int, error) {
	_ = c.stdin.SetWriteDeadline(time.Now().Add(c.timeout)) // not every system has deadlines for pipes
	n, err := c.stdin.Write(message)
	if err != nil {
		err = c.fate("stopped reading its input")
		c.lost(err)
	}
	return n, err
}

// fate says how the child exited or, if it still runs, what it was seen to do.
func (c *child) fate(symptom string) error {
	if c.exitsSoon() {
		return fatalError{fmt.Errorf("the server has exited (%v)", c.command.ProcessState)}
	}
	return fatalError{errors.New("the server has " + symptom)}
}

// Close ends the child's input, and stops the child if that does not.
func (c *child) Close() error {
	err := c.stdin.Close()
	for _, stop := range []func(*os.Process) error{terminate, kill} {
		if c.exitsSoon() {
			return err
		}
		err = errors.Join(err, stop(c.command.Process))
	}
	return err
}

func (c *child) exitsSoon() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

// longestLogLine is the length at which a line that has not ended is shown anyway.
const longestLogLine = 64 << 10

// lineWriter passes on what is written to it, line by line.
type lineWriter struct {
	emit    func(line string)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		w.partial = append(w.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(w.partial) >= longestLogLine {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.emit(strings.TrimRight(string(w.partial), "\r\n"))
		w.partial = w.partial[:0]
	}
}
