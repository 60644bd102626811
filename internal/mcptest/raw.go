package mcptest

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
)

// Raw sends single HTTP requests, for tests of statuses, headers and bytes.
type Raw struct {
	T       testing.TB
	Web     *http.Client
	URL     string
	Version string
	Headers map[string]string
}

// Response is a whole HTTP response.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// With returns a copy that also sends the header.
func (r Raw) With(name, value string) Raw {
	headers := map[string]string{}
	maps.Copy(headers, r.Headers)
	headers[name] = value
	r.Headers = headers
	return r
}

// Initialize opens a protocol session and returns a copy that sends its id.
func (r Raw) Initialize() Raw {
	r.T.Helper()
	response := r.Post("initialize", Args{"protocolVersion": Legacy, "capabilities": Args{"elicitation": Args{}}, "clientInfo": Args{"name": "raw", "version": "1"}})
	response.Want(r.T, http.StatusOK)
	return r.With("Mcp-Session-Id", response.Header.Get("Mcp-Session-Id"))
}

// Message returns a JSON-RPC message in the era of version. A nil id makes a notification.
func Message(version string, id any, method string, params Args) string {
	all := Args{}
	maps.Copy(all, params)
	if version == Modern {
		meta := Args{mcp.MetaKeyProtocolVersion: Modern, mcp.MetaKeyClientCapabilities: Args{"elicitation": Args{}}}
		own, _ := params["_meta"].(Args)
		maps.Copy(meta, own)
		all["_meta"] = meta
	}
	message := Args{"jsonrpc": "2.0", "method": method, "params": all}
	if id != nil {
		message["id"] = id
	}
	data, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func (r Raw) prepare(method string, params Args) (Raw, string) {
	r = r.With("Mcp-Method", method)
	for _, key := range []string{"name", "uri"} {
		if name, ok := params[key].(string); ok {
			r = r.With("Mcp-Name", name)
		}
	}
	if strings.HasPrefix(method, "notifications/") {
		return r, Message(r.Version, nil, method, params)
	}
	return r, Message(r.Version, 1, method, params)
}

// Post sends a message with the id 1 and the headers that its era asks for.
func (r Raw) Post(method string, params Args) Response {
	r.T.Helper()
	r, body := r.prepare(method, params)
	return r.Do(http.MethodPost, body)
}

// Call posts a tools/call.
func (r Raw) Call(tool string, args any) Response {
	r.T.Helper()
	return r.Post("tools/call", Args{"name": tool, "arguments": args})
}

// Listen opens the era's notification stream and returns its body.
func (r Raw) Listen() io.ReadCloser {
	r.T.Helper()
	if r.Version == Modern {
		return r.Open("subscriptions/listen", Args{"notifications": Args{"toolsListChanged": true}})
	}
	return r.open(http.MethodGet, "")
}

// Open is [Raw.Post] for a response that is read as it comes.
func (r Raw) Open(method string, params Args) io.ReadCloser {
	r.T.Helper()
	r, body := r.prepare(method, params)
	return r.open(http.MethodPost, body)
}

func (r Raw) open(method, body string) io.ReadCloser {
	r.T.Helper()
	response, err := r.Web.Do(r.request(method, body))
	Must(r.T, err)
	r.T.Cleanup(func() { _ = response.Body.Close() })
	Equal(r.T, "status of the stream", response.StatusCode, http.StatusOK)
	return response.Body
}

// Do sends a request and reads the whole response.
func (r Raw) Do(method, body string) Response {
	r.T.Helper()
	response, err := r.Web.Do(r.request(method, body))
	if err != nil {
		return Response{Body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return Response{Body: err.Error()}
	}
	return Response{response.StatusCode, response.Header, string(data)}
}

func (r Raw) request(method, body string) *http.Request {
	request, err := http.NewRequest(method, r.URL, strings.NewReader(body))
	Must(r.T, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Mcp-Protocol-Version", r.Version)
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	if host := r.Headers["Host"]; host != "" {
		request.Host = host
	}
	return request
}

// Want checks the status and that every part is in the body.
func (r Response) Want(t testing.TB, status int, parts ...string) {
	t.Helper()
	if r.Status != status {
		t.Fatalf("got status %d, want %d: %s", r.Status, status, r.Body)
	}
	Contains(t, r.Body, parts...)
}
