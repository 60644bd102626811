package parse

// A doc comment starts with a Go name, which the model never sees. Descriptions drop it, or
// use the name on the wire. A comment that may be plain English is left as it is.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

func (p *parser) rewordDescriptions() {
	names := p.wireNames()
	for t := range p.pkg.Tools() {
		own := strings.TrimPrefix(t.Name, string(t.Kind)+":")
		t.Description = replaceNames(rewordOpening(t.Description, t.Method, own), names)
	}
}

// wireNames returns the names of the package's tools, by each Go spelling that can mean nothing else.
func (p *parser) wireNames() map[string]string {
	spellings := map[string][]*model.Tool{}
	for t := range p.pkg.Tools() {
		spellings[t.Method] = append(spellings[t.Method], t)
	}
	names := map[string]string{}
	for t := range p.pkg.Tools() {
		if t.Kind != model.KindTool {
			continue
		}
		qualified := t.Controller.Qualify(t.Method)
		names["["+qualified+"]"] = t.Name
		if !t.Controller.Functions {
			names[qualified] = t.Name
		}
		if isCompound(t.Method) && len(spellings[t.Method]) == 1 && p.types[t.Method] == nil {
			names[t.Method] = t.Name
			names["["+t.Method+"]"] = t.Name
		}
	}
	return names
}

// isCompound reports whether a Go name has several words, and so is no word of English.
func isCompound(name string) bool { return strings.Contains(model.SnakeCase(name), "_") }

// prose is a piece of a comment: quoted text, a line of code, or a run with no space.
var prose = regexp.MustCompile("(?m)^[ \t]+[^-*+\\d\\s].*|`[^`]*`|\"[^\"]*\"|[^\\s`\"]+")

// replaceNames replaces each name that stands alone, with no more than a sentence's marks around it.
func replaceNames(text string, names map[string]string) string {
	return prose.ReplaceAllStringFunc(text, func(piece string) string {
		word := strings.TrimRight(strings.TrimLeft(piece, "("), ".,;:!?)")
		word = strings.TrimSuffix(word, "'s")
		if name := names[word]; name != "" {
			return strings.Replace(piece, word, name, 1)
		}
		return piece
	})
}

// opening is the first word of a comment, the second if that is in lower case, and the third.
var opening = regexp.MustCompile(`^([\pL\pN_]+)(?:[ \n]+([a-z][a-z-]*)\b\s*(\w*))?`)

// rewordOpening drops or replaces the Go name at the start of a comment.
func rewordOpening(text, goName, wireName string) string {
	match := opening.FindStringSubmatch(text)
	if match == nil || match[1] != goName {
		return text
	}
	rest, second, third := text[len(goName):], match[2], match[3]
	switch {
	case slices.Contains(linkingVerbs, second):
		return wireName + rest
	case isVerbAfter(goName, second, third):
		rest = strings.TrimSpace(rest)
		return strings.ToUpper(rest[:1]) + rest[1:]
	case isCompound(goName):
		return wireName + rest
	}
	return text
}

// isVerbAfter reports whether the word after a Go name is a verb of which that is the subject.
// A name of one word may itself be the verb, as in "List users by name", so only known verbs count there.
func isVerbAfter(goName, word, next string) bool {
	switch {
	case isCompound(goName):
		return strings.HasSuffix(word, "s") && !slices.Contains(notVerbs, word) && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us")
	case slices.Contains(plainVerbs, word):
		return next != "of"
	case slices.Contains(lookups, strings.ToLower(goName)) && word != "returns" && word != "lists":
		return false // as in "Search records the customer can see"
	}
	return slices.Contains(verbsOrNouns, word) && slices.Contains(determiners, next)
}

var (
	// linkingVerbs need their subject.
	linkingVerbs = strings.Fields(`is was has does isn doesn`)
	notVerbs     = strings.Fields(`always as besides its perhaps sometimes this towards whereas`)
	// plainVerbs are seldom nouns.
	plainVerbs = strings.Fields(`accepts adds allows analyses analyzes answers applies approves asks assigns authenticates begins brings
		calculates cancels chooses clears closes compares completes computes confirms connects converts creates decides deletes
		describes disables divides echoes edits enables ends erases evaluates executes explains fetches finds finishes forgets
		generates gets gives greets hides inserts keeps lets lifts loads looks makes merges moves multiplies opens parses pays picks prints
		provides publishes puts reads registers rejects remembers removes renames renders replaces resets resolves restarts restores retrieves revokes
		saves says sends submits subtracts suggests summarises summarizes takes tells translates turns validates verifies waits writes`)
	// verbsOrNouns count as verbs before one of the determiners.
	verbsOrNouns = strings.Fields(`books builds calls changes charges checks copies counts credits deploys downloads drafts drops
		exports files grants holds imports issues lists locks logs marks orders places posts queries records refunds releases reports
		requests returns reviews rolls runs schedules searches sets ships shows signs starts stops stores tests transfers updates uploads`)
	determiners = strings.Fields(`a all an any each every how it its one some the their two what whether which who why your`)
	// lookups are verbs whose object is often a plural with a clause after it.
	lookups = strings.Fields(`browse count delete export fetch find get list query read search show view`)
)
