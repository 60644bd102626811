package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/apikey"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent = "00-" + traceID + "-00f067aa0ba902b7-01"
)

func TestTracesAndMetrics(t *testing.T) {
	rec := record(t)
	var scripts mt.Scripts
	_, c := mt.Local(t, rec.options(runtime.WithControllers(scripts.Controller(
		wiring.Tool{Name: "login", Enables: []runtime.ToolName{"pay"}}, wiring.Tool{Name: "pay", Hidden: true})))...)

	c.WantRefused("pay")
	c.WantRefused("invented")
	var seen string
	_, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{
		Name: "login", Meta: mcp.NewMetaFromMap(map[string]any{"traceparent": traceparent}),
		Arguments: scripts.Do(func(ctx *runtime.ExecutionContext) { seen = trace.SpanContextFromContext(ctx).TraceID().String() }),
	}})
	mt.Must(t, err)
	c.WantError("pay", scripts.Run(func(*runtime.ExecutionContext) error { return errors.New("card 4111") }), "card 4111")

	mt.Equal(t, "the handler's trace", seen, traceID)
	var got []string
	for _, span := range rec.spans.Ended() {
		got = append(got, fmt.Sprint(span.Name(), " ", span.Status(), " ", span.Parent().IsRemote()))
	}
	mt.Equal(t, "spans", strings.Join(got, "; "),
		"tools/call pay {Error } false; tools/call {Error } false; tools/call login {Unset } true; tools/call pay {Error } false")
	mt.Equal(t, "metrics", rec.metrics("gen_ai.tool.name", "nitrogen.reason", "error.type", "gen_ai.operation.name"),
		`mcp.server.operation.duration [login|ok||execute_tool] 1
mcp.server.operation.duration [pay|failed|tool_error|execute_tool] 1
mcp.server.operation.duration [pay|switched off|-32601|execute_tool] 1
mcp.server.operation.duration [|no such tool|-32601|execute_tool] 1
nitrogen.changes [login|enable||] 1
nitrogen.refusals [pay|switched off||] 1
nitrogen.refusals [|no such tool||] 1`)
	mt.Equal(t, "the error's text is recorded", strings.Contains(rec.everything(), "card 4111"), false)
}

func TestSpanIsLinkedToThatOfTheHTTPRequest(t *testing.T) {
	rec := record(t)
	server := mt.NewServer(t, rec.options(runtime.WithoutSessions(), runtime.WithControllers(new(mt.Scripts).Controller(wiring.Tool{Name: "act"})))...)
	ambient := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server.Handler().ServeHTTP(w, r.WithContext(trace.ContextWithSpanContext(r.Context(), ambient)))
	}))
	defer web.Close()
	raw := mt.Raw{T: t, Web: mt.Web(t), URL: web.URL, Version: mt.Modern}
	for _, tool := range []string{"act", "missing"} {
		raw.Post("tools/call", mt.Args{"name": tool, "_meta": mt.Args{"traceparent": traceparent, "tracestate": "a=b"}}).Want(t, http.StatusOK)
		span := rec.onlySpan()
		mt.Equal(t, "trace", span.Parent().TraceID().String(), traceID)
		mt.Equal(t, "state", span.SpanContext().TraceState().String(), "a=b")
		mt.Equal(t, "linked", len(span.Links()) == 1 && span.Links()[0].SpanContext.Equal(ambient), true)

		for _, unusable := range []any{nil, "nonsense", 7, mt.Args{"traceparent": traceparent}} {
			raw.Post("tools/call", mt.Args{"name": tool, "_meta": mt.Args{"traceparent": unusable}}).Want(t, http.StatusOK)
			span = rec.onlySpan()
			mt.Equal(t, "parent", span.Parent().SpanID(), ambient.SpanID())
			mt.Equal(t, "links", len(span.Links()), 0)
		}
	}
}

func TestRefusalLastsAsLongAsItsEventSays(t *testing.T) {
	rec := record(t)
	rec.Measure(t.Context(), runtime.AuditEvent{Kind: runtime.AuditRefusal, Tool: "pay", Reason: "session busy", Duration: 3 * time.Second})
	span := rec.onlySpan()
	mt.Equal(t, "span", span.EndTime().Sub(span.StartTime()), 3*time.Second)
	point := rec.durations()[0]
	mt.Equal(t, "sum", point.Sum, 3.0)
	mt.Equal(t, "buckets", fmt.Sprint(point.Bounds), "[0.01 0.02 0.05 0.1 0.2 0.5 1 2 5 10 30 60 120 300]")
	mt.Equal(t, "labels", values(point.Attributes, "gen_ai.tool.name", "error.type"), "pay|_OTHER")
}

func TestQuestionsAndCancellationsAreNoErrors(t *testing.T) {
	rec := record(t)
	for _, reason := range []string{"asked for input", "cancelled"} {
		rec.Measure(t.Context(), runtime.AuditEvent{Kind: runtime.AuditCall, Tool: "act", Reason: reason})
	}
	mt.Equal(t, "metrics", rec.metrics("nitrogen.reason", "error.type"),
		"mcp.server.operation.duration [asked for input|] 1\nmcp.server.operation.duration [cancelled|] 1")

	var scripts mt.Scripts
	started, audited := make(chan struct{}), make(chan runtime.AuditEvent, 1)
	_, url := mt.Serve(t, rec.options(runtime.WithControllers(scripts.Controller(wiring.Tool{Name: "act"})),
		runtime.WithAudit(func(_ context.Context, e runtime.AuditEvent) { audited <- e }))...)
	raw := mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Legacy}.Initialize()
	var calling sync.WaitGroup
	defer calling.Wait()
	calling.Go(func() {
		raw.Call("act", scripts.Run(func(ctx *runtime.ExecutionContext) error {
			close(started)
			<-ctx.Done()
			return ctx.Err()
		}))
	})
	mt.Receive(t, started, "the handler's start")
	raw.Post("notifications/cancelled", mt.Args{"requestId": 1}).Want(t, http.StatusAccepted)
	mt.Receive(t, audited, "the call's end")
	mt.Equal(t, "status", rec.onlySpan().Status().Code, codes.Unset)
}

func TestRequestWithNoKnownMethodIsOnlyCounted(t *testing.T) {
	rec := record(t)
	keys, err := apikey.New(map[string]runtime.Caller{"0123456789abcdef": {Identity: runtime.Identity{Subject: "ann"}}})
	mt.Must(t, err)
	_, url := mt.Serve(t, rec.options(runtime.WithAuthenticator(keys), runtime.WithControllers(new(mt.Scripts).Controller(wiring.Tool{Name: "act"})))...)
	raw := mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Legacy}
	raw.Call("act", nil).Want(t, http.StatusUnauthorized)
	raw.With("X-API-Key", "0123456789abcdef").With("Mcp-Session-Id", "lost").Call("act", nil).Want(t, http.StatusNotFound)
	mt.Equal(t, "metrics", rec.metrics("nitrogen.reason"), "nitrogen.refusals [authentication] 1\nnitrogen.refusals [unknown session] 1")
	mt.Equal(t, "spans", len(rec.spans.Ended()), 0)
}
