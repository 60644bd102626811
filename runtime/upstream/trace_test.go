package upstream_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"go.opentelemetry.io/otel/metric/noop"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/telemetry"
	"github.com/nitrogen/nitrogen/runtime/upstream"
)

func TestTraceGoesUpstream(t *testing.T) {
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	r := newRemote()
	r.AddTool(mcp.NewTool("meta"), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		meta := call.Params.Meta
		hasToken := meta != nil && meta.ProgressToken != nil
		text := func(key string) string {
			value, _ := meta.GetMetaField(key).(string)
			return value
		}
		return mcp.NewToolResultText(fmt.Sprintf("%s|%s|%s|%t", text("traceparent"), text("tracestate"), text("baggage"), hasToken)), nil
	})
	tools := runtime.WithControllers(connect(t, upstream.Config{URL: web(t, r, new(atomic.Bool))}))
	spans := tracetest.NewSpanRecorder()
	observed, err := telemetry.New(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), noop.NewMeterProvider())
	mt.Must(t, err)
	_, traced := mt.Serve(t, tools, runtime.WithMiddleware(observed.Trace))
	_, plain := mt.Serve(t, tools)

	meta := mt.Args{"traceparent": "00-" + traceID + "-00f067aa0ba902b7-01", "tracestate": "a=b", "baggage": "user=ann"}
	call := func(url string) mt.Response {
		return mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Modern}.Post("tools/call", mt.Args{"name": "up_meta", "_meta": meta})
	}
	call(plain).Want(t, http.StatusOK, `"|||false`)
	for i, withProgress := range []bool{false, true} {
		if withProgress {
			meta["progressToken"] = "p"
		}
		response := call(traced)
		own := spans.Ended()[i].SpanContext().SpanID()
		response.Want(t, http.StatusOK, fmt.Sprintf(`"00-%s-%s-01|a=b||%t`, traceID, own, withProgress))
	}
}
