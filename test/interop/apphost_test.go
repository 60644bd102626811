package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// findChromium fails the test if there is no browser, since a skip would go unnoticed.
func findChromium(t *testing.T) string {
	names := []string{"chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"}
	if chosen := os.Getenv("CHROMIUM"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("found no %s; install Chromium, or set $CHROMIUM to its path", strings.Join(names, " or "))
	return ""
}

// appHost is a host that shows app views in Chromium.
type appHost struct {
	t      *testing.T
	driver *driver
}

func newAppHost(t *testing.T, url string) appHost {
	settings, err := json.Marshal(mt.Args{"url": url, "executablePath": findChromium(t)})
	mt.Must(t, err)
	return appHost{t, startDriver(t, exec.Command("node", "apps.mjs", string(settings)))}
}

// try gives one of the orders in apps.mjs.
func (h appHost) try(order string, args ...any) (json.RawMessage, error) {
	return h.driver.order(mt.Args{"method": order, "args": args})
}

// do gives an order that must succeed.
func (h appHost) do(order string, args ...any) json.RawMessage {
	h.t.Helper()
	result, err := h.try(order, args...)
	mt.Must(h.t, err)
	return result
}

// get gives an order that must succeed, and decodes what it returns into result.
func (h appHost) get(result any, order string, args ...any) {
	h.t.Helper()
	mt.Must(h.t, json.Unmarshal(h.do(order, args...), result))
}

// appView is a view in a sandboxed frame.
type appView struct {
	host   appHost
	number int
}

func (h appHost) open(html string, hostContext mt.Args) appView {
	h.t.Helper()
	view := appView{host: h}
	h.get(&view.number, "open", html, hostContext)
	return view
}

// tell calls a method of the view's AppBridge.
func (v appView) tell(method string, params any) {
	v.host.t.Helper()
	v.host.do("bridge", v.number, method, params)
}

// appearance is what a view shows. Each run of white space in Text is one space.
type appearance struct {
	Text, Title, Background string
	Problems                []string
}

// look fails the test if any view has caused an error or made a request.
func (v appView) look() (seen appearance) {
	v.host.t.Helper()
	v.host.get(&seen, "look", v.number)
	mt.Equal(v.host.t, "problems in the browser", strings.Join(seen.Problems, "\n"), "")
	return seen
}
