package try

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

func TestServersThatCannotBeReached(t *testing.T) {
	status := func(code int) Config {
		return listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no"+codes, code) }))
	}
	mute := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	mute.Timeout = time.Millisecond
	for want, cfg := range map[string]Config{
		"cannot start the server":              {Command: []string{"./no-such-server"}},
		"there is no MCP endpoint at this URL": status(http.StatusNotFound),
		"pass them with -H":                    status(http.StatusUnauthorized),
		"status 403: no" + escapedCodes:        status(http.StatusForbidden),
		"the server did not answer within 1ms": mute,
	} {
		mt.Contains(t, begin(t, cfg).outcome(), want)
	}
	stopped := httptest.NewServer(http.NotFoundHandler())
	stopped.Close()
	mt.Contains(t, begin(t, Config{URL: stopped.URL}).outcome(), "cannot reach the server")
}

func TestHeadersAndPages(t *testing.T) {
	cfg := mock(t, func(m message) string {
		switch {
		case m.Method == "tools/call":
			return textResult(m.header.Get("X-One") + "|" + m.header.Get("X-Two"))
		case m.Method == "tools/list" && m.Params.Cursor == "":
			return `{"tools":[{"name":"first"}],"nextCursor":"2"}`
		case m.Method == "tools/list":
			return `{"tools":[{"name":":quit"}]}`
		}
		return ""
	})
	mt.Must(t, cfg.SetServer([]string{cfg.URL}, nil, []string{"x-one: a:b", "X-Two:c", "X-Two: d"}))
	r := begin(t, cfg)
	r.send("':quit'\n", "Tools: :quit, first\n", "a:b|c, d\n")
	r.finish("")
}

func TestKindsOfContent(t *testing.T) {
	r := begin(t, mock(t, func(m message) string {
		return map[string]string{
			"mixed": `{"structuredContent":{"n":9007199254740993},"content":[{"type":"image","mimeType":"image/png","data":"AAAA"},
				{"type":"resource","resource":{"uri":"a:b","text":"inside"}},{"type":"resource_link","uri":"c:d"}]}`,
			"twice":   `{"structuredContent":{"n":1},"content":[{"type":"text","text":"{\"n\": 1}"}]}`,
			"pending": `{"content":[{"type":"text","text":"Waiting for r1."}],"_meta":{"nitrogen/approval":"r1"}}`,
			"endless": `{"resultType":"input_required","requestState":"again"}`,
		}[m.Params.Name]
	}))
	r.send("mixed\n", "[image image/png 3 bytes]\n[resource a:b]\ninside\n[resource_link c:d]\n{\"n\":9007199254740993}\n")
	r.send("twice\npending\n", "> twice\n{\"n\": 1}\n> pending\nWaiting for r1.\n")
	r.send("endless\n", "still asks for input")
	r.finish("2 lines failed")
}

func TestAScriptsArgumentsAreNotPrinted(t *testing.T) {
	r := begin(t, mock(t, func(message) string { return "" }))
	r.send("login password=hunter2\nlogin password hunter2\n", "(no content)", "argument 1: write key=value")
	r.finish("1 line failed")
	mt.Equal(t, "the password in the output", strings.Contains(r.stdout.String(), "hunter2"), false)
}
