package telemetry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/telemetry"
)

// recorder keeps what a Telemetry reports. Each reading of the metrics has only
// what came since the last.
type recorder struct {
	*telemetry.Telemetry
	t      *testing.T
	spans  *tracetest.SpanRecorder
	reader *sdkmetric.ManualReader
}

func record(t *testing.T) *recorder {
	delta := func(sdkmetric.InstrumentKind) metricdata.Temporality { return metricdata.DeltaTemporality }
	r := &recorder{t: t, spans: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(delta))}
	var err error
	r.Telemetry, err = telemetry.New(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r.spans)), sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.reader)))
	mt.Must(t, err)
	return r
}

func (r *recorder) options(more ...runtime.Option) []runtime.Option {
	return append([]runtime.Option{runtime.WithMiddleware(r.Trace), runtime.WithAudit(r.Measure)}, more...)
}

// onlySpan returns the one span that has ended since it was last called.
func (r *recorder) onlySpan() sdktrace.ReadOnlySpan {
	r.t.Helper()
	ended := r.spans.Ended()
	if len(ended) != 1 {
		r.t.Fatalf("got %d spans, want 1", len(ended))
	}
	r.spans.Reset()
	return ended[0]
}

func (r *recorder) collect() (all []metricdata.Metrics) {
	var collected metricdata.ResourceMetrics
	mt.Must(r.t, r.reader.Collect(r.t.Context(), &collected))
	for _, scope := range collected.ScopeMetrics {
		all = append(all, scope.Metrics...)
	}
	return all
}

func (r *recorder) durations() (points []metricdata.HistogramDataPoint[float64]) {
	for _, m := range r.collect() {
		if histogram, ok := m.Data.(metricdata.Histogram[float64]); ok {
			points = append(points, histogram.DataPoints...)
		}
	}
	return points
}

// metrics returns a line for each series, with the values of the keys and its count.
func (r *recorder) metrics(keys ...attribute.Key) string {
	var lines []string
	for _, m := range r.collect() {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				lines = append(lines, fmt.Sprintf("%s [%s] %d", m.Name, values(point.Attributes, keys...), point.Value))
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				lines = append(lines, fmt.Sprintf("%s [%s] %d", m.Name, values(point.Attributes, keys...), point.Count))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// everything returns all the text of the spans.
func (r *recorder) everything() string {
	var text strings.Builder
	for _, span := range r.spans.Ended() {
		attributes := attribute.NewSet(span.Attributes()...)
		fmt.Fprintln(&text, span.Name(), span.Status(), span.Events(), attributes.Encoded(attribute.DefaultEncoder()))
	}
	return text.String()
}

func values(set attribute.Set, keys ...attribute.Key) string {
	var texts []string
	for _, key := range keys {
		value, _ := set.Value(key)
		texts = append(texts, value.AsString())
	}
	return strings.Join(texts, "|")
}
