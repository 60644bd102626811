package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// Wording is runtime.ToolEdit.
type Wording struct {
	Title, Description string
	Icons              []mcp.Icon
	Meta               map[string]any
}

// Reword changes a tool that has yet to be listed.
func Reword(t *policy.Tool, edit func(*Wording)) error {
	w := Wording{Title: t.Title, Description: t.Description}
	if err := errors.Join(readMember(t, "icons", &w.Icons), readMember(t, "_meta", &w.Meta)); err != nil {
		return err
	}
	if w.Meta == nil {
		w.Meta = map[string]any{}
	}
	edit(&w)
	t.Title, t.Description = w.Title, w.Description
	members := map[string]json.RawMessage{}
	maps.Copy(members, t.Members) // which is its controller's
	t.Members = members
	return errors.Join(writeMember(t, "icons", w.Icons, len(w.Icons)), writeMember(t, "_meta", w.Meta, len(w.Meta)))
}

func readMember(t *policy.Tool, name string, into any) error {
	if t.Members[name] == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(t.Members[name]))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("its %s cannot be edited: %w", name, err)
	}
	return nil
}

func writeMember(t *policy.Tool, name string, value any, length int) (err error) {
	delete(t.Members, name)
	if length > 0 {
		t.Members[name], err = json.Marshal(value)
	}
	return err
}
