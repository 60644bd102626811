package briefing_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/briefing"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func folder(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

var rules = folder(map[string]string{
	"prompts/safety.md":     "---\npriority: 10\n---\nRULE-SAFETY",
	"prompts/ops/deploy.md": "---\ntags: [deploy, kubernetes]\nsummary: Shipping a release\n---\nRULE-DEPLOY",
	"prompts/ops/backup.md": "---\ntags: database\npriority: 8\n---\n# Keeping copies\nRULE-BACKUP",
	"prompts/style.md":      "# Style\nRULE-STYLE",
	"prompts/notes.txt":     "RULE-NOT-A-PROMPT",
	"prompts/._style.md":    "\x00\x05",
})

var ruleName = regexp.MustCompile(`RULE-[A-Z-]+`)

// given returns the rules that a reply holds in full, in order.
func given(r mt.Reply) string {
	full, _, _ := strings.Cut(r.Text, "# Other prompts")
	return strings.ReplaceAll(strings.Join(ruleName.FindAllString(full, -1), " "), "RULE-", "")
}

type deployed struct {
	OK bool `json:"ok"`
}

type fixture struct {
	mt.Scripts
	drops atomic.Int64
}

func (f *fixture) options(t *testing.T, fsys fs.FS, options ...briefing.Option) runtime.Option {
	t.Helper()
	gate, err := briefing.New(fsys, options...)
	mt.Must(t, err)
	return runtime.WithControllers(gate, f.Controller(
		wiring.Tool{Name: "act"},
		wiring.Tool{Name: "secret", Hidden: true},
		wiring.Tool{
			Name: "ship", Input: `{"type":"object","properties":{"target":{"type":"string"}}}`, Output: `{"type":"object"}`,
			Handler: wiring.Call(func(context.Context, struct{ Target string }) (deployed, error) { return deployed{true}, nil }),
		},
		wiring.Tool{
			Name: "tell", Input: `{"type":"object","properties":{"target":{"type":"string"}}}`,
			Handler: wiring.Call(func(context.Context, struct{ Target string }) (string, error) { return "told", nil }),
		},
		wiring.Tool{Name: "drop_database", Destructive: wiring.Yes, Handler: wiring.CallBare(func(context.Context) error { f.drops.Add(1); return nil })},
	))
}

const ungated = "act drop_database read_prompts ship tell"

// eachEra runs a test with a way to open sessions and to count their notifications exactly.
func eachEra(t *testing.T, test func(*testing.T, *fixture, func() *mt.Client)) {
	for _, version := range []string{mt.Legacy, mt.Modern} {
		synctest.Test(t, func(t *testing.T) {
			f := new(fixture)
			srv := mt.NewServer(t, f.options(t, rules), runtime.WithSessionPerCaller())
			test(t, f, func() *mt.Client {
				caller := &runtime.Caller{Identity: runtime.Identity{Subject: rand.Text()}}
				c := mt.Pipe(t, func(ctx context.Context, in io.Reader, out io.Writer) error {
					return srv.ServeStream(runtime.ContextWithCaller(ctx, caller), in, out)
				}, version)
				mt.Equal(t, "version", c.ProtocolVersion(), version)
				return c
			})
		})
	}
}

func wantChanges(t *testing.T, c *mt.Client, want int) {
	t.Helper()
	synctest.Wait()
	mt.Equal(t, "notifications", len(c.Changes()), want)
}

func TestBeginSession(t *testing.T) {
	eachEra(t, func(t *testing.T, f *fixture, connect func() *mt.Client) {
		c := connect()
		c.WantTools("begin_session")
		reply := c.Call("begin_session", mt.Args{"task": "Deploy the new Databases"})
		mt.Equal(t, "rules", given(reply), "SAFETY BACKUP DEPLOY")
		mt.Contains(t, reply.Text, "# Prompt: ops/backup\n", "read_prompts\n\n- style: Style")
		wantChanges(t, c, 1)
		c.WantTools(ungated)
		c.WantRefused("begin_session")
		mt.Equal(t, "an ungated call", c.Call("act", nil).Text, "done")

		mt.Equal(t, "by tags", given(c.Call("read_prompts", mt.Args{"tags": []string{"KUBERNETES"}})), "DEPLOY")
		mt.Equal(t, "by names", given(c.Call("read_prompts", mt.Args{"names": []string{"Style.md", "style", "ops/backup"}})), "STYLE BACKUP")
		c.WantError("read_prompts", mt.Args{"names": []string{"stile"}}, "- ops/deploy: Shipping a release [deploy, kubernetes]")
		wantChanges(t, c, 0)

		c.Call("act", f.Do(func(ctx *runtime.ExecutionContext) { ctx.ResetSession() }))
		c.WantTools("begin_session")
	})
}

