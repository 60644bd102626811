package wire

import (
	"encoding/json"

	"github.com/nitrogen/nitrogen/internal/portable"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// advertised returns one of a tool's schemas as it is listed. That of a mounted
// or upstream tool is its author's, and is listed unchanged.
func advertised(t *policy.Tool, schema json.RawMessage) json.RawMessage {
	if t.Handler.Raw != nil {
		return schema
	}
	return portable.Schema(schema)
}
