package generator_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nitrogen/nitrogen/generator"
	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

var catalogues = flag.Int("catalogues", 60, "how many random catalogues to compare with the runtime")

// place is a state of a real session, with where each call leads from it.
type place struct {
	visible []string
	exits   []exit
}

type exit struct {
	tool      string
	succeeded bool
	to        *place
}

// serve returns a server of the catalogue, and a client that names one session.
func serve(t *testing.T, c catalogue, store runtime.Store) (mt.Raw, *runtime.Server) {
	server, err := runtime.NewServer("walk", "1", runtime.WithControllers(c.controller()), runtime.WithStore(store),
		runtime.WithSessionHeader("Walk"), runtime.WithLogger(slog.New(slog.DiscardHandler)))
	mt.Must(t, err)
	raw := mt.Raw{T: t, URL: mt.URL, Version: mt.Modern, Web: &http.Client{Transport: mt.RoundTripper(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		server.Handler().ServeHTTP(recorder, r)
		return recorder.Result(), nil
	})}}.With("Walk", "s")
	return raw, server
}

func listed(t *testing.T, raw mt.Raw) (names []string) {
	var list struct {
		Result struct{ Tools []struct{ Name string } }
	}
	mt.Must(t, json.Unmarshal([]byte(raw.Post("tools/list", nil).Body), &list))
	for _, tool := range list.Result.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// walk makes every call, in every way, from every state that a real session can reach.
func walk(t *testing.T, c catalogue) *place {
	ctx, store := t.Context(), runtime.NewMemoryStore(10)
	raw, server := serve(t, c, store)

	// The first call only shows where the session is stored.
	raw.Call("t0", choice{Fail: true})
	ref, err := server.FindSession(ctx, nil, "s")
	mt.Must(t, err)
	key := runtime.Key{Session: string(ref)}
	restore := func(record []byte) {
		for old, swapped := (runtime.Records{}), false; !swapped; {
			old, swapped, err = store.Swap(ctx, runtime.Update{Key: key, Old: old, New: runtime.Records{Session: record}, TTL: 1 << 50})
			mt.Must(t, err)
		}
	}
	restore([]byte(`{"format":1,"id":"new"}`))

	places := map[string]*place{}
	var visit func() *place
	visit = func() *place {
		info, err := server.InspectSession(ctx, ref)
		mt.Must(t, err)
		if known := places[fmt.Sprint(info)]; known != nil {
			return known
		}
		here := &place{}
		places[fmt.Sprint(info)] = here
		saved, err := store.Load(ctx, runtime.Read{Keys: []runtime.Key{key}})
		mt.Must(t, err)
		here.visible = listed(t, raw)
		for _, name := range here.visible {
			for i := range 2 << len(c[name[1]-'0'].steps) {
				restore(saved.Records[0].Session)
				reply := raw.Call(name, choice{i / 2, i%2 == 1})
				reply.Want(t, http.StatusOK, `"result"`)
				here.exits = append(here.exits, exit{name, !strings.Contains(reply.Body, `"isError":true`), visit()})
			}
		}
		return here
	}
	return visit()
}

// distances returns the fewest calls after which each tool shows, if one tool never succeeds.
func distances(start *place, without string) map[string]int {
	tools, calls := map[string]int{}, map[*place]int{start: 0}
	for queue := []*place{start}; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		for _, tool := range here.visible {
			if _, found := tools[tool]; !found {
				tools[tool] = calls[here]
			}
		}
		for _, e := range here.exits {
			if _, seen := calls[e.to]; !seen && (e.tool != without || !e.succeeded) {
				calls[e.to], queue = calls[here]+1, append(queue, e.to)
			}
		}
	}
	return tools
}

var verdictLine = regexp.MustCompile(`(?m)^c(\d+)/main.go:\d+:\d+: (proved|assertion fails|cannot prove)(?::| that) (t\d) .*?(?:after|without) (t\d)(.*)`)