func TestInterception(t *testing.T) {
	eachEra(t, func(t *testing.T, f *fixture, connect func() *mt.Client) {
		c := connect()
		c.WantRefused("secret")
		c.WantRefused("absent")
		c.WantTools("begin_session")
		wantChanges(t, c, 0)

		reply := c.Call("tell", mt.Args{"target": "kubernetesCluster"})
		mt.Equal(t, "rules", given(reply), "SAFETY DEPLOY")
		mt.Equal(t, "what comes last", mcp.GetTextFromContent(reply.Content[1]), "told")
		wantChanges(t, c, 1)
		c.WantTools(ungated)
		mt.Equal(t, "a later call", c.Call("tell", nil).Text, "told")

		for text, args := range map[string]mt.Args{
			"boom":                    f.Run(func(*runtime.ExecutionContext) error { return errors.New("boom") }),
			"is not a known argument": {"bad": 1},
		} {
			c = connect()
			mt.Equal(t, "rules", given(c.WantError("act", args, text)), "SAFETY")
			wantChanges(t, c, 1)
			c.WantTools(ungated)
		}

		c = connect()
		c.Call("act", f.Do(func(ctx *runtime.ExecutionContext) { ctx.EnableTools("secret"); ctx.RevokeTools("ship") }))
		wantChanges(t, c, 1)
		c.WantTools("act drop_database read_prompts secret tell")

		c = connect()
		mt.Equal(t, "rules", given(c.WantError("drop_database", nil, "repeat the call")), "SAFETY BACKUP")
		mt.Equal(t, "runs", f.drops.Load(), 0)
		wantChanges(t, c, 1)
		c.Call("drop_database", nil)
		mt.Equal(t, "runs", f.drops.Load(), 1)
	})
}

func TestSimultaneousCallsOpenTheGateOnce(t *testing.T) {
	eachEra(t, func(t *testing.T, _ *fixture, connect func() *mt.Client) {
		c := connect()
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() {
				if reply := c.Try("act", nil); !reply.OK() {
					t.Error(reply.Text)
				}
			})
		}
		calls.Wait()
		wantChanges(t, c, 1)
	})
}

func TestBriefingBehindAFixedListWithHandles(t *testing.T) {
	srv := mt.NewServer(t, new(fixture).options(t, rules), runtime.WithDisclosure(runtime.Inline), runtime.WithSessionHandles())
	c := mt.Pipe(t, srv.ServeStream, mt.Modern)
	mt.Equal(t, "list", fmt.Sprint(c.Tools()), "[begin_session call_tool list_tools]")
	reply := c.WantError("call_tool", mt.Args{"name": "drop_database"}, "Now available: act, drop_database, read_prompts, ship, tell.")
	mt.Equal(t, "rules", given(reply), "SAFETY BACKUP")
	mt.Equal(t, "the repeat", c.Call("call_tool", mt.Args{"name": "drop_database", "session": reply.Handle()}).Text, "OK")
}

func TestBriefingCannotOpenAnotherGate(t *testing.T) {
	f := new(fixture)
	_, err := runtime.NewServer("test", "1", f.options(t, rules), runtime.WithControllers(f.Controller(wiring.Tool{Name: "login", Gate: true})))
	mt.Contains(t, err.Error(), "beside another gate")
}

func begin(t *testing.T, fsys fs.FS, tag string, options ...briefing.Option) mt.Reply {
	t.Helper()
	_, c := mt.Local(t, new(fixture).options(t, fsys, options...))
	return c.Call("begin_session", mt.Args{"tags": []string{tag}})
}

