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

// taskScenarios are run with those of 2026-07-28, but not scored. The suite's tenth,
// tasks-status-notifications, checks nothing.
var taskScenarios = []string{
	"tasks-lifecycle",
	"tasks-capability-negotiation",
	"tasks-wire-fields",
	"tasks-request-state-removal",
	"tasks-mrtr-input",
	"tasks-request-headers",
	"tasks-dispatch-and-envelope",
	"tasks-required-task-error",
	"tasks-mrtr-composition",
}

// countPassed returns how many of the scenarios pass in the suite's output. Any other fails the test.
func countPassed(t *testing.T, output []byte, scenarios []string) (passed int) {
	t.Helper()
	for _, name := range scenarios {
		if regexp.MustCompile(`(?m)^✓ ` + name + `: [1-9]\d* passed, 0 failed`).Match(output) {
			passed++
		} else {
			t.Errorf("%s did not pass", name)
		}
	}
	return passed
}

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
			passed := countPassed(t, output, scenarios.Server)
			t.Logf("%d of %d required scenarios pass", passed, len(scenarios.Server))
			if version == mt.Modern {
				t.Logf("%d of %d scenarios for tasks pass", countPassed(t, output, taskScenarios), len(taskScenarios))
				countPassed(t, output, []string{"http-custom-header-server-validation"}) // not scored either
			}
			if err != nil || passed != required || t.Failed() {
				t.Errorf("want %d required scenarios (%v):\n%s", required, err, output)
			}
		})
	}
}
