package directive

import (
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
)

// Meaning is what an option does on some of the directives.
type Meaning struct {
	OptionSpec
	// Directives are the names of those, with their [Prefix].
	Directives []string
}

// Meanings returns each meaning that an option has. It is empty for an unknown key.
func Meanings(key string) (meanings []Meaning) {
	for _, spec := range Table {
		option := spec.Option(key)
		if option == nil {
			continue
		}
		i := slices.IndexFunc(meanings, func(m Meaning) bool { return m.OptionSpec == *option })
		if i < 0 {
			i = len(meanings)
			meanings = append(meanings, Meaning{OptionSpec: *option})
		}
		meanings[i].Directives = append(meanings[i].Directives, Prefix+spec.Name)
	}
	return meanings
}

// Keys returns the keys of all options, sorted.
func Keys() (keys []string) {
	for _, spec := range Table {
		keys = append(keys, spec.keys()...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// companions holds what an option needs beside it to have an effect.
var companions = map[string]string{
	"waive": "confirm", "within": "approval=release_manager", "for": "enables=transfer", "workflow": "from=applied", "mime": "uri=docs://guide",
}

// Line returns a directive that shows the option in use.
func (m Meaning) Line() string {
	words := []string{Lookup(strings.TrimPrefix(m.Directives[0], Prefix)).Usage()}
	if slices.Contains(views, m.OptionSpec) {
		words = append(words, "uri=ui://bank/balances")
	} else if companion := companions[m.Key]; companion != "" {
		words = append(words, companion)
	}
	if m.Example == "" {
		return strings.Join(append(words, m.Key), " ")
	}
	return strings.Join(append(words, m.Key+"="+m.Example), " ")
}

// suggest returns the end of a message about an option that the directive does not have.
func (s *Spec) suggest(key string) string {
	var elsewhere []string
	for _, m := range Meanings(key) {
		elsewhere = append(elsewhere, m.Directives...)
	}
	switch {
	case elsewhere != nil:
		return "; it is for " + strings.Join(elsewhere, ", ")
	case len(s.Options) == 0:
		return "; " + Prefix + s.Name + " takes none"
	}
	return diag.SuggestOr(key, s.keys(), "nitrogen help "+s.Name+" lists them")
}
