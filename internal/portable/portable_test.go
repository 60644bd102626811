package portable_test

import (
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/internal/portable"
)

func TestRejectedFormsAreRespelt(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"integer","enum":[2, 0, 1]}`:                      `{"type":"integer","minimum":0,"maximum":2}`,
		`{"type":"integer","description":"Size.","enum":[10,20]}`:  `{"type":"integer","description":"Size.\nOne of 10, 20.","minimum":10,"maximum":20}`,
		`{"type":"number","enum":[1,2]}`:                           `{"type":"number","minimum":1,"maximum":2,"description":"One of 1, 2."}`,
		`{"enum":["auto",-1]}`:                                     `{"description":"One of \"auto\", -1."}`,
		`{"type":"integer","exclusiveMinimum":0,"minimum":0}`:      `{"type":"integer","minimum":1}`,
		`{"type":"integer","exclusiveMaximum":9,"maximum":5}`:      `{"type":"integer","maximum":5}`,
		`{"type":"integer","exclusiveMaximum":9007199254740994}`:   `{"type":"integer","maximum":9007199254740993}`,
		`{"type":"number","exclusiveMinimum":0.5}`:                 `{"type":"number","minimum":0.5,"description":"Greater than 0.5."}`,
		`{"propertyNames":{"type":"string","enum":["a","b"]}}`:     `{"description":"Each key is one of \"a\", \"b\"."}`,
		`{"propertyNames":{"pattern":"^(0|-?[1-9][0-9]*)$"}}`:      `{"description":"Each key is an integer."}`,
		`{"propertyNames":{"maxLength":3}}`:                        `{"description":"Each key fits the schema {\"maxLength\":3}."}`,
		`{"items":{"anyOf":[{"type":"integer","enum":[1]},true]}}`: `{"items":{"anyOf":[{"type":"integer","minimum":1,"maximum":1},true]}}`,
	} {
		mt.Equal(t, schema, string(portable.Schema([]byte(schema))), want)
	}
}

func TestTheRestIsLeftAsItIs(t *testing.T) {
	for _, schema := range []string{
		``,
		`{ "type": "string", "enum": ["1", "2"] }`,
		`{"properties":{"propertyNames":{"type":"string"},"exclusiveMinimum":{"type":"number"}}}`,
		`{"properties":{"userNames":{"type":"array"}},"required":["userNames"]}`,
		`{"default":{"enum":[1]},"examples":[{"exclusiveMinimum":1}]}`,
		`{"not":{"enum":[1,3]},"oneOf":[{"exclusiveMinimum":0},{"maximum":0}]}`,
		`{"exclusiveMinimum":`,
	} {
		mt.Equal(t, "the schema", string(portable.Schema([]byte(schema))), schema)
	}
}
