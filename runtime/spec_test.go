package runtime_test

// Errors and questions, as each version of the specification has them.

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// declaring opens a protocol session at a version, for a client with the capabilities.
func (r *rig) declaring(version string, capabilities mt.Args) mt.Raw {
	raw := r.raw(version)
	response := raw.Post("initialize", mt.Args{"protocolVersion": version, "capabilities": capabilities, "clientInfo": mt.Args{"name": "c", "version": "1"}})
	response.Want(r.t, http.StatusOK, version)
	return raw.With("Mcp-Session-Id", response.Header.Get("Mcp-Session-Id"))
}

// modernPost sends a 2026-07-28 request with more in its _meta.
func (r *rig) modernPost(method, name string, params, meta mt.Args) mt.Response {
	all := mt.Args{mcp.MetaKeyProtocolVersion: mt.Modern, mcp.MetaKeyClientCapabilities: mt.Args{}}
	maps.Copy(all, meta)
	params["_meta"] = all
	raw := r.raw(mt.Modern).With(sessionHeader, "s").With("Mcp-Method", method).With("Mcp-Name", name)
	return raw.Do(http.MethodPost, mt.Message(mt.Legacy, 1, method, params))
}

func TestQuestionFitsItsClient(t *testing.T) {
	const early = mcp.ProtocolVersion20250618
	var (
		both     = mt.Args{"elicitation": mt.Args{"form": mt.Args{}, "url": mt.Args{}}}
		sampling = mt.Args{"sampling": mt.Args{}}
		full     = mt.Args{"sampling": mt.Args{"tools": mt.Args{}, "context": mt.Args{}}}

		byURL = mcp.NewElicitationInputRequest(mcp.ElicitationParams{Message: "m", URL: "https://example.com/pay"})
		form  = func(fieldType string) mcp.InputRequest {
			schema := mt.Args{"type": "object", "properties": mt.Args{"f": mt.Args{"type": fieldType}}}
			return mcp.NewElicitationInputRequest(mcp.ElicitationParams{Mode: "form", Message: "m", RequestedSchema: schema})
		}
		withTools = mcp.NewSamplingInputRequest(mcp.CreateMessageParams{MaxTokens: 1, Tools: []mcp.Tool{mcp.NewTool("t")}})
		saying    = func(content any) mcp.InputRequest {
			return mcp.NewSamplingInputRequest(mcp.CreateMessageParams{MaxTokens: 1, Messages: []mcp.SamplingMessage{{Role: mcp.RoleUser, Content: content}}})
		}
		blocks = []mcp.Content{mcp.NewTextContent("a")}
		titled = mcp.NewElicitationInputRequest(mcp.ElicitationParams{
			Message: "m", RequestedSchema: json.RawMessage(`{"properties":{"f":{"type":"string","oneOf":[{"const":"a","title":"A"}]}}}`),
		})
		withContext = mcp.NewSamplingInputRequest(mcp.CreateMessageParams{MaxTokens: 1, IncludeContext: "thisServer"})
	)
	for name, c := range map[string]struct {
		version    string
		can        mt.Args
		question   mcp.InputRequest
		has, lacks string
	}{
		"a URL gets its mode":        {mt.Legacy, both, byURL, `"mode":"url","message":"m","elicitationId":"`, "error"},
		"a URL before URLs":          {early, both, byURL, "does not support elicitation by URL", "elicitation/create"},
		"a URL for a client of form": {mt.Legacy, mt.Args{"elicitation": mt.Args{}}, byURL, "elicitation by URL", "elicitation/create"},
		"a list":                     {mt.Legacy, both, form("array"), "elicitation/create", "error"},
		"a list before lists":        {early, both, form("array"), "does not support elicitation of a list", "elicitation/create"},
		"a form before modes":        {early, both, form("string"), "elicitation/create", "mode"},
		"tools":                      {mt.Legacy, full, withTools, `"tools":[`, "error"},
		"tools undeclared":           {mt.Legacy, sampling, withTools, "does not support sampling with tools", "sampling/createMessage"},
		"a tool's result undeclared": {mt.Legacy, sampling, saying(mt.Args{"type": "tool_result"}), "sampling with tools", "sampling/createMessage"},
		"several blocks":             {mt.Legacy, sampling, saying(blocks), "sampling/createMessage", "error"},
		"several blocks too early":   {early, sampling, saying(blocks), "of a list of content", "sampling/createMessage"},
		"a titled choice too early":  {early, both, titled, "a titled choice", "elicitation/create"},
		"context":                    {mt.Legacy, full, withContext, "thisServer", "error"},
		"context undeclared":         {mt.Legacy, sampling, withContext, "sampling/createMessage", "thisServer"},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				// Another replica than the one that saw the initialize must know all this.
				raw := r.start().declaring(c.version, c.can)
				other := r.replica().start()
				raw.Web = other.web
				stream := raw.Open("tools/call", mt.Args{"name": "act", "arguments": other.Run(inputs(c.question))})
				first := ""
				for lines := bufio.NewScanner(stream); !strings.Contains(first, "jsonrpc") && lines.Scan(); {
					first = lines.Text()
				}
				mt.Contains(t, first, c.has)
				mt.Equal(t, c.lacks+" in "+first, strings.Contains(first, c.lacks), false)
			})
		})
	}
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		ask := func(can mt.Args) mt.Response {
			params := mt.Args{"name": "act", "arguments": r.Run(inputs(withTools))}
			return r.modernPost("tools/call", "act", params, mt.Args{mcp.MetaKeyClientCapabilities: can})
		}
		ask(sampling).Want(t, http.StatusBadRequest, "-32021", `{"sampling":{"tools":{}}}`)
		ask(full).Want(t, http.StatusOK, "input_required")
	})
}

