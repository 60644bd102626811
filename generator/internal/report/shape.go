package report

import "github.com/nitrogen/nitrogen/generator/internal/model"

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
	return lines
}
