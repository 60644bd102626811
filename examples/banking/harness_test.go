package main

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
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
	if err := mt.BuildTo(binary, ".", "."); err != nil {
		panic(err)
	}
	m.Run()
}

func startBank(t *testing.T, args ...string) *mt.Process {
	t.Helper()
	command := exec.Command(binary, append(args, "-http", "127.0.0.1:0")...)
	command.Env = []string{"BANK_STAFF_KEY=" + staffKey}
	return mt.Start(t, command)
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
				c := mt.Dial(t, mt.Web(t), bank.URL, version, headers, options...)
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

// awaitToolsAndResources takes the two notifications of a login or a logout.
// The resources change because they hold the view of the balances.
func awaitToolsAndResources(c *mt.Client) {
	c.AwaitChange()
	c.AwaitChange()
}
