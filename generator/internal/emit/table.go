package emit

import (
	"strings"
	"text/tabwriter"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// visibilityTable returns the comment in which a reviewer sees every tool's
// starting state and declared effects.
func visibilityTable(pkg *model.Package) string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		_, _ = w.Write([]byte(strings.Join(cells, "\t") + "\n")) // a strings.Builder does not fail
	}
	row("TOOL", "STARTS", "DECLARES")
	for t := range pkg.Tools() {
		starts := "on"
		if t.Hidden {
			starts = "off"
		}
		row(t.Name, starts, strings.Join(t.Declares(), " "))
	}
	_ = w.Flush()

	comment := []string{"// The package's tools and their visibility.", "//"}
	for line := range strings.Lines(table.String()) {
		comment = append(comment, "//\t"+strings.TrimSpace(line))
	}
	return strings.Join(comment, "\n")
}
