package briefing

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// What a keyword scores, by the best place where a prompt has it.
const (
	inSummary = 1
	inName    = 2
	inTags    = 4
)

// maxKeywordBytes bounds the text that one request's keywords come from.
const maxKeywordBytes = 32 << 10

// selection is the prompts that bear on a request, best first.
type selection struct {
	// chosen are given in full. unfit match too, but the budget has no room for them.
	chosen, unfit []*prompt
}

// choose takes the given prompts, and then the best matches that fit the budget.
func (l *library) choose(chosen []*prompt, words []string) selection {
	room := l.budget
	for _, p := range chosen {
		room -= len(p.text())
	}
	scores := map[*prompt]int{}
	for _, p := range l.prompts {
		for _, word := range words {
			scores[p] += p.words[word] * p.priority
		}
	}
	ranked := slices.DeleteFunc(slices.Clone(l.prompts), func(p *prompt) bool { return scores[p] == 0 || slices.Contains(chosen, p) })
	slices.SortStableFunc(ranked, func(a, b *prompt) int { return cmp.Or(scores[b]-scores[a], b.priority-a.priority) })
	var unfit []*prompt
	for _, p := range ranked {
		size := len(p.text())
		if size > room {
			unfit = append(unfit, p)
			continue
		}
		chosen = append(chosen, p)
		room -= size
	}
	return selection{chosen, unfit}
}

var (
	wordPattern = regexp.MustCompile(`[\pL\pN]+[+#]*`)
	camelHump   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	stopWords   = strings.Fields("a an and are as at be by do for from how i if in is it my of on or that the this to we with you")
)

// keywords returns the distinct words of the texts, without case, accents or a
// plural s. A word in camel case counts both whole and in its parts.
func keywords(texts ...string) []string {
	text := strings.Join(texts, " ")
	text = text[:min(len(text), maxKeywordBytes)]
	words := map[string]bool{}
	for _, word := range wordPattern.FindAllString(fold(text+" "+camelHump.ReplaceAllString(text, "$1 $2")), -1) {
		if slices.Contains(stopWords, word) {
			continue
		}
		if len(word) > 3 && !strings.HasSuffix(word, "ss") {
			word = strings.TrimSuffix(word, "s")
		}
		words[word] = true
	}
	return slices.Collect(maps.Keys(words))
}

func fold(text string) string {
	folded, _, _ := transform.String(transform.Chain(norm.NFD, runes.Remove(runes.In(unicode.Mn)), cases.Fold()), text) // none of these fails
	return folded
}

// texts appends the names and strings in a JSON value, in a fixed order.
func texts(value any, to []string) []string {
	switch value := value.(type) {
	case string:
		to = append(to, value)
	case []any:
		for _, item := range value {
			to = texts(item, to)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			to = texts(value[name], append(to, name))
		}
	}
	return to
}
