package mcptest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Module is this module's path.
const Module = "github.com/nitrogen/nitrogen"

// Checkout returns the directory of this module.
func Checkout(t testing.TB) string {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", Module).Output()
	Must(t, err)
	return strings.TrimSpace(string(dir))
}

// AppModule returns go.mod and go.sum for example.com/app, which uses this checkout.
func AppModule(t testing.TB) map[string]string {
	t.Helper()
	root := Checkout(t)
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	Must(t, err)
	goSum, err := os.ReadFile(filepath.Join(root, "go.sum"))
	Must(t, err)
	return map[string]string{
		"go.mod": strings.Replace(string(goMod), "module "+Module, "module example.com/app", 1) +
			fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", Module, root),
		"go.sum": string(goSum),
	}
}

// WriteFiles writes files, named by their paths under dir, and returns dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		Must(t, os.WriteFile(name, []byte(content), 0o644))
	}
	return dir
}
