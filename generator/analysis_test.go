package generator_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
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

// wantGuardFindings holds what check says of a catalogue's labels to its real sessions, and counts the findings.
func wantGuardFindings(t *testing.T, c catalogue, start *place, report string, counts map[string]int) {
	unaided := explore(start, "", false)
	reachable, withOperator := firstSeen(unaided), distances(start, "")
	for _, tool := range c {
		name := string(tool.Name)
		_, isReachable := reachable[name]
		_, isReachableWithOperator := withOperator[name]
		shutOut := len(tool.Unless) > 0 && !isReachable && isReachableWithOperator
		saidShutOut := strings.Contains(report, fmt.Sprintf("tool %q is unreachable", name))
		if saidShutOut && isReachable || c.exact() && saidShutOut != shutOut {
			t.Fatalf("%s is reachable only with an operator: %v, but check says\n%s\n%s", name, shutOut, report, c.source())
		}

		unheeded := func(label string) bool { return !slices.Contains(slices.Concat(tool.Unless...), label) }
		exposed := false
		for here := range unaided {
			if tool.OpenWorld == wiring.Yes && slices.Contains(here.visible, name) && slices.ContainsFunc(here.labels, unheeded) {
				exposed = true
			}
		}
		saidExposed := strings.Contains(report, fmt.Sprintf("tool %q can run unguarded", name))
		if exposed && !saidExposed || c.exact() && saidExposed != exposed {
			t.Fatalf("%s can run unguarded: %v, but check says\n%s\n%s", name, exposed, report, c.source())
		}

		if saidShutOut {
			counts["unreachable"]++
		}
		if saidExposed {
			counts["unguarded"]++
		}
	}
}

// linesOf returns the lines of a report that are about one catalogue.
func linesOf(report string, seed int) string {
	return strings.Join(regexp.MustCompile(fmt.Sprintf(`(?m)^c%d/.*`, seed)).FindAllString(report, -1), "\n")
}

var verdictLine = regexp.MustCompile(`(?m)^c(\d+)/main.go:\d+:\d+: (proved|assertion fails|cannot prove)(?::| that) (t\d) .*?(?:after|without) (t\d)(.*)`)

func TestAnalysisAgreesWithTheRuntime(t *testing.T) {
	files, all := mt.AppModule(t), make([]catalogue, *catalogues)
	for seed := range all {
		all[seed] = randomCatalogue(rand.New(rand.NewPCG(uint64(seed), 5)))
		if seed%2 == 1 {
			all[seed] = withGuards(all[seed], rand.New(rand.NewPCG(uint64(seed), 7)))
		}
	}
	all = append(all, grantAcrossReset)
	all = append(all, guardedCases...)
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
		wantGuardFindings(t, c, start, linesOf(output.String(), seed), counts)
		reachable := distances(start, "")
		asserted := slices.Clone(c)
		for _, after := range c {
			around := distances(start, string(after.Name))
			for i, tool := range c {
				match := verdicts[fmt.Sprint(seed)+string(tool.Name+after.Name)]
				calls, broken := around[string(tool.Name)]
				saidCalls := strings.Count(match[5], "->") - strings.Count(match[5], "an operator")
				if broken && match[2] == "proved" || c.exact() && (!broken && match[2] != "proved" || saidCalls != calls) {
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
	t.Log("findings, and verdicts on tools that can be reached:", counts)
	mt.Equal(t, "kinds of verdict and finding", len(counts), 5)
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
