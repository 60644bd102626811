package telemetry_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/telemetry"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func TestTracesAndMetrics(t *testing.T) {
	spans, reader := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	tel, err := telemetry.New(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	mt.Must(t, err)
	var scripts mt.Scripts
	_, c := mt.Local(t, runtime.WithMiddleware(tel.Trace), runtime.WithAudit(tel.Measure), runtime.WithControllers(scripts.Controller(
		wiring.Tool{Name: "login", Enables: []runtime.ToolName{"pay"}}, wiring.Tool{Name: "pay", Hidden: true})))

	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	c.WantRefused("pay")
	c.WantRefused("invented")
	var seen string
	_, err = c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{
		Name: "login", Meta: mcp.NewMetaFromMap(map[string]any{"traceparent": "00-" + traceID + "-00f067aa0ba902b7-01"}),
		Arguments: scripts.Do(func(ctx *runtime.ExecutionContext) { seen = trace.SpanContextFromContext(ctx).TraceID().String() }),
	}})
	mt.Must(t, err)
	c.WantError("pay", scripts.Run(func(*runtime.ExecutionContext) error { return errors.New("card 4111") }), "card 4111")

	mt.Equal(t, "the handler's trace", seen, traceID)
	var got []string
	for _, span := range spans.Ended() {
		got = append(got, fmt.Sprint(span.Name(), " ", span.Status(), " ", span.Parent().IsRemote()))
	}
	mt.Equal(t, "spans", strings.Join(got, "; "), "tools/call login {Unset } true; tools/call pay {Error } false")

	var collected metricdata.ResourceMetrics
	mt.Must(t, reader.Collect(t.Context(), &collected))
	got = nil
	for _, m := range collected.ScopeMetrics[0].Metrics {
		add := func(attributes attribute.Set, count int64) {
			tool, _ := attributes.Value("gen_ai.tool.name")
			reason, _ := attributes.Value("nitrogen.reason")
			got = append(got, fmt.Sprintf("%s [%s] %s %d", m.Name, tool.AsString(), reason.AsString(), count))
		}
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, point.Value)
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, int64(point.Count))
			}
		}
	}
	slices.Sort(got)
	mt.Equal(t, "metrics", strings.Join(got, "\n"), `mcp.server.operation.duration [login] ok 1
mcp.server.operation.duration [pay] failed 1
nitrogen.changes [login] enable 1
nitrogen.refusals [] no such tool 1
nitrogen.refusals [pay] switched off 1`)
}
