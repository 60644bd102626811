package try

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/server"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// serveFlag makes the test binary a plain mcp-go server on stdio.
const serveFlag = "-serve-plain"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == serveFlag {
		if server.ServeStdio(plainServer()) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func plainOnStdio() Config { return Config{Command: []string{os.Args[0], serveFlag}} }

// transcript collects output while a test reads it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
	// seen is how much of the text await has passed.
	seen int
}

func (o *transcript) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await waits for each of the parts to be printed, in order, after those that it has seen before.
func (o *transcript) await(t *testing.T, parts ...string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the output was %q", o)
		}
	}()
	for _, part := range parts {
		mt.Eventually(t, fmt.Sprintf("%q", part), func() bool { return strings.Contains(o.String()[o.seen:], part) })
		o.seen += strings.Index(o.String()[o.seen:], part) + len(part)
	}
}

// trial is a run whose input stays open.
type trial struct {
	t          *testing.T
	stdin      io.WriteCloser
	stdout     transcript
	stderr     transcript
	interrupts chan os.Signal
	done       chan error
}

func begin(t *testing.T, cfg Config) *trial {
	t.Helper()
	input, stdin, err := os.Pipe()
	mt.Must(t, err)
	t.Cleanup(func() { _, _ = stdin.Close(), input.Close() })
	r := &trial{t: t, stdin: stdin, interrupts: make(chan os.Signal), done: make(chan error, 1)}
	cfg.Stdin = input
	cfg.Stdout = &r.stdout
	cfg.Stderr = &r.stderr
	cfg.Interrupts = r.interrupts
	cfg.Timeout = cmp.Or(cfg.Timeout, time.Minute)
	go func() { r.done <- Run(t.Context(), cfg) }()
	return r
}

// send writes to the input, and waits for the parts.
func (r *trial) send(text string, parts ...string) {
	r.t.Helper()
	_, err := io.WriteString(r.stdin, text)
	mt.Must(r.t, err)
	r.stdout.await(r.t, parts...)
}

// outcome waits for the run to end, and returns its error as text.
func (r *trial) outcome() string {
	r.t.Helper()
	if err := mt.Receive(r.t, r.done, "the end of the run"); err != nil {
		return err.Error()
	}
	return ""
}

// finish ends the input, and checks the run's error.
func (r *trial) finish(want string) {
	r.t.Helper()
	mt.Must(r.t, r.stdin.Close())
	if got := r.outcome(); got != want {
		r.t.Fatalf("the run ended with %q, want %q\n%s", got, want, &r.stdout)
	}
}

func listen(t *testing.T, handler http.Handler) Config {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return Config{URL: web.URL + "/mcp"}
}

// message is a request as a mock sees it.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name           string
		TaskID         string
		Cursor         string
		Arguments      json.RawMessage
		InputResponses json.RawMessage
		Meta           json.RawMessage `json:"_meta"`
	}
	header http.Header
}

// mock serves 2026-07-28. respond returns a request's result, or nothing for the usual one.
func mock(t *testing.T, respond func(message) string) Config {
	usual := map[string]string{
		"server/discover": `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`,
		"tools/list":      `{"tools":[]}`,
	}
	var mu sync.Mutex
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m := message{header: r.Header}
		if json.NewDecoder(r.Body).Decode(&m) != nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, cmp.Or(respond(m), usual[m.Method], "{}"))
	}))
}

func textResult(text string) string {
	return fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, jsonString(text))
}
