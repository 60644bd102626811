package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
)

func serve(t *testing.T) *runtime.Server {
	t.Helper()
	server, err := runtime.NewServer("inputs", "1", runtime.WithControllers(echo{}), runtime.WithLogger(slog.New(slog.DiscardHandler)))
	mt.Must(t, err)
	return server
}

const id = `"123e4567-e89b-12d3-a456-426614174000"`

func TestValuesSurviveACall(t *testing.T) {
	c := mt.Pipe(t, serve(t).ServeStream, mt.Modern)
	for tool, arguments := range map[string]string{
		"row": `{"id":` + id + `,"parent":` + id + `,"price":"1.1","note":"a","count":9007199254740993,` +
			`"name":{"String":"b","Valid":true},"at":{"seconds":5}}`,
		"pod": `{"metadata":{"name":"web","creationTimestamp":"2026-01-02T03:04:05Z","labels":{"a":"b"},` +
			`"managedFields":[{"operation":"Apply","fieldsV1":{"f:spec":{}}}]},"limits":{"cpu":"500m"}}`,
		"comment": `{"path":"main.go","body":"Why?","line":3}`,
	} {
		mt.Equal(t, tool, c.Call(tool, arguments).Text, arguments)
	}
}

func TestAStatedTypeMayStillWriteNull(t *testing.T) {
	got := mt.Pipe(t, serve(t).ServeStream, mt.Modern).Call("row", `{"id":`+id+`,"price":"0"}`).Text
	mt.Equal(t, "the row", got, `{"id":`+id+`,"parent":null,"price":"0","note":null,"count":null}`)
}

func TestArgumentsAreHeldToWhatIsStated(t *testing.T) {
	c := mt.Pipe(t, serve(t).ServeStream, mt.Modern)
	c.WantError("row", `{"id":`+id+`,"price":"1","note":5}`, "note: must be of type string, not number")
	c.WantError("row", `{"id":`+id+`,"price":"-1"}`, "price: must match the pattern")
	c.WantError("pod", `{"metadata":{},"limits":{"cpu":"lots"}}`, "limits.cpu: is not valid")
}

func TestAHeaderMustAgreeWithItsArgument(t *testing.T) {
	web := httptest.NewServer(serve(t).Handler())
	defer web.Close()
	raw := mt.Raw{T: t, Web: web.Client(), URL: web.URL + "/mcp", Version: mt.Modern}
	call := mt.Args{"name": "routed", "arguments": mt.Args{"region": "north"}}
	raw.With("Mcp-Param-Region", "north").Post("tools/call", call).Want(t, http.StatusOK, `{"region":"north"}`)
	raw.With("Mcp-Param-Region", "south").Post("tools/call", call).Want(t, http.StatusBadRequest, "-32020")
	raw.Post("tools/call", call).Want(t, http.StatusBadRequest, "-32020")
}
