// Package telemetry reports a server's calls to OpenTelemetry:
//
//	t, err := telemetry.New(otel.GetTracerProvider(), otel.GetMeterProvider())
//	srv, err := runtime.NewServer("bank", "1.0.0",
//		runtime.WithMiddleware(t.Trace),
//		runtime.WithAudit(t.Measure, runtime.LogAudit(slog.Default())),
//	)
//
// It records no arguments, results or error texts.
package telemetry

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const scope = "github.com/nitrogen/nitrogen/runtime/telemetry"

// Telemetry holds the instruments.
type Telemetry struct {
	tracer            trace.Tracer
	duration          metric.Float64Histogram
	refusals, changes metric.Int64Counter
}

// New creates the instruments.
func New(traces trace.TracerProvider, metrics metric.MeterProvider) (*Telemetry, error) {
	meter := metrics.Meter(scope)
	duration, errDuration := meter.Float64Histogram("mcp.server.operation.duration", metric.WithUnit("s"),
		metric.WithDescription("How long a handler and its commit took."),
		metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 30, 60, 300))
	refusals, errRefusals := meter.Int64Counter("nitrogen.refusals", metric.WithDescription("Requests turned away before any handler ran."))
	changes, errChanges := meter.Int64Counter("nitrogen.changes", metric.WithDescription("Grants, removals and revocations that were stored."))
	if err := errors.Join(errDuration, errRefusals, errChanges); err != nil {
		return nil, err
	}
	return &Telemetry{traces.Tracer(scope), duration, refusals, changes}, nil
}

// Trace is a [runtime.Middleware] that gives each handler a span. Its parent is
// the traceparent in the request's _meta or, failing that, the context's span.
func (t *Telemetry) Trace(ctx context.Context, call runtime.Call, next func(context.Context) error) error {
	carrier := propagation.MapCarrier{}
	for _, key := range (propagation.TraceContext{}).Fields() {
		carrier[key], _ = call.Meta.GetMetaField(key).(string)
	}
	method, target := describe(call.Tool)
	attributes := []attribute.KeyValue{method, target}
	if call.Session != "" {
		attributes = append(attributes, attribute.String("nitrogen.session", string(call.Session)))
	}
	ctx, span := t.tracer.Start(propagation.TraceContext{}.Extract(ctx, carrier), method.Value.AsString()+" "+target.Value.AsString(),
		trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...))
	defer span.End()
	err := next(ctx)
	if err != nil && !errors.Is(err, runtime.ErrInputRequired) {
		span.SetStatus(codes.Error, "")
		span.SetAttributes(attribute.String("error.type", "tool_error"))
	}
	return err
}

// Measure is a [runtime.AuditHook] that records the metrics.
func (t *Telemetry) Measure(ctx context.Context, e runtime.AuditEvent) {
	reason, _, _ := strings.Cut(e.Reason, ":")
	attributes := []attribute.KeyValue{attribute.String("nitrogen.reason", reason)}
	// With these reasons the name may be the client's invention, of which there is no end.
	invented := []reasons.Reason{reasons.NoSuchTool, reasons.UnknownSession, reasons.MalformedCall}
	if e.Tool != "" && !slices.Contains(invented, reasons.Reason(reason)) {
		method, target := describe(e.Tool)
		attributes = append(attributes, method, target)
	}
	switch e.Kind {
	case runtime.AuditCall:
		t.duration.Record(ctx, e.Duration.Seconds(), metric.WithAttributes(attributes...))
	case runtime.AuditRefusal:
		t.refusals.Add(ctx, 1, metric.WithAttributes(attributes...))
	default:
		t.changes.Add(ctx, 1, metric.WithAttributes(attributes...))
	}
}

func describe(tool runtime.ToolName) (method, target attribute.KeyValue) {
	const methodName = attribute.Key("mcp.method.name")
	if name, ok := strings.CutPrefix(string(tool), wiring.PromptPrefix); ok {
		return methodName.String("prompts/get"), attribute.String("gen_ai.prompt.name", name)
	}
	if name, ok := strings.CutPrefix(string(tool), wiring.ResourcePrefix); ok {
		return methodName.String("resources/read"), attribute.String("nitrogen.resource.name", name)
	}
	return methodName.String("tools/call"), attribute.String("gen_ai.tool.name", string(tool))
}