func TestAnalysisAgreesWithTheRuntime(t *testing.T) {
	files, all := mt.AppModule(t), make([]catalogue, *catalogues)
	for seed := range all {
		all[seed] = randomCatalogue(rand.New(rand.NewPCG(uint64(seed), 5)))
	}
	all = append(all, grantAcrossReset)
	for i, c := range all {
		files[fmt.Sprintf("c%d/main.go", i)] = c.source()
	}
	var output strings.Builder
	config := generator.Config{Dir: mt.WriteFiles(t, t.TempDir(), files), Patterns: []string{"./..."}, Stdout: &output, Stderr: &output}
	if err := generator.Check(t.Context(), config); !errors.Is(err, generator.ErrReported) {
		t.Fatalf("got %v, want reported problems", err)
	}
	verdicts := map[string][]string{}
	for _, match := range verdictLine.FindAllStringSubmatch(output.String(), -1) {
		verdicts[match[1]+match[3]+match[4]] = match
	}
	mt.Equal(t, "verdicts", len(verdicts), 25*len(all))

	counts := map[string]int{}
	for seed, c := range all {
		start := walk(t, c)
		reachable := distances(start, "")
		asserted := slices.Clone(c)
		for _, after := range c {
			around := distances(start, string(after.Name))
			for i, tool := range c {
				match := verdicts[fmt.Sprint(seed)+string(tool.Name+after.Name)]
				calls, broken := around[string(tool.Name)]
				if broken && match[2] == "proved" || c.exact() && (!broken && match[2] != "proved" || strings.Count(match[5], "->") != calls) {
					t.Fatalf("%s\nbut at run time: reachable %v, after %d calls\n%s", match[0], broken, calls, c.source())
				}
				if _, ok := reachable[string(tool.Name)]; ok {
					counts[match[2]]++
				}
				if match[2] == "proved" {
					asserted[i].After = append(asserted[i].After, after.Name)
				}
			}
		}
		wantProofsToRefuseNothing(t, c, asserted, rand.New(rand.NewPCG(uint64(seed), 6)))
	}
	t.Log("verdicts on tools that can be reached:", counts)
	mt.Equal(t, "kinds of verdict", len(counts), 3)
}

// A proof would be of no use if the runtime then refused what the program allows.
func wantProofsToRefuseNothing(t *testing.T, c, asserted catalogue, random *rand.Rand) {
	plain, _ := serve(t, c, runtime.NewMemoryStore(10))
	enforcing, _ := serve(t, asserted, runtime.NewMemoryStore(10))
	var calls []string
	for range 150 {
		visible := listed(t, plain)
		if got := listed(t, enforcing); !slices.Equal(got, visible) {
			t.Fatalf("after %v, the proved assertions leave %v of %v\n%s", calls, got, visible, c.source())
		}
		if len(visible) == 0 {
			return
		}
		tool, way := visible[random.IntN(len(visible))], choice{random.IntN(8), random.IntN(4) == 0}
		calls = append(calls, fmt.Sprint(tool, way))
		plain.Call(tool, way).Want(t, http.StatusOK, `"result"`)
		enforcing.Call(tool, way).Want(t, http.StatusOK, `"result"`)
	}
}

func TestReplicaWithoutTheAssertionStillNotesTheSuccess(t *testing.T) {
	tools := func(after ...runtime.ToolName) catalogue {
		return catalogue{
			{Tool: wiring.Tool{Name: "begin", Disables: []runtime.ToolName{"begin"}}},
			{Tool: wiring.Tool{Name: "login", Enables: []runtime.ToolName{"pay"}}},
			{Tool: wiring.Tool{Name: "pay", Hidden: true, After: after}},
		}
	}
	store := runtime.NewMemoryStore(10)
	old, _ := serve(t, tools(), store)
	regenerated, _ := serve(t, tools("login"), store)
	regenerated.Call("begin", choice{}).Want(t, http.StatusOK, `"result"`)
	old.Call("login", choice{}).Want(t, http.StatusOK, `"result"`)
	mt.Equal(t, "the old replica's tools", fmt.Sprint(listed(t, old)), "[login pay]")
	mt.Equal(t, "the regenerated replica's tools", fmt.Sprint(listed(t, regenerated)), "[login pay]")
}
