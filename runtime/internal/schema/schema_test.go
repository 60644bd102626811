package schema_test

import (
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
)

// The validator visits members in map order, so one run could pass by luck.
func TestBadKeysAreReportedInTheirOwnPlace(t *testing.T) {
	s := schema.New(`{"type":"object","properties":{
		"stock":{"type":"array","items":{"type":"object","propertyNames":{"enum":["red"]}}},
		"sizes":{"type":"array","items":{"type":"integer"}},
		"color":{"type":"string"}}}`)
	for range 100 {
		_, err := s.Bind([]byte(`{"stock":[{"pink":1},{"red":1}],"sizes":[1,2,3,4],"color":"red"}`), func() any { return new(any) })
		mt.Equal(t, "error", err.Error(), "Invalid arguments; the tool was not run.\n- stock[0].pink: is not an allowed key; a key must be one of [\"red\"]")
	}
}
