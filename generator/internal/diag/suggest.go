package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxListed is the most candidates that a message lists.
const maxListed = 8

// Suggest returns the end of a message about an unknown word: the candidate
// that was probably meant or, if none is close and they are few, all of them.
func Suggest(word string, candidates []string) string {
	if closest := Closest(word, candidates); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	if len(candidates) == 0 || len(candidates) > maxListed {
		return ""
	}
	return "; choose from " + strings.Join(slices.Sorted(slices.Values(candidates)), ", ")
}

// SuggestOr is [Suggest], with advice for when that has nothing to say.
func SuggestOr(word string, candidates []string, advice string) string {
	return cmp.Or(Suggest(word, candidates), "; "+advice)
}

// Closest returns the candidate of which word is most likely a misspelling, or "".
func Closest(word string, candidates []string) string {
	best, limit := "", min(3, (len(word)+1)/3)
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if len(candidate) > len(word)+limit || len(word) > len(candidate)+limit {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
