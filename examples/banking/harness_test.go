package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

const staffKey = "a-staff-key-for-the-tests"

// binary is the bank as it ships.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "banking")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "banking.exe")
	build := exec.Command("go", "build", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

// process is a bank that serves HTTP.
type process struct {
	command *exec.Cmd
	url     string
	log     mt.Log
}

var servingAt = regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`)

func startBank(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{command: exec.Command(binary, append(args, "-http", "127.0.0.1:0")...)}
	p.command.Env = []string{"BANK_STAFF_KEY=" + staffKey}
	stderr, writer := io.Pipe()
	p.command.Stderr = io.MultiWriter(&p.log, writer)
	mt.Must(t, p.command.Start())
	t.Cleanup(func() {
		_ = p.signal(syscall.SIGKILL) // the test may have stopped it
		mt.Must(t, writer.Close())
	})
	serving := make(chan string, 1)
	go func() {
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if url := servingAt.FindString(lines.Text()); url != "" {
				serving <- url
			}
		}
	}()
	p.url = mt.Receive(t, serving, "the bank to listen")
	return p
}

func (p *process) signal(signal os.Signal) error {
	if err := p.command.Process.Signal(signal); err != nil {
		return err
	}
	return p.command.Wait()
}

func named() map[string]string { return map[string]string{"X-Session-Id": rand.Text()} }

// connector opens a new session. Over HTTP all of them are with one bank.
type connector func(...client.ClientOption) *mt.Client

// eachWay runs a test over stdio and HTTP, with a client of each era.
func eachWay(t *testing.T, test func(*testing.T, connector), args ...string) {
	t.Helper()
	for _, version := range []string{mt.Legacy, mt.Modern} {
		t.Run("stdio/"+version, func(t *testing.T) {
			test(t, func(options ...client.ClientOption) *mt.Client {
				return mt.Connect(t, transport.NewStdioWithOptions(binary, nil, args, transport.WithCommandFunc(
					func(ctx context.Context, name string, _, args []string) (*exec.Cmd, error) {
						command := exec.CommandContext(ctx, name, args...)
						command.Env = []string{}
						return command, nil
					})), version, options...)
			})
		})
		t.Run("http/"+version, func(t *testing.T) {
			bank := startBank(t, args...)
			test(t, func(options ...client.ClientOption) *mt.Client {
				var headers map[string]string
				if version == mt.Modern {
					headers = named()
				}
				c := mt.Dial(t, mt.Web(t), bank.url, version, headers, options...)
				mt.Equal(t, "version", c.ProtocolVersion(), version)
				return c
			})
		})
	}
}

func credentials(t *testing.T, user string) mt.Args {
	t.Helper()
	code, err := currentCode(user, time.Now())
	mt.Must(t, err)
	return mt.Args{"username": user, "otp": code}
}