func inputs(question mcp.InputRequest) mt.Script {
	return func(ctx execution) error {
		_, err := ctx.Input(mcp.InputRequests{"q": question})
		return err
	}
}

func TestResourceThatIsNotFound(t *testing.T) {
	for _, cause := range []error{runtime.ErrNotFound, mcp.ErrResourceNotFound, server.ErrResourceNotFound} {
		bubble(t, func(t *testing.T, r *rig) {
			missing := wiring.CallNoInput(func(context.Context) (string, error) { return "", fmt.Errorf("row 7: %w", cause) })
			r.serve(r.Controller(wiring.Tool{Name: "resource:pages", URI: "x://pages/{id}", Input: `{"type":"object"}`, Handler: missing}))
			for _, raw := range r.rawSessions() {
				code := map[string]string{mt.Legacy: "-32002", mt.Modern: "-32602"}[raw.Version]
				raw.Post("resources/read", mt.Args{"uri": "x://pages/7"}).Want(t, http.StatusOK, code, "was not found", `"data":{"uri":"x://pages/7"}`)
			}
		})
	}
}

func TestUnknownVersion(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		for _, version := range []string{"2099-01-01", "1999-01-01"} {
			want := []string{fmt.Sprint(mcp.UNSUPPORTED_PROTOCOL_VERSION), `"supported":["2026-07-28","2025-11-25"`, `"requested":"` + version}
			r.raw(version).Post("tools/list", nil).Want(t, http.StatusBadRequest, want...)
			message := mt.Message(mt.Legacy, 1, "tools/list", mt.Args{"_meta": mt.Args{mcp.MetaKeyProtocolVersion: version, mcp.MetaKeyClientCapabilities: mt.Args{}}})
			r.raw(version).With(sessionHeader, "s").With("Mcp-Method", "tools/list").Do(http.MethodPost, message).Want(t, http.StatusBadRequest, want...)
		}
		mt.Contains(t, r.pipeIn(mt.Message(mt.Legacy, 1, "tools/list", mt.Args{"_meta": mt.Args{mcp.MetaKeyProtocolVersion: "2099-01-01"}})), `"supported"`)
	})
}

func TestInventedCursorAndBadLogLevel(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		for _, raw := range r.serve(library(r)).rawSessions() {
			for _, method := range []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"} {
				mt.Contains(t, raw.Post(method, mt.Args{"cursor": "YWN0"}).Body, "-32602")
				mt.Contains(t, raw.Post(method, mt.Args{"cursor": "not base64!"}).Body, "-32602")
				raw.Post(method, mt.Args{"cursor": ""}).Want(t, http.StatusOK, `"result"`)
			}
		}
		mt.Contains(t, r.raw(mt.Legacy).Initialize().Post("logging/setLevel", mt.Args{"level": "loud"}).Body, "-32602")
		for level, want := range map[any]string{"loud": "-32602", 5: "-32602", "debug": "done"} {
			mt.Contains(t, r.modernPost("tools/call", "act", mt.Args{"name": "act"}, mt.Args{mcp.MetaKeyLogLevel: level}).Body, want)
		}
	})
}

func TestReadThatAsksHasNoCacheHints(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		asking := wiring.CallNoInput(func(ctx execution) (string, error) { return "", asks(new([]int64), "May I?")(ctx) })
		plain := wiring.CallNoInput(func(context.Context) (string, error) { return "text", nil })
		r.serve(r.Controller(wiring.Tool{Name: "resource:a", URI: "x://asks", Handler: asking}, wiring.Tool{Name: "resource:b", URI: "x://plain", Handler: plain}))
		read := func(uri string) string {
			return r.modernPost("resources/read", uri, mt.Args{"uri": uri}, mt.Args{mcp.MetaKeyClientCapabilities: mt.Args{"elicitation": mt.Args{}}}).Body
		}
		mt.Contains(t, read("x://plain"), `"ttlMs":0`, `"cacheScope":"private"`)
		asked := read("x://asks")
		mt.Contains(t, asked, "input_required", "May I?", "requestState")
		mt.Equal(t, "hints in "+asked, strings.Contains(asked, "ttlMs") || strings.Contains(asked, "cacheScope"), false)
	})
}
