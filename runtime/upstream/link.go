package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxTools = 10_000
	// exitGrace is how long a command may take to exit once its input has ended.
	exitGrace = 2 * time.Second
)

// link is one connection to the upstream.
type link struct {
	*client.Client
	// ctx ends when the connection is lost, with the cause.
	ctx  context.Context
	lose context.CancelCauseFunc
	// exited is closed when the command, if there is one, has ended.
	exited chan struct{}
	// calls counts those that are running.
	calls atomic.Int64
}

func (u *Upstream) dial(ctx context.Context) (*link, error) {
	l := &link{exited: make(chan struct{})}
	l.ctx, l.lose = context.WithCancelCause(ctx)
	open := u.openCommand
	if u.config.URL != "" {
		open = u.openURL
	}
	over, err := open(l)
	if err != nil {
		l.lose(err)
		return nil, err
	}
	l.Client = client.NewClient(over, client.WithManualInputRoundTrips())
	l.OnNotification(u.notified)
	if err := l.handshake(u.markStale); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *link) handshake(stale func()) error {
	if err := l.Start(l.ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
	defer cancel()
	result, err := l.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "nitrogen", Version: "1"}}})
	if err != nil {
		return cmp.Or(context.Cause(l.ctx), err)
	}
	if tools := result.Capabilities.Tools; mcp.IsModernProtocol(l.ProtocolVersion()) && tools != nil && tools.ListChanged {
		go l.listen(stale)
	}
	return nil
}

// listen keeps a subscription open. Its end alone does not end running calls: a
// proxy may close an idle stream, and the next listing tells if the server is down.
func (l *link) listen(stale func()) {
	for {
		_ = l.Listen(l.ctx, mcp.SubscriptionFilter{ToolsListChanged: true})
		select {
		case <-time.After(time.Second):
			stale()
		case <-l.ctx.Done():
			return
		}
	}
}

func (l *link) close() {
	l.lose(nil)
	_ = l.Close() // the connection is usually broken by now
	<-l.exited
}

// inherited are the variables that programs need in order to run at all.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "TEMP", "SYSTEMROOT", "PATHEXT", "APPDATA", "LOCALAPPDATA", "USERPROFILE"}

// openCommand starts the command itself, since mcp-go would pass on the whole
// environment and does not say when the process ends.
func (u *Upstream) openCommand(l *link) (transport.Interface, error) {
	command := exec.CommandContext(l.ctx, u.config.Command[0], u.config.Command[1:]...)
	command.Env = []string{}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	command.Env, command.Stderr = append(command.Env, u.config.Env...), os.Stderr
	in, errIn := command.StdinPipe()
	out, errOut := command.StdoutPipe()
	command.Cancel, command.WaitDelay = func() error { return in.Close() }, exitGrace
	if err := cmp.Or(errIn, errOut); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(l.exited)
		l.lose(fmt.Errorf("the command ended: %w", cmp.Or(command.Wait(), errors.New("exit status 0"))))
	}()
	return stdioTap{transport.NewIO(out, in, nil)}, nil
}

func (u *Upstream) openURL(l *link) (transport.Interface, error) {
	close(l.exited)
	over, err := transport.NewStreamableHTTP(u.config.URL,
		transport.WithHTTPBasicClient(cmp.Or(u.config.HTTPClient, new(http.Client))), transport.WithHTTPHeaders(u.config.Headers),
		transport.WithHTTPLogger(u.log),
		transport.WithContinuousListening()) //nolint:staticcheck // servers of the initialize era announce changes there
	return httpTap{over, l}, err
}

// list returns the definitions on every page, as the server spelt them.
func (l *link) list() (definitions []json.RawMessage, _ error) {
	ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
	defer cancel()
	var request mcp.ListToolsRequest
	for pages := 1; ; pages++ {
		response, err := tapped(ctx, func(ctx context.Context) error {
			_, err := l.ListToolsByPage(ctx, request)
			return err
		})
		if err != nil {
			return nil, err
		} else if response.Error != nil {
			return nil, fmt.Errorf("tools/list: %w", response.Error.AsError())
		}
		var page struct {
			Tools      []json.RawMessage
			NextCursor mcp.Cursor
		}
		if err := json.Unmarshal(response.Result, &page); err != nil {
			return nil, fmt.Errorf("tools/list: %w", err)
		}
		if definitions = append(definitions, page.Tools...); max(len(definitions), pages) > maxTools {
			return nil, fmt.Errorf("tools/list has more than %d tools or pages", maxTools)
		}
		if request.Params.Cursor = page.NextCursor; page.NextCursor == "" {
			return definitions, nil
		}
	}
}

// mcp-go's client decodes a reply into its own types, which drop what they do not
// know, round large numbers and lose an error's code. The taps keep the bytes.
type (
	tapKey   struct{}
	stdioTap struct{ *transport.Stdio }
	httpTap  struct {
		*transport.StreamableHTTP
		link *link
	}
)

// tapped returns the response to the request that send makes, or why there is none.
func tapped(ctx context.Context, send func(context.Context) error) (*transport.JSONRPCResponse, error) {
	var response *transport.JSONRPCResponse
	if err := send(context.WithValue(ctx, tapKey{}, &response)); response == nil {
		return nil, cmp.Or(err, errors.New("there was no response"))
	}
	return response, nil
}

func tap(ctx context.Context, response *transport.JSONRPCResponse) *transport.JSONRPCResponse {
	if kept, ok := ctx.Value(tapKey{}).(**transport.JSONRPCResponse); ok {
		*kept = response
	}
	return response
}

func (t stdioTap) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	// A write to a command that has stopped reading ignores ctx. It ends with the link.
	var response *transport.JSONRPCResponse
	done := make(chan error, 1)
	go func() {
		var err error
		response, err = t.Stdio.SendRequest(ctx, request)
		done <- err
	}()
	select {
	case err := <-done:
		return tap(ctx, response), err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t httpTap) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := t.StreamableHTTP.SendRequest(ctx, request)
	if err != nil && ctx.Err() != nil && request.Method == string(mcp.MethodToolsCall) && !mcp.IsModernProtocol(t.link.ProtocolVersion()) {
		// In that era a closed stream cancels nothing, and mcp-go sends no more.
		cancelled := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
		cancelled.Method, cancelled.Params.AdditionalFields = string(mcp.MethodNotificationCancelled), map[string]any{"requestId": request.ID}
		ctx, cancel := context.WithTimeout(t.link.ctx, time.Second)
		defer cancel()
		err = errors.Join(err, t.SendNotification(ctx, cancelled))
	}
	return tap(ctx, response), err
}
