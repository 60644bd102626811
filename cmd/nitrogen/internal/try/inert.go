package try

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// inert returns text with JSON escapes in place of the characters that a terminal
// would act on or hide. Line breaks and tabs stay, and invalid bytes become U+FFFD.
func inert(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if !isActive(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func isActive(r rune) bool {
	switch r {
	case '\n', '\t':
		return false
	case '\u200c', '\u200d': // the joiners, which Persian and emoji need
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

var breaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// oneLine is inert for text that must stay on its line, such as a name.
func oneLine(text string) string { return breaks.Replace(inert(text)) }
