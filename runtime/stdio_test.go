package runtime_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func callLine(id int, tool string, args mt.Args) string {
	return mt.Message(mt.Legacy, id, "tools/call", mt.Args{"name": tool, "arguments": args}) + "\n"
}

func (r *rig) pipeIn(input string) string {
	var output mt.Log
	mt.Must(r.t, r.server.ServeStream(r.t.Context(), strings.NewReader(input), &output))
	return output.String()
}

func TestStreamFinishesCallsAtEndOfInput(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		slow := r.start().Run(func(ctx execution) error { <-time.After(5 * time.Second); return ctx.Err() })
		var input strings.Builder
		for id := range 20 {
			input.WriteString(callLine(id, "act", slow))
		}
		input.WriteString(strings.TrimSpace(callLine(99, "unlock", nil)))
		lines := strings.Split(r.pipeIn(input.String()), "\n")
		mt.Contains(t, lines[0], listChanged)
		mt.Contains(t, lines[1], `"id":99`)
		mt.Equal(t, "slow calls that succeeded", strings.Count(strings.Join(lines[2:], ""), `"done"`), 20)
	})
}

func TestStreamSurvivesBadLines(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		output := r.start().pipeIn("\r\n{nope\n[]\n" + strings.Repeat("x", 5<<20) + "\n" +
			`{"jsonrpc":"2.0","id":{},"method":"tools/list"}` + "\n" +
			`{"jsonrpc":"2.0","params":{"requestId":{}},"id":2,"method":"tools/list"}` + "\r\n")
		lines := strings.Split(strings.TrimSpace(output), "\n")
		mt.Equal(t, "replies", len(lines), 5)
		for i, want := range []string{"-32700", "-32600", "larger than 4194304 bytes", "Invalid request id", `"name":"act"`} {
			mt.Contains(t, lines[i], want)
		}
	})
}

func TestStreamCancellation(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		blocked := r.start().Do(func(ctx execution) { <-ctx.Done() })
		output := r.pipeIn(callLine(1, "act", blocked) + callLine(1, "act", nil) +
			mt.Message(mt.Legacy, nil, "notifications/cancelled", mt.Args{"requestId": 1}))
		mt.Equal(t, "output", output, `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"The request id is already in use."}}`+"\n")
	})
}

func TestStreamDrainsWhenItsContextEnds(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		ctx, cancel := context.WithCancel(t.Context())
		c := mt.Pipe(t, func(_ context.Context, in io.Reader, out io.Writer) error { return r.server.ServeStream(ctx, in, out) }, mt.Legacy)
		var running execution
		finish := r.hold(c, "act", func(ctx execution) { running = ctx })
		cancel()
		synctest.Wait()
		mt.Must(t, running.Err())
		mt.Equal(t, "the running call", finish().OK(), true)
	})
}

func TestPrintsDoNotReachTheProtocol(t *testing.T) {
	const child = "NITROGEN_TEST_SERVE_STDIO"
	if os.Getenv(child) != "" {
		early := log.New(os.Stdout, "", 0)
		server, err := runtime.NewServer("test", "1", runtime.WithControllers(mt.Controller{Tools: []wiring.Tool{{
			Name: "chatty", Handler: wiring.CallBare(func(context.Context) error {
				early.Print("logging")
				_, err := fmt.Println("debugging")
				return err
			}),
		}}}))
		mt.Must(t, err)
		mt.Must(t, server.ServeStdio(t.Context()))
		early.Print("afterwards")
		mt.Must(t, os.Stdout.Close()) // the test framework's own report is not under test
		return
	}
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	var stderr mt.Log
	command.Env, command.Stdin, command.Stderr = append(os.Environ(), child+"=1"), strings.NewReader(callLine(1, "chatty", nil)), &stderr
	stdout, err := command.Output()
	mt.Must(t, err)
	mt.Equal(t, "stdout", string(stdout), `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"OK"}]}}`+"\nafterwards\n")
	mt.Contains(t, stderr.String(), "logging", "debugging")
}

// deafClient sends calls and reads nothing until it is told to.
func (r *rig) deafClient(ctx context.Context, calls int) (runs *atomic.Int64, output *io.PipeReader, served chan error) {
	runs = new(atomic.Int64)
	large := strings.Repeat("x", 100<<10)
	r.serve(mt.Controller{Tools: []wiring.Tool{{Name: "large", Handler: wiring.CallNoInput(func(context.Context) (string, error) {
		runs.Add(1)
		return large, nil
	})}}})
	var input strings.Builder
	for id := range calls {
		input.WriteString(callLine(id, "large", nil))
	}
	output, writer := io.Pipe()
	r.t.Cleanup(func() { mt.Must(r.t, output.Close()) })
	served = make(chan error, 1)
	go func() {
		served <- errors.Join(r.server.ServeStream(ctx, strings.NewReader(input.String()), writer), writer.Close())
	}()
	synctest.Wait()
	return runs, output, served
}

func TestClientThatReadsNothingIsHeldBack(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		const calls = 400
		runs, output, served := r.deafClient(t.Context(), calls)
		if n := runs.Load(); n > calls/2 {
			t.Fatalf("%d calls ran while no reply was read", n)
		}
		replies, err := io.ReadAll(output)
		mt.Must(t, errors.Join(err, <-served))
		mt.Equal(t, "results once it reads", bytes.Count(replies, []byte(`"result"`)), calls)
	})
}

func TestClientThatReadsNothingIsCutOff(t *testing.T) {
	for _, stopped := range []bool{false, true} {
		bubble(t, func(t *testing.T, r *rig) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			start := time.Now()
			_, _, served := r.deafClient(ctx, 4000)
			if stopped {
				pass(20 * time.Second)
				stop()
			}
			mt.Contains(t, fmt.Sprint(<-served), "the client has not read a message for 30s")
			mt.Equal(t, "wait on the fake clock", time.Since(start), 30*time.Second)
		})
	}
}
