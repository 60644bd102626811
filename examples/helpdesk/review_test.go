package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/nitrogen/nitrogen/generator"
	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

func TestCodeAllowsNoMoreThanItsManifest(t *testing.T) {
	mt.Must(t, generator.Diff(t.Context(), generator.Config{Stdout: t.Output(), Stderr: t.Output()}, "manifest.json"))
}

func TestDeletingConfirmFailsTheReview(t *testing.T) {
	files := mt.AppModule(t)
	for _, name := range []string{"main.go", "desk.go", "office.go", "nitrogen_gen.go", "manifest.json"} {
		text, err := os.ReadFile(name)
		mt.Must(t, err)
		files[name] = strings.Replace(string(text), " confirm=untrusted", "", 1)
	}
	var said strings.Builder
	err := generator.Diff(t.Context(), generator.Config{Dir: mt.WriteFiles(t, t.TempDir(), files), Stdout: &said, Stderr: t.Output()}, "manifest.json")
	mt.Equal(t, "fails", errors.Is(err, generator.ErrReported), true)
	mt.Contains(t, said.String(), "send_email no longer asks")
}
