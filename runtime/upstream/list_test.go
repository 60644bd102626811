package upstream_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/upstream"
)

func TestEmptyCursor(t *testing.T) {
	pageOf := func(names, next string) string {
		return fmt.Sprintf(`{"tools":[%s],"nextCursor":%s}`, definitionsOf(names), next)
	}
	for name, test := range map[string]struct {
		second script
		want   string
	}{
		"leads on":      {func(r request) string { return r.result(pageOf("c", "null")) }, "up_a up_b up_c"},
		"starts again":  {func(r request) string { return r.result(pageOf("b,a", `""`)) }, "up_a up_b"},
		"is refused":    {func(r request) string { return r.fail(-32602) }, "up_a up_b"},
		"leads nowhere": {func(r request) string { return r.result(`{"tools":[],"nextCursor":""}`) }, "up_a up_b"},
	} {
		t.Run(name, func(t *testing.T) {
			var followed atomic.Int64
			c := through(t, script(func(r request) string {
				switch {
				case r.Method != "tools/list":
					return ""
				case r.Params.Cursor == nil:
					return r.result(pageOf("a,b", `""`))
				}
				followed.Add(1)
				return test.second(r)
			}).web(t, asJSON))
			c.WantTools(test.want)
			mt.Equal(t, "requests with the cursor", followed.Load(), 1)
		})
	}
}

// named returns a server whose tools answer with their own names.
func named(t *testing.T, names ...string) upstream.Config {
	return script(func(r request) string {
		if r.Method == "tools/call" {
			return r.text(r.Params.Name)
		}
		return listing(definitionsOf(strings.Join(names, ",")))(r)
	}).web(t, asJSON)
}

func TestNamesAreCheckedWithTheirPrefix(t *testing.T) {
	var log mt.Log
	fits, tooLong := strings.Repeat("a", 125), strings.Repeat("b", 126)
	config := named(t, "plain", "a.b", fits, tooLong, "")
	config.Logger = log.Logger()
	through(t, config).WantTools("up_plain up_a.b up_" + fits)
	mt.Contains(t, log.String(), `illegal tool name \"up_`+tooLong, "some hosts refuse", "[up_a.b up_"+fits+"]")
}

func TestRename(t *testing.T) {
	var log mt.Log
	long := strings.Repeat("b", 127)
	config := named(t, "drop", "db.drop", "two words", long)
	config.Logger = log.Logger()
	config.Rename = map[string]string{"db.drop": "drop", "two words": "two_words", long: "short", "gone": "away"}
	config.Tools = map[string]upstream.Policy{"db.drop": {Rate: 1}}
	c := through(t, config)
	c.WantTools("up_drop up_short up_two_words")
	mt.Equal(t, "the name upstream", c.Call("up_short", nil).Text, long)
	mt.Equal(t, "the tool that has a contested name", c.Call("up_drop", nil).Text, "db.drop")
	c.WantError("up_drop", nil, "rate limit")
	mt.Contains(t, log.String(), "is renamed to its name", "that the upstream lacks", "[gone]")
	mt.Equal(t, "a warning of names", strings.Contains(log.String(), "some hosts"), false)

	for want, rename := range map[string]map[string]string{
		`the illegal name "up_a b"`:         {"a": "a b"},
		`both "a" and "b" would be served`:  {"a": "c", "b": "c"},
		`both "a" and "db.drop" would be s`: {"a": "db.drop"},
	} {
		config.Prefix, config.Rename = "up", rename
		_, err := upstream.Connect(t.Context(), config)
		mt.Contains(t, fmt.Sprint(err), want)
	}
}
