// Package mcptest holds what this module's tests share: mcp-go's real client
// with assertions, a raw HTTP client, and controllers that run test code.
package mcptest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// The two protocol eras, by their newest version.
const (
	Legacy = mcp.ProtocolVersion20251125
	Modern = mcp.ProtocolVersion20260728
)

// patience bounds a wait for something that should happen at once.
const patience = time.Minute

// Args are a call's arguments.
type Args map[string]any

// Client is mcp-go's client, connected and listening.
type Client struct {
	*client.Client
	t       testing.TB
	changes chan string
}

// Dial connects over HTTP and sends the headers with every request.
func Dial(t testing.TB, web *http.Client, url, version string, headers map[string]string, options ...client.ClientOption) *Client {
	t.Helper()
	listening := make(chan struct{}, 1)
	watched := *web
	watched.Transport = RoundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := web.Transport.RoundTrip(r)
		if r.Method == http.MethodGet && len(listening) == 0 {
			listening <- struct{}{}
		}
		return response, err
	})
	httpOptions := []transport.StreamableHTTPCOption{
		transport.WithHTTPBasicClient(&watched), transport.WithHTTPHeaders(headers), transport.WithHTTPLogger(slog.New(slog.DiscardHandler)),
	}
	if version == Legacy {
		httpOptions = append(httpOptions, transport.WithContinuousListening()) //nolint:staticcheck // the GET stream is under test
	}
	over, err := transport.NewStreamableHTTP(url, httpOptions...)
	Must(t, err)
	c := Connect(t, over, version, options...)
	if version == Legacy {
		Receive(t, listening, "the GET stream")
	}
	return c
}

// RoundTripper is a function as an [http.RoundTripper].
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip implements [http.RoundTripper].
func (f RoundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Pipe connects to a server function over in-memory pipes.
func Pipe(t testing.TB, serve func(context.Context, io.Reader, io.Writer) error, version string, options ...client.ClientOption) *Client {
	t.Helper()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() {
		served <- errors.Join(serve(context.Background(), serverIn, serverOut), serverIn.Close(), serverOut.Close())
	}()
	t.Cleanup(func() {
		go func() { _, _ = io.Copy(io.Discard, clientIn) }()
		Must(t, Receive(t, served, "the server to return"))
	})
	return Connect(t, transport.NewIO(clientIn, clientOut, nil), version, options...)
}

// Connect starts a client that prefers the given version, and falls back as real ones do.
func Connect(t testing.TB, over transport.Interface, version string, options ...client.ClientOption) *Client {
	t.Helper()
	c := &Client{client.NewClient(over, append(options, client.WithProtocolVersion(version))...), t, make(chan string, 10_000)}
	acknowledged := make(chan struct{}, 1)
	c.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Method == mcp.MethodNotificationSubscriptionsAcknowledged {
			acknowledged <- struct{}{}
		} else if strings.HasSuffix(n.Method, "/list_changed") {
			c.changes <- n.Method
		}
	})
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() {
		_ = c.Close() // the test may have stopped the server
		cancel()
	})
	Must(t, c.Start(ctx))
	_, err := c.Initialize(ctx, mcp.InitializeRequest{})
	Must(t, err)
	if c.ProtocolVersion() == Modern {
		stop, err := c.ListenAsync(ctx, mcp.SubscriptionFilter{ToolsListChanged: true, PromptsListChanged: true, ResourcesListChanged: true}, nil)
		Must(t, err)
		t.Cleanup(stop)
		Receive(t, acknowledged, "the subscription's acknowledgement")
	}
	return c
}

// Answering makes a client answer each question with what answer returns, or
// decline it if that is nil.
func Answering(answer func(message string) any) client.ClientOption {
	return client.WithElicitationHandler(person(answer))
}

type person func(message string) any

func (p person) Elicit(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionAccept, Content: p(request.Params.Message)}
	if response.Content == nil {
		response.Action = mcp.ElicitationResponseActionDecline
	}
	return &mcp.ElicitationResult{ElicitationResponse: response}, nil
}

