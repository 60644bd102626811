package briefing_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/briefing"
)

func TestRulesWrittenForOtherTools(t *testing.T) {
	fsys := folder(map[string]string{
		"README.md":  "About\nRULE-README",
		"go.mdc":     "---\ndescription: Use when: writing goroutines\nglobs: **/*.go\nalwaysApply: false\n---\nRULE-GO",
		"always.MDC": "---\ndescription:\nglobs:\nalwaysApply: true\n---\nRULE-ALWAYS",
		"ranked.mdc": "---\nalwaysApply: true\npriority: 3\ndescription: [not, text]\n---\nRanked\nRULE-RANKED",
		"README.mdc": "Twin\nRULE-TWIN",
	})
	mt.Equal(t, "by description", given(begin(t, fsys, "goroutine")), "ALWAYS GO")
	reply := begin(t, fsys, "nothing")
	mt.Equal(t, "with no match", given(reply), "ALWAYS")
	mt.Contains(t, reply.Text, "- README: About\n- README.mdc: Twin\n- go: Use when: writing goroutines\n- ranked: Ranked")
}

func TestSkippedFilesAreLogged(t *testing.T) {
	var log mt.Log
	files := map[string]string{"empty.md": "", "stub.md": "---\ntags: a\n---\n\u00a0\n", "open.mdc": "---\nglobs: *"}
	_, err := briefing.New(folder(files), briefing.WithLogger(log.Logger()))
	mt.Contains(t, err.Error(), "with text that can be read")
	mt.Contains(t, log.String(), `file=empty.md reason="it has no text"`, `file=stub.md reason="it has no text"`,
		`file=open.mdc reason="the front matter has no closing ---"`)

	files["rule.md"] = "Kept"
	reply := begin(t, folder(files), "a", briefing.WithLogger(log.Logger()))
	mt.Equal(t, "briefing", reply.Text, "Follow these rules of the project.\n\n# Other prompts, for read_prompts\n\n- rule: Kept")
}

var indexed = regexp.MustCompile(`(?m)^- (\S+): .*\n?`)

func TestIndexIsBounded(t *testing.T) {
	files := map[string]string{
		"zebra.md":  "---\ntags: stripes\n---\nLarge\nRULE-ZEBRA " + strings.Repeat("z", 9000),
		"urgent.md": "---\npriority: 9\ntags: " + strings.Repeat("long", 5000) + "\n---\nUrgent",
	}
	for i := range 500 {
		files[fmt.Sprintf("note%03d.md", i)] = strings.Repeat("word ", 60)
	}
	for budget, bound := range map[int]int{0: 2 << 10, 8 << 10: 4 << 10} {
		_, c := mt.Local(t, new(fixture).options(t, folder(files), briefing.WithBudget(budget)))
		wantBounded := func(text string) {
			t.Helper()
			if len(text) > bound+300 { // for the headings
				t.Errorf("%d bytes on a budget of %d", len(text), budget)
			}
		}
		first := c.Call("begin_session", mt.Args{"task": "stripes"}).Text
		wantBounded(first)
		left := len(files) - len(indexed.FindAllString(first, -1))
		mt.Contains(t, first, "too large to fit here: ask read_prompts for them by name\n\n- zebra: Large [stripes]\n",
			"for read_prompts\n\n- urgent: Urgent", fmt.Sprintf("\n%d more are not shown.", left))
		mt.Equal(t, "by name", given(c.Call("read_prompts", mt.Args{"names": []string{"zebra"}})), "ZEBRA")
		wantBounded(c.WantError("read_prompts", mt.Args{"names": []string{"absent"}}, "This is page 1 of").Text)

		names := map[string]bool{}
		for page := 1; ; page++ {
			reply := c.Try("read_prompts", mt.Args{"page": page})
			if !reply.OK() {
				reply.WantError(t, fmt.Sprintf("the index ends at page %d", page-1))
				mt.Contains(t, first, fmt.Sprintf("from 1 to %d.", page-1))
				break
			}
			wantBounded(reply.Text)
			for _, line := range indexed.FindAllStringSubmatch(reply.Text, -1) {
				names[line[1]] = true
			}
		}
		mt.Equal(t, "prompts on all the pages", len(names), len(files))
	}
}
