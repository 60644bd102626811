package wire

import (
	"context"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

func TestOnlyAGeneratedSchemaIsRespelt(t *testing.T) {
	const schema = `{"type":"integer","exclusiveMinimum":0}`
	tool := new(policy.Tool)
	if got := string(advertised(tool, []byte(schema))); got != `{"type":"integer","minimum":1}` {
		t.Errorf("a generated tool lists %s", got)
	}
	tool.Handler.Raw = func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, nil }
	if got := string(advertised(tool, []byte(schema))); got != schema {
		t.Errorf("a mounted tool lists %s", got)
	}
}
