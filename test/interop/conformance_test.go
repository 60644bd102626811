package interop

import (
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/test/conformance"
)

func TestConformance(t *testing.T) {
	const suite = "../node_modules/@modelcontextprotocol/conformance/"
	srv, err := conformance.NewServer(runtime.WithLogger(slog.New(slog.DiscardHandler)))
	mt.Must(t, err)
	url := mt.Listen(t, srv)
	for version, required := range map[string]int{mt.Legacy: 30, mt.Modern: 37} {
		t.Run(version, func(t *testing.T) {
			data, err := os.ReadFile(suite + "requirements/" + version + ".yaml")
			var scenarios struct{ Server []string }
			mt.Must(t, errors.Join(err, yaml.Unmarshal(data, &scenarios)))
			output, err := exec.CommandContext(t.Context(), "node", suite+"dist/index.js", "server", "--url", url, "--requirements", version).CombinedOutput()
			passed := 0
			for _, name := range scenarios.Server {
				if regexp.MustCompile(`(?m)^✓ ` + name + `: [1-9]\d* passed, 0 failed`).Match(output) {
					passed++
				} else {
					t.Errorf("%s did not pass", name)
				}
			}
			if t.Logf("%d of %d required scenarios pass", passed, len(scenarios.Server)); err != nil || passed != required {
				t.Errorf("want %d (%v):\n%s", required, err, output)
			}
		})
	}
}