// Tools returns the names of the listed tools.
func (c *Client) Tools() []string {
	c.t.Helper()
	list, err := c.ListTools(c.t.Context(), mcp.ListToolsRequest{})
	Must(c.t, err)
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// WantTools checks the whole list, given as names between spaces.
func (c *Client) WantTools(want string) {
	c.t.Helper()
	if got, want := c.Tools(), slices.Sorted(strings.FieldsSeq(want)); !slices.Equal(got, want) {
		c.t.Fatalf("listed %v, want %v", got, want)
	}
}

// Reply is the outcome of a call.
type Reply struct {
	*mcp.CallToolResult
	// Text is all the text content, or the protocol error's message.
	Text string
	Err  error
}

// OK reports whether the call succeeded.
func (r Reply) OK() bool { return r.Err == nil && !r.IsError }

// Refused reports whether the visibility rule turned the call away.
func (r Reply) Refused() bool {
	return errors.Is(r.Err, mcp.ErrMethodNotFound) && strings.Contains(r.Text, "is not enabled for the current session state.")
}

// Field returns a member of the structured content.
func (r Reply) Field(name string) any {
	members, _ := r.StructuredContent.(map[string]any)
	return members[name]
}

// Handle returns the session handle that came with the result, or "".
func (r Reply) Handle() string {
	handle, _ := r.Meta.GetMetaField("nitrogen/session").(string)
	return handle
}

// Try calls a tool. It may be used from any goroutine.
func (c *Client) Try(tool string, args any) Reply { return c.TryContext(c.t.Context(), tool, args) }

// TryContext is Try with a context.
func (c *Client) TryContext(ctx context.Context, tool string, args any) Reply {
	if raw, ok := args.(string); ok {
		args = json.RawMessage(raw)
	}
	result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
	if err != nil {
		return Reply{Text: err.Error(), Err: err}
	}
	var texts []string
	for _, content := range result.Content {
		texts = append(texts, mcp.GetTextFromContent(content))
	}
	return Reply{CallToolResult: result, Text: strings.Join(texts, "\n")}
}

// Call calls a tool that must succeed.
func (c *Client) Call(tool string, args any) Reply {
	c.t.Helper()
	r := c.Try(tool, args)
	if !r.OK() {
		c.t.Fatalf("%s failed: %s", tool, r.Text)
	}
	return r
}

// WantError calls a tool that must give a tool error with the text in it.
func (c *Client) WantError(tool string, args any, text string) Reply {
	c.t.Helper()
	r := c.Try(tool, args)
	r.WantError(c.t, text)
	return r
}

// WantError checks that the reply is a tool error with the text in it.
func (r Reply) WantError(t testing.TB, text string) {
	t.Helper()
	if r.Err != nil || !r.IsError || !strings.Contains(r.Text, text) {
		t.Fatalf("got %q (protocol error: %v), want a tool error with %q", r.Text, r.Err != nil, text)
	}
}

// WantRefused calls a tool that must be invisible.
func (c *Client) WantRefused(tool string) {
	c.t.Helper()
	if r := c.Try(tool, nil); !r.Refused() {
		c.t.Fatalf("%s answered %q, want the refusal", tool, r.Text)
	}
}

// Changes takes the list_changed notifications that have arrived.
func (c *Client) Changes() (methods []string) {
	for len(c.changes) > 0 {
		methods = append(methods, <-c.changes)
	}
	return methods
}

// AwaitChange waits for one list_changed notification and takes it.
func (c *Client) AwaitChange() {
	c.t.Helper()
	Receive(c.t, c.changes, "a notification")
}

// Receive waits for a value, and fails the test if none comes.
func Receive[T any](t testing.TB, from <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// Eventually polls for something outside the process that gives no signal.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for giveUp := time.Now().Add(patience); !happened(); <-ticker.C {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// Contains fails the test unless every part is in text.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}
