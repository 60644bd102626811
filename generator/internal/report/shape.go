package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// shapeLines says how the tool appears to clients, where that is out of the ordinary.
func shapeLines(t *model.Tool) (lines []string) {
	add := func(wanted bool, line string) {
		if wanted {
			lines = append(lines, line)
		}
	}
	add(len(t.Aliases) > 0, "it can also be called as "+model.Join(t.Aliases, " or ")+", which no list shows")
	add(t.NoSchema && !t.Wrapped, "its result has no schema")
	add(t.NoSchema && t.Wrapped, `its result has no schema, and is sent under "result"`)
	add(t.UI.Name != "", "hosts may show its result in the view "+t.UI.Name)
	add(t.AppOnly, "hosts are asked to keep it from the model, but any client can call it")
	sandbox := strings.Join(t.Sandbox.Options(), " ")
	add(sandbox != "", "as a view it asks for "+sandbox)
	add(len(t.Icons) > 0, "it has an icon")
	add(len(t.Meta) > 0, "its _meta has "+strings.Join(slices.Sorted(maps.Keys(t.Meta)), ", "))
	return lines
}
