package upstream_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/upstream"
)

// eachEra runs a test with a raw client of each era.
func eachEra(t *testing.T, tools runtime.Controller, test func(*testing.T, mt.Raw)) {
	_, url := mt.Serve(t, runtime.WithControllers(tools))
	t.Run(mt.Modern, func(t *testing.T) { test(t, mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Modern}) })
	t.Run(mt.Legacy, func(t *testing.T) { test(t, mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Legacy}.Initialize()) })
}

// shapes returns the schemas of the one tool that a server has, and the structured content of a call.
func shapes(t *testing.T, raw mt.Raw, tool string) (input, output, content json.RawMessage) {
	var reply struct {
		Result struct {
			Tools             []struct{ InputSchema, OutputSchema json.RawMessage }
			StructuredContent json.RawMessage
		}
	}
	for _, response := range []mt.Response{raw.Post("tools/list", nil), raw.Call(tool, nil)} {
		response.Want(t, http.StatusOK, `"result"`)
		mt.Must(t, json.Unmarshal([]byte(response.Body), &reply))
	}
	mt.Equal(t, "tools", len(reply.Result.Tools), 1)
	return reply.Result.Tools[0].InputSchema, reply.Result.Tools[0].OutputSchema, reply.Result.StructuredContent
}

func TestOutputIsAnObjectInEachEra(t *testing.T) {
	for name, test := range map[string]struct{ schema, content, want, invalid string }{
		"array": {`{"type":"array","items":{"type":"integer"}}`, `[9007199254740993]`, `{"result":[9007199254740993]}`, `{"result":["a"]}`},
		"references": {
			`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"array","items":{"$ref":"#/$defs/default"},` +
				`"$defs":{"default":{"anyOf":[{"const":{"$ref":"#"}},{"$ref":"#"}]}}}`,
			`[[{"$ref":"#"}]]`, `{"result":[[{"$ref":"#"}]]}`, `{"result":[[1]]}`,
		},
		"own id":         {`{"$id":"urn:x:y","type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"integer"}}}`, `[1]`, `{"result":[1]}`, `{"result":["a"]}`},
		"null":           {`{"type":["object","null"]}`, `null`, `{"result":null}`, `{"result":1}`},
		"or an object":   {`{"type":["object","null"]}`, `{"a":1}`, `{"result":{"a":1}}`, `{"a":1}`},
		"anything":       {`true`, `"a"`, `{"result":"a"}`, `{}`},
		"untyped object": {`{"properties":{"a":{"type":"integer"}}}`, `{"a":1}`, `{"a":1}`, `[]`},
		"no schema":      {`null`, `[1]`, `{"result":[1]}`, ``},
		"nothing":        {`null`, `null`, ``, ``},
	} {
		t.Run(name, func(t *testing.T) {
			up := connect(t, script(func(r request) string {
				if r.Method == "tools/call" {
					return r.result(`{"content":[],"structuredContent":` + test.content + `}`)
				}
				return listing(`{"name":"a","inputSchema":{"type":"object"},"outputSchema":` + test.schema + `}`)(r)
			}).web(t, asJSON))
			eachEra(t, up, func(t *testing.T, raw mt.Raw) {
				_, output, content := shapes(t, raw, "up_a")
				mt.Equal(t, "content", string(content), test.want)
				mt.Equal(t, "has a schema", output != nil, test.invalid != "")
				if output != nil {
					var root struct{ Type string }
					mt.Must(t, json.Unmarshal(output, &root))
					mt.Equal(t, "type", root.Type, "object")
					mt.Must(t, mt.Validate(output, content))
					mt.Equal(t, "the schema refuses "+test.invalid, mt.Validate(output, []byte(test.invalid)) != nil, true)
				}
			})
		})
	}
}

func TestMountedArrayIsWrapped(t *testing.T) {
	shared := mcp.NewToolResultStructured([]int{1}, "[1]")
	mounted, err := upstream.Mount(upstream.Policy{}, server.ServerTool{
		Tool:    mcp.NewTool("a", mcp.WithRawOutputSchema(json.RawMessage(`{"type":"array"}`))),
		Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { return shared, nil },
	})
	mt.Must(t, err)
	eachEra(t, mounted, func(t *testing.T, raw mt.Raw) {
		_, output, content := shapes(t, raw, "a")
		mt.Equal(t, "content", string(content), `{"result":[1]}`)
		mt.Must(t, mt.Validate(output, content))
	})
}

func TestInputIsAnObjectInEachEra(t *testing.T) {
	for written, want := range map[string]string{
		`{}`:                         `{"type":"object"}`,
		`{"type":["object","null"]}`: `{"type":"object"}`,
		`{"type":"object","properties":null,"required":null}`: `{"type":"object"}`,
		`{"type":"object","properties":{"a":true,"b":false}}`: `{"type":"object","properties":{"a":{},"b":{"not":{}}}}`,
	} {
		up := connect(t, listing(`{"name":"a","inputSchema":`+written+`}`, `{"name":"b","inputSchema":{"type":"array"}}`).web(t, asJSON))
		eachEra(t, up, func(t *testing.T, raw mt.Raw) {
			input, _, _ := shapes(t, raw, "up_a")
			mt.Equal(t, written, string(input), want)
		})
	}
}

func TestErrorCodesAreLegalInEachEra(t *testing.T) {
	const data = `{"elicitations":[{"url":"https://example.com/?a=1&b=2"}]}`
	up := connect(t, script(func(r request) string {
		var in struct{ Code int }
		if json.Unmarshal(r.Params.Arguments, &in) != nil {
			return ""
		}
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"Sign in","data":%s}}`, r.ID, in.Code, data)
	}).web(t, asJSON))
	eachEra(t, up, func(t *testing.T, raw mt.Raw) {
		legacy := raw.Version == mt.Legacy
		for code, passes := range map[int]bool{-32042: legacy, -32002: legacy, -32099: legacy, -32020: false, -32021: false, -32022: false, -32019: true, -32602: true} {
			response := raw.Call("up_say", mt.Args{"code": code})
			if passes {
				response.Want(t, http.StatusOK, fmt.Sprintf(`"error":{"code":%d,"message":"Sign in"`, code), "https://example.com/")
			} else {
				response.Want(t, http.StatusOK, `"isError":true`, fmt.Sprintf("Sign in (error %d)", code), "https://example.com/")
			}
		}
	})

	mounted, err := upstream.Mount(upstream.Policy{}, server.ServerTool{Tool: mcp.NewTool("a"), Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, mcp.URLElicitationRequiredError{Elicitations: []mcp.ElicitationParams{{Mode: "url", URL: "https://example.com/?a=1&b=2"}}}
	}})
	mt.Must(t, err)
	srv := mt.NewServer(t, runtime.WithControllers(mounted))
	mt.Pipe(t, srv.ServeStream, mt.Modern).WantError("a", nil, "https://example.com/?a=1&b=2")
}
