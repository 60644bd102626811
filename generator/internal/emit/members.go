package emit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// members returns the field of a wiring.Tool that holds its icons and its _meta, if it has either.
func members(t *model.Tool) fields {
	all := t.Members()
	var items []jen.Code
	for _, name := range slices.Sorted(maps.Keys(all)) {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(all[name]) // it holds only strings and what was read from JSON
		items = append(items, jen.Lit(name).Op(":").Qual("encoding/json", "RawMessage").Call(rawJSON(strings.TrimSpace(text.String()))))
	}
	var f fields
	f.add(len(items) > 0, "Members", jen.Map(jen.String()).Qual("encoding/json", "RawMessage").Add(lines(items...)))
	return f
}
