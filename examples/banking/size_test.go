package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// listRow returns the table cells for a session's list: how many tools it has, and the bytes of their array.
func listRow(t *testing.T, c mt.Raw) string {
	t.Helper()
	var reply struct {
		Result struct{ Tools json.RawMessage }
	}
	mt.Must(t, json.Unmarshal([]byte(c.Post("tools/list", nil).Body), &reply))
	var tools []json.RawMessage
	mt.Must(t, json.Unmarshal(reply.Result.Tools, &tools))
	size := len(reply.Result.Tools)
	return fmt.Sprintf("| %d | %d,%03d |", len(tools), size/1000, size%1000)
}

func TestManualGivesTheSizesOfTheList(t *testing.T) {
	open := func(args ...string) mt.Raw {
		c := mt.Raw{T: t, Web: mt.Web(t), URL: startBank(t, args...).URL, Version: mt.Modern}
		return c.With("X-Session-Id", "a conversation")
	}
	c := open()
	guest := listRow(t, c)
	c.Call("login", credentials(t, "demo")).Want(t, http.StatusOK)
	customer := listRow(t, c)
	everything := listRow(t, open("-disclosure", "static").With("X-API-Key", staffKey))

	page, err := os.ReadFile("../../docs/performance.md")
	mt.Must(t, err)
	mt.Contains(t, string(page), "| A guest "+guest, "| A customer who has logged in "+customer, "| Nothing hidden "+everything)
}
