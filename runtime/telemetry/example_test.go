package telemetry_test

import (
	"fmt"

	"go.opentelemetry.io/otel/metric/noop"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/nitrogen/nitrogen/internal/example"
	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/nitrotest"
	"github.com/nitrogen/nitrogen/runtime/telemetry"
)

func ExampleNew() {
	// A program passes otel.GetTracerProvider() and otel.GetMeterProvider().
	spans := tracetest.NewSpanRecorder()
	observer, err := telemetry.New(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), noop.NewMeterProvider())
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0",
		runtime.WithControllers(teashop.Store{}),
		runtime.WithMiddleware(observer.Trace),
		runtime.WithAudit(observer.Measure),
	)
	if err != nil {
		panic(err)
	}

	t := example.NewT() // stands in for a test's t
	defer t.End()
	c := nitrotest.Connect(t, srv)
	c.WantRefused(teashop.ToolCheckout)
	nitrotest.Call[string](c, teashop.ToolLogin, nil)
	for _, span := range spans.Ended() {
		fmt.Printf("%s: %s\n", span.Name(), span.Status().Code)
	}
	// Output:
	// tools/call checkout: Error
	// tools/call login: Unset
}
