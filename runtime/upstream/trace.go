package upstream

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"go.opentelemetry.io/otel/propagation"
)

// withTrace adds the context's span, if it has one, to a request's _meta, which
// may be nil. Baggage stays behind, since it can hold anything of the caller's.
func withTrace(ctx context.Context, meta *mcp.Meta) *mcp.Meta {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	for key, value := range carrier {
		if meta == nil {
			meta = new(mcp.Meta)
		}
		meta.SetMetaField(key, value)
	}
	return meta
}
