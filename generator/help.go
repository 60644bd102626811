package generator

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/directive"
)

// docLink is a Markdown link to a page of the manual.
var docLink = regexp.MustCompile(`\[(\w+)\]\((\w+\.md)\)`)

// Help describes the named directive and its options or, for "", lists them all.
func Help(name string) (string, error) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(term, help string) { _, _ = fmt.Fprintf(table, "  %s\t%s\n", term, help) } // a strings.Builder does not fail
	name = strings.TrimPrefix(strings.TrimPrefix(name, "//"), "mcp:")
	switch spec := directive.Lookup(name); {
	case name == "":
		for _, spec := range directive.Table {
			summary, _, _ := strings.Cut(spec.Help, ". ")
			row(directive.Prefix+spec.Name, strings.TrimSuffix(summary, "."))
		}
	case spec == nil:
		return "", fmt.Errorf("unknown directive %q%s", name, diag.Suggest(name, directive.Names()))
	default:
		fmt.Fprintf(&text, "%s, on a %s\n\n%s\n\n", spec.Usage(), spec.On, spec.Help)
		for _, option := range spec.Options {
			row(option.Usage(), docLink.ReplaceAllString(option.Help, "$1 (docs/$2)"))
		}
	}
	err := table.Flush()
	return text.String(), err
}
