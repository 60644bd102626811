package interop

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

var picture = flag.Bool("picture", false, "write docs/apps.png")

const (
	balancesURI     = "ui://bank/balances"
	loadingText     = "Balances Loading your accounts…"
	demoText        = "Balances Account Balance demo-checking 2,500.00 demo-savings 40,000.00 Total 42,500.00"
	lightBackground = "rgb(255, 255, 255)"
	darkBackground  = "rgb(29, 32, 37)"
)

// viewOf reads the HTML of the view that a tool names.
func viewOf(h appHost, tool string) string {
	var list struct {
		Tools []struct {
			Name string
			Meta struct{ UI struct{ ResourceURI string } } `json:"_meta"`
		}
	}
	h.get(&list, "client", "listTools")
	uris := map[string]string{}
	for _, listed := range list.Tools {
		uris[listed.Name] = listed.Meta.UI.ResourceURI
	}
	var read struct {
		Contents []struct{ MIMEType, Text string }
	}
	h.get(&read, "client", "readResource", mt.Args{"uri": uris[tool]})
	mt.Equal(h.t, "contents", len(read.Contents), 1)
	mt.Equal(h.t, "type", read.Contents[0].MIMEType, "text/html;profile=mcp-app")
	return read.Contents[0].Text
}

func wantNoView(h appHost) {
	h.t.Helper()
	var list struct{ Resources []struct{ URI string } }
	h.get(&list, "client", "listResources")
	mt.Equal(h.t, "a guest's resources", len(list.Resources), 0)
	_, err := h.try("client", "readResource", mt.Args{"uri": balancesURI})
	mt.Contains(h.t, fmt.Sprint(err), notEnabled)
}

func withAccounts(accounts ...mt.Args) mt.Args {
	return mt.Args{"content": []any{}, "structuredContent": mt.Args{"accounts": accounts}}
}

func TestBalancesView(t *testing.T) {
	bank := mt.Build(t, mt.Module+"/examples/banking")
	h := newAppHost(t, mt.Start(t, exec.Command(bank, "-http", "127.0.0.1:0")).URL)
	mt.Contains(t, string(h.do("client", "getServerCapabilities")), `"io.modelcontextprotocol/ui":{}`)
	wantNoView(h)

	code, err := exec.CommandContext(t.Context(), bank, "-code").Output()
	mt.Must(t, err)
	h.do("client", "callTool", mt.Args{"name": "login", "arguments": mt.Args{"username": "demo", "otp": strings.TrimSpace(string(code))}})
	mt.Contains(t, string(h.do("client", "listResources")), balancesURI)
	html := viewOf(h, "view_balances")
	balances := h.do("client", "callTool", mt.Args{"name": "view_balances"})

	light := h.open(html, mt.Args{"theme": "light"})
	dark := h.open(html, mt.Args{"theme": "dark"})
	for view, background := range map[appView]string{light: lightBackground, dark: darkBackground} {
		mt.Equal(t, "before the result", view.look().Text, loadingText)
		view.tell("sendToolResult", balances)
		seen := view.look()
		mt.Equal(t, "text", seen.Text, demoText)
		mt.Equal(t, "background", seen.Background, background)
	}
	if *picture {
		h.do("picture", "../../docs/apps.png")
	}

	checkOnlyTheHostIsHeard(light, dark)
	checkMarkupStaysText(light)
	checkOtherOutcomes(light)
	checkContextIsFollowed(light, balances)
	light.tell("teardownResource", mt.Args{})

	h.do("client", "callTool", mt.Args{"name": "logout"})
	wantNoView(h)
}

func checkOnlyTheHostIsHeard(view, neighbour appView) {
	forged := mt.Args{"jsonrpc": "2.0", "method": "ui/notifications/tool-result", "params": withAccounts()}
	view.host.do("post", neighbour.number, view.number, forged)
	mt.Equal(view.host.t, "after a message from another frame", view.look().Text, demoText)
}

func checkMarkupStaysText(view appView) {
	t := view.host.t
	const markup = `<script>document.title='ran'</script><img src="data:," onerror="document.title='ran'"><b>mine</b>`
	for _, result := range []mt.Args{
		withAccounts(mt.Args{"id": markup, "balance_cents": 1}),
		{"isError": true, "content": []mt.Args{{"type": "text", "text": markup}}},
	} {
		view.tell("sendToolResult", result)
		seen := view.look()
		mt.Equal(t, "the title, which the script would change", seen.Title, "Balances")
		mt.Contains(t, seen.Text, markup)
	}
}

func checkOtherOutcomes(view appView) {
	const failed = "Your balances could not be loaded: "
	for _, outcome := range []struct {
		method string
		params mt.Args
		want   string
	}{
		{"sendToolResult", withAccounts(mt.Args{"id": "overdrawn", "balance_cents": -5}), "Account Balance overdrawn -0.05 Total -0.05"},
		{"sendToolResult", withAccounts(), "You have no accounts."},
		{"sendToolResult", mt.Args{"content": []any{}}, failed + "the result has no data"},
		{"sendToolResult", mt.Args{"isError": true, "content": []mt.Args{{"type": "text", "text": "nobody is logged in"}}}, failed + "nobody is logged in"},
		{"sendToolResult", mt.Args{"isError": true, "content": []any{}}, failed + "no reason was given"},
		{"sendToolCancelled", mt.Args{}, "The request was cancelled."},
	} {
		view.tell(outcome.method, outcome.params)
		mt.Equal(view.host.t, "text", view.look().Text, "Balances "+outcome.want)
	}
}

func checkContextIsFollowed(view appView, balances json.RawMessage) {
	t := view.host.t
	view.tell("sendHostContextChange", mt.Args{"theme": "dark"})
	mt.Equal(t, "background after a change of theme", view.look().Background, darkBackground)

	view.tell("sendHostContextChange", mt.Args{"styles": mt.Args{"variables": mt.Args{"--color-background-primary": "light-dark(white, navy)"}}})
	mt.Equal(t, "the host's own background", view.look().Background, "rgb(0, 0, 128)")

	for locale, total := range map[string]string{"de-DE": "42.500,00", "not a locale": "42,500.00"} {
		view.tell("sendHostContextChange", mt.Args{"locale": locale})
		view.tell("sendToolResult", balances)
		mt.Contains(t, view.look().Text, total)
	}
}
