package interop

import (
	"path/filepath"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

func TestFollowingTheGuide(t *testing.T) {
	t.Setenv("NITROGEN", mt.Checkout(t))
	r := &reader{t: t, dir: t.TempDir()}
	r.follow("../../docs/guide.md")

	mt.Equal(t, "files that gofmt would change", sh(t, r.dir, "gofmt -l ."), "")
	c := mt.Connect(t, transport.NewStdio(filepath.Join(r.dir, "notes"), nil), mt.Legacy)
	c.WantTools("login")
}

func TestOutputInTheREADME(t *testing.T) {
	const header = `package main

import (
	"context"
	"errors"
	"log"

	"github.com/nitrogen/nitrogen/runtime"
)

`
	files := mt.AppModule(t)
	files["main.go"] = header + blocks(t, "../../README.md", "go")[0]
	r := &reader{t: t, dir: mt.WriteFiles(t, t.TempDir(), files)}
	sh(t, r.dir, "go tool nitrogen generate && go tool nitrogen manifest > manifest.json")
	if r.follow("../../README.md") == 0 {
		t.Error("the README shows no commands")
	}
}
