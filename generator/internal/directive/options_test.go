package directive

import (
	"slices"
	"testing"
)

func TestEveryOptionHasAnExample(t *testing.T) {
	for _, key := range Keys() {
		for _, meaning := range Meanings(key) {
			d, problems := Parse(meaning.Line())
			if len(problems) > 0 || !slices.ContainsFunc(d.Options, func(o Option) bool { return o.Key == key }) {
				t.Errorf("%s is no example of %s: %v", meaning.Line(), key, problems)
			}
		}
	}
}