func TestBudget(t *testing.T) {
	fsys := folder(map[string]string{
		"a.md": "---\npriority: 10\n---\n\nx\nRULE-A " + strings.Repeat("a", 3000),
		"b.md": "---\ntags: go\npriority: 9\n---\nx\nRULE-B " + strings.Repeat("b", 6000),
		"c.md": "---\ntags: go\npriority: 2\n---\nx\nRULE-C " + strings.Repeat("c", 1000),
		"d.md": "---\ntags: go\npriority: 2\n---\nx\nRULE-D",
	})
	mt.Equal(t, "8 KiB", given(begin(t, fsys, "go")), "A C D")
	mt.Equal(t, "1 MiB", given(begin(t, fsys, "go", briefing.WithBudget(1<<20))), "A B C D")
	mt.Equal(t, "nothing", given(begin(t, fsys, "go", briefing.WithBudget(0))), "A")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "---\ntags: [sécurité, code review]\npriority: 7\nsummary: Café rules\n---\nRULE-X\nsecond line\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	mt.Must(t, err)
	read := func(text string) string {
		fsys := folder(map[string]string{"rule.md": text})
		return begin(t, fsys, "SECURITE").Text + begin(t, fsys, "nothing").Text
	}
	want := read(clean)
	mt.Contains(t, want, "RULE-X\nsecond line", "- rule: Café rules [sécurité, code review]")
	edit := strings.NewReplacer
	for name, text := range map[string]string{
		"CRLF": edit("\n", "\r\n").Replace(clean), "CR": edit("\n", "\r").Replace(clean), "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"decomposed accents": norm.NFD.String(clean), "blank lines first": "\n\n" + clean, "no final newline": strings.TrimSpace(clean),
		"trailing spaces":            edit("---\n", "--- \n").Replace(clean),
		"comma string":               edit("[sécurité, code review]", "Sécurité ,code  review,").Replace(clean),
		"block list":                 edit(" [sécurité, code review]", "\n  - SÉCURITÉ\n  - code review").Replace(clean),
		"capital keys":               edit("tags", "Tags", "priority: 7", `PRIORITY: "7"`).Replace(clean),
		"non-breaking spaces":        edit(": ", ":\u00a0", "---\n", "---\u00a0\n", "code review", "code\u202freview").Replace(clean),
		"keys that are not YAML":     edit("tags", "globs: **/*.go, *.mod\ntags", "summary", "when: a: b\n  priority: 1\nwhen: [\nsummary").Replace(clean),
		"a block list after one":     edit("tags: [sécurité, code review]", "globs: *\ntags:\n- sécurité\n- code review").Replace(clean),
		"description":                edit("summary", "description").Replace(clean),
		"description beside summary": edit("priority", "description: Other words\npriority").Replace(clean),
		"other keys":                 edit("priority", "title: Mine\npriority").Replace(clean),
	} {
		mt.Equal(t, name, read(text), want)
	}
}

func TestBrokenFilesAreNamed(t *testing.T) {
	files, want := map[string]string{"twin.md": "a", "twin.MD": "b"}, []string{"has the same name"}
	for i, broken := range [][2]string{
		{"---\ntags: a\nbody", "the front matter has no closing ---"},
		{"---\ntags: [a\n---\nbody", "front matter: line 2: tags is not YAML"},
		{"---\npriority: 11\n---\nbody", "front matter: line 2: priority must be"},
		{"---\npriority: high\n---\nbody", "front matter: line 2: priority must be"},
		{"---\npriorty: 10\n---\nbody", `front matter: line 2: unknown key "priorty"; did you mean "priority"?`},
		{"---\ntags: {a: b}\n---\nbody", "front matter: line 2: tags must be"},
		{"---\ntags: a\nTags: b\n---\nbody", "front matter: tags is given twice"},
		{"caf\xe9", "it is not UTF-8"},
		{"---\nglobs: *.go\npriority:10\n---\nbody", "front matter: line 3: priority is not YAML"},
		{"---\nglobs: *.go\npriority = 10\n---\nbody", "front matter: line 3: priority is not YAML"},
		{"---\nglobs: *.go\n\npriority: 0\n---\nbody", "front matter: line 4: priority must be"},
		{"---\ntags: a\ntags: b\n---\nbody", "front matter: tags is given twice"},
		{"---\nA rule between two lines\n---\nbody", "front matter: it has no line of the form key: value"},
		{strings.Repeat("a", 1<<20+1), "it is larger than"},
	} {
		name := fmt.Sprintf("sub/%d.md", i)
		files[name], want = broken[0], append(want, name+": "+broken[1])
	}
	_, err := briefing.New(folder(files))
	mt.Contains(t, err.Error(), want...)
	_, err = briefing.New(folder(nil))
	mt.Contains(t, err.Error(), "no .md files")
}
