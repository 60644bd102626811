package upstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/nitrogen/nitrogen/runtime"
)

// progressBacklog is how many reports wait for a slow client. More are dropped,
// so that it holds up no one else.
const progressBacklog = 64

func (u *Upstream) handler(name string) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		u.mu.Lock()
		l := u.link
		u.mu.Unlock()
		if l == nil {
			return nil, runtime.Errorf("The upstream server '%s' is down, so the tool was not run. It is being reconnected; try again later.", u.config.Prefix)
		}
		// Only the arguments and the trace go on: no header and no other _meta of the caller's.
		onward := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, RawArguments: request.Params.RawArguments, Arguments: request.Params.Arguments}}
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
			token, stop := u.relayProgress(runtime.FromContext(ctx))
			defer stop()
			onward.Params.Meta = &mcp.Meta{ProgressToken: token}
		}
		onward.Params.Meta = withTrace(ctx, onward.Params.Meta)
		l.calls.Add(1)
		defer l.calls.Add(-1)
		call, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(l.ctx, cancel)()
		response, err := tapped(call, func(ctx context.Context) error {
			_, err := l.CallTool(ctx, onward)
			return err
		})
		switch {
		case err == nil && response.Error != nil:
			return nil, remoteError(*response.Error)
		case err == nil:
			return u.result(response.Result)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
		u.log.Error("upstream call failed", "tool", name, "error", err)
		if u.markStale(); errors.Is(err, transport.ErrSessionTerminated) {
			l.lose(err)
		}
		return nil, runtime.Errorf("The upstream server '%s' did not answer, so the tool may or may not have run. Try again later.", u.config.Prefix)
	}
}

// relayProgress passes on the reports that come with a token of our own, since
// two clients may choose the same. stop returns when all have been sent.
func (u *Upstream) relayProgress(to *runtime.ExecutionContext) (token string, stop func()) {
	token, reports := rand.Text(), make(chan map[string]any, progressBacklog)
	u.relays.Store(token, reports)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for report := <-reports; report != nil; report = <-reports {
			progress, _ := report["progress"].(float64)
			total, _ := report["total"].(float64)
			message, _ := report["message"].(string)
			to.Progress(progress, total, message)
		}
	}()
	return token, func() {
		u.relays.Delete(token)
		reports <- nil
		<-done
	}
}

func (u *Upstream) notified(n mcp.JSONRPCNotification) {
	switch n.Method {
	case mcp.MethodNotificationToolsListChanged, mcp.MethodNotificationSubscriptionsAcknowledged:
		u.markStale()
	case string(mcp.MethodNotificationProgress):
		token, _ := n.Params.AdditionalFields["progressToken"].(string)
		if reports, ok := u.relays.Load(token); ok {
			select {
			case reports.(chan map[string]any) <- n.Params.AdditionalFields:
			default:
			}
		}
	}
}

// result keeps the bytes of the upstream's result, but for what is about its own
// connection.
func (u *Upstream) result(data json.RawMessage) (*mcp.CallToolResult, error) {
	var raw struct {
		Meta              map[string]json.RawMessage `json:"_meta"`
		Content           []json.RawMessage
		StructuredContent json.RawMessage
		IsError           bool
		ResultType        mcp.ResultType
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		u.log.Error("upstream result cannot be read", "error", err)
		return nil, runtime.Errorf("The upstream server '%s' sent a result that cannot be read.", u.config.Prefix)
	} else if raw.ResultType == mcp.ResultTypeInputRequired {
		return nil, runtime.Errorf("The upstream server '%s' asks for input, which is not passed on.", u.config.Prefix)
	}
	result := &mcp.CallToolResult{RawStructuredContent: raw.StructuredContent, IsError: raw.IsError}
	for _, content := range raw.Content {
		result.Content = append(result.Content, rawContent{data: content})
	}
	for key, value := range raw.Meta {
		if key != mcp.MetaKeyServerInfo && !strings.HasPrefix(key, "nitrogen/") {
			result.EnsureResultMeta().SetMetaField(key, value)
		}
	}
	return result, nil
}

// rawContent embeds a content type only to be an [mcp.Content].
type rawContent struct {
	mcp.TextContent
	data json.RawMessage
}

func (c rawContent) MarshalJSON() ([]byte, error) { return c.data, nil }

// remoteError is the upstream's JSON-RPC error, which the runtime sends on.
type remoteError mcp.JSONRPCErrorDetails

func (e remoteError) Error() string { return e.Message }

func (e remoteError) JSONRPCError() mcp.JSONRPCError {
	return mcp.JSONRPCError{Error: mcp.JSONRPCErrorDetails(e)}
}
