package try

import (
	"encoding/json"
	"maps"
	"slices"
)

// tool is a tool's definition.
type tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema"`
}

// toolNotes are the changes that a Nitrogen server with a fixed list reports in a result.
type toolNotes struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
}

// toolbox follows which tools the session has.
type toolbox struct {
	// known keeps the definitions of tools that have gone, so that their arguments keep their types.
	known map[string]tool
	// listed holds the names in the latest list. It is nil before the first.
	listed map[string]bool
	// available is that list, corrected by notes.
	available map[string]bool
	// changes holds the tools that came (true) and went (false) since takeChanges.
	changes map[string]bool
}

func newToolbox() *toolbox {
	return &toolbox{known: map[string]tool{}, available: map[string]bool{}, changes: map[string]bool{}}
}

// find returns the zero tool for a name that has never been seen.
func (b *toolbox) find(name string) tool { return b.known[name] }

func (b *toolbox) names() []string { return slices.Sorted(maps.Keys(b.available)) }

// relist takes in the server's list.
func (b *toolbox) relist(tools []tool) {
	listed := map[string]bool{}
	for _, t := range tools {
		listed[t.Name] = true
		b.known[t.Name] = t
		if !b.listed[t.Name] {
			b.mark(t.Name, true)
		}
	}
	for name := range b.listed {
		if !listed[name] {
			b.mark(name, false)
		}
	}
	if b.listed == nil {
		clear(b.changes)
	}
	b.listed = listed
}

// note takes in a result's notes, and the definitions that came with them.
func (b *toolbox) note(notes toolNotes, definitions []tool) {
	for _, t := range definitions {
		b.known[t.Name] = t
	}
	for _, name := range notes.Added {
		b.mark(name, true)
	}
	for _, name := range notes.Removed {
		b.mark(name, false)
	}
}

func (b *toolbox) mark(name string, available bool) {
	b.changes[name] = available
	if available {
		b.available[name] = true
	} else {
		delete(b.available, name)
	}
}

func (b *toolbox) takeChanges() (came, went []string) {
	for _, name := range slices.Sorted(maps.Keys(b.changes)) {
		if b.changes[name] {
			came = append(came, name)
		} else {
			went = append(went, name)
		}
	}
	clear(b.changes)
	return came, went
}
