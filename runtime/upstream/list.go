package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

const maxTools = 10_000

var errPageRefused = errors.New("the server refused")

// page is a result of tools/list.
type page struct {
	Tools      []json.RawMessage
	NextCursor *string
}

// list returns the definitions on every page, as the server spelt them.
func (u *Upstream) list(l *link) ([]json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(l.ctx, u.config.times.listing)
	defer cancel()
	var (
		definitions []json.RawMessage
		size        int64
		cursor      *string
	)
	seen := map[string]bool{}
	for pages := 1; ; pages++ {
		p, err := l.page(ctx, cursor)
		// An empty cursor is a cursor, but some servers send it to say that there is no more.
		// Given it back, those refuse it, start again or have nothing.
		if cursor != nil && *cursor == "" && (errors.Is(err, errPageRefused) || err == nil && !p.continues(seen)) {
			return definitions, nil
		}
		if err != nil {
			return nil, fmt.Errorf("tools/list: %w", err)
		}
		for _, definition := range p.Tools {
			seen[nameIn(definition)] = true
			size += int64(len(definition))
		}
		definitions = append(definitions, p.Tools...)
		switch {
		case max(len(definitions), pages) > maxTools:
			return nil, fmt.Errorf("tools/list has more than %d tools or pages", maxTools)
		case size > u.config.MaxMessageBytes:
			return nil, fmt.Errorf("tools/list has more than %d bytes", u.config.MaxMessageBytes)
		case p.NextCursor == nil:
			return definitions, nil
		}
		cursor = p.NextCursor
	}
}

// continues reports whether the page takes a listing further, in which some names have been seen.
func (p page) continues(seen map[string]bool) bool {
	if len(p.Tools) == 0 {
		return p.NextCursor != nil && *p.NextCursor != ""
	}
	return !slices.ContainsFunc(p.Tools, func(definition json.RawMessage) bool { return seen[nameIn(definition)] })
}

func (l *link) page(ctx context.Context, cursor *string) (page, error) {
	var e exchange
	if cursor != nil {
		quoted, _ := json.Marshal(*cursor)                      // any string can be encoded
		e.params = map[string]json.RawMessage{"cursor": quoted} // mcp-go would leave out an empty one
	}
	response, err := e.run(ctx, func(ctx context.Context) error {
		_, err := l.ListToolsByPage(ctx, mcp.ListToolsRequest{})
		return err
	})
	if err != nil {
		return page{}, err
	}
	if response.Error != nil {
		return page{}, fmt.Errorf("%w: %w", errPageRefused, response.Error.AsError())
	}
	var p page
	err = json.Unmarshal(response.Result, &p)
	return p, err
}

// nameIn returns the name in a definition, or "" if it has none.
func nameIn(definition json.RawMessage) string {
	var tool struct{ Name string }
	_ = json.Unmarshal(definition, &tool) // describe reports what is wrong
	return tool.Name
}
