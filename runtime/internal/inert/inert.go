// Package inert spells text from a stranger so that a person sees all of it, on one
// line, and none of it acts on whatever shows it.
package inert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxRun is the most spaces, or combining marks, that may follow each other. More
// spaces could pass for a line break where the text wraps, and more marks could
// cover the lines around them.
const maxRun = 4

// markup matches what can hide text where a host renders Markdown or HTML: a tag or
// a comment, a character reference, and the target of a link.
var markup = regexp.MustCompile(`<[A-Za-z/!?]|&(?:#|[A-Za-z][A-Za-z0-9]*;)|\][(\[:]`)

// Text returns text with escapes for whatever is invisible or could act.
func Text(text string) string {
	var out strings.Builder
	spaces, marks := 0, 0
	for _, r := range text {
		spaces = run(spaces, r == ' ')
		marks = run(marks, unicode.IsMark(r))
		if isVisible(r) && spaces <= maxRun && marks <= maxRun {
			out.WriteRune(r)
		} else {
			out.WriteString(escape(r))
		}
	}
	return markup.ReplaceAllStringFunc(out.String(), func(found string) string { return escape(rune(found[0])) + found[1:] })
}

func run(length int, continues bool) int {
	if continues {
		return length + 1
	}
	return 0
}

func isVisible(r rune) bool {
	const blankBraille = '\u2800'
	return unicode.IsPrint(r) && r != blankBraille &&
		!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func escape(r rune) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case r > 0xffff:
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// quoting matches a backslash, a quotation mark, and what could pass for one.
var quoting = regexp.MustCompile(`[\\"“”„‟″‶〃〝〞〟＂ʺ˝ˮ❝❞]`)

// Quote is [Text] between quotation marks that the text cannot close.
func Quote(text string) string { return `"` + Text(quoting.ReplaceAllString(text, `\$0`)) + `"` }

// Arguments returns a line for each member of a call's arguments, first those in order.
// The long ones come last, so that they cannot push the others out of sight.
func Arguments(members map[string]any, order []string) []string {
	const short = 80
	var lines []string
	left := maps.Clone(members)
	for _, key := range slices.Concat(order, slices.Sorted(maps.Keys(members))) {
		if member, isLeft := left[key]; isLeft {
			lines = append(lines, name(key)+": "+value(member))
			delete(left, key)
		}
	}
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(max(len(a), short), max(len(b), short)) })
	return lines
}

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)

func name(key string) string {
	if plainName.MatchString(key) {
		return key
	}
	return Quote(key)
}

// value spells decoded JSON, whose numbers are json.Number.
func value(v any) string {
	var parts []string
	switch v := v.(type) {
	case string:
		return Quote(v)
	case json.Number:
		return v.String()
	case bool:
		return strconv.FormatBool(v)
	case []any:
		for _, item := range v {
			parts = append(parts, value(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, name(key)+": "+value(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "null"
}
