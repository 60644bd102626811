package generator_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// A catalogue is a random server in two forms: Go source for the analysis, and
// wiring for the real runtime.
type catalogue []randomTool

type randomTool struct {
	wiring.Tool
	// steps are what the handler may do; its input says which, and whether it then fails.
	steps []step
}

type step struct {
	method, name string
	// style is how the source spells it.
	style int
}

const (
	direct = iota
	throughHelper
	throughPlainContext
	// These cannot be followed.
	computed
	throughInterface
)

var stateNames = []string{"a", "b", "c"}

// grantAcrossReset is a case that chance seldom finds: t2 comes only after t0, although
// the call that enables it may also reset the session.
var grantAcrossReset = catalogue{
	{Tool: wiring.Tool{Name: "t0", Enables: []runtime.ToolName{"t1"}}},
	{Tool: wiring.Tool{Name: "t1", Hidden: true}, steps: []step{{"ResetSession", "", direct}, {"EnableTools", "t2", direct}}},
	{Tool: wiring.Tool{Name: "t2", Hidden: true}},
	{Tool: wiring.Tool{Name: "t3"}},
	{Tool: wiring.Tool{Name: "t4"}},
}

// Chance seldom finds these either.
var guardedCases = []catalogue{
	// t2 needs t0, which disables it only for a while: t1 is not the only way back.
	{
		{Tool: wiring.Tool{Name: "t0", Gate: true, Disables: []runtime.ToolName{"t2"}, For: time.Hour}},
		{Tool: wiring.Tool{Name: "t1", Enables: []runtime.ToolName{"t2"}}},
		{Tool: wiring.Tool{Name: "t2"}},
		{Tool: wiring.Tool{Name: "t3"}},
		{Tool: wiring.Tool{Name: "t4"}},
	},
	// t0 disables t2 for good, so the lapse of t3's for= does not bring it back.
	{
		{Tool: wiring.Tool{Name: "t0", Gate: true, Disables: []runtime.ToolName{"t2"}}},
		{Tool: wiring.Tool{Name: "t1", Enables: []runtime.ToolName{"t2"}}},
		{Tool: wiring.Tool{Name: "t2"}},
		{Tool: wiring.Tool{Name: "t3", Disables: []runtime.ToolName{"t2"}, For: time.Hour}},
		{Tool: wiring.Tool{Name: "t4"}},
	},
	// t0 follows the tainting t1 only by way of t2's reset.
	{
		{Tool: wiring.Tool{Name: "t0", OpenWorld: wiring.Yes, Enables: []runtime.ToolName{"t1", "t2"}, Disables: []runtime.ToolName{"t0"}}},
		{Tool: wiring.Tool{Name: "t1", Hidden: true, Taints: []string{"x"}}},
		{Tool: wiring.Tool{Name: "t2", Hidden: true}, steps: []step{{"ResetSession", "", direct}}},
		{Tool: wiring.Tool{Name: "t3"}},
		{Tool: wiring.Tool{Name: "t4"}},
	},
}

func randomCatalogue(random *rand.Rand) catalogue {
	const size = 5
	chance := func(percent int) bool { return random.IntN(100) < percent }
	name := func() runtime.ToolName {
		if chance(12) {
			return "@g"
		}
		return runtime.ToolName(fmt.Sprint("t", random.IntN(size)))
	}
	var c catalogue
	for i := range size {
		t := randomTool{Tool: wiring.Tool{Name: runtime.ToolName(fmt.Sprint("t", i)), Hidden: i > 0 && chance(55), Gate: i == 0 && chance(15)}}
		if i == size-1 || chance(20) {
			t.Groups = []runtime.ToolName{"@g"}
		}
		if chance(65) {
			t.Enables = []runtime.ToolName{name()}
		}
		if off := name(); chance(35) && !slices.Contains(t.Enables, off) {
			t.Disables = []runtime.ToolName{off}
		}
		if chance(60) {
			workflow := []string{"v", "w"}[random.IntN(4)/3]
			state := func(i int) runtime.State { return runtime.State(workflow + ":" + stateNames[i%3]) }
			at := random.IntN(3)
			t.Workflow, t.To = wiring.Workflow{Name: workflow, Start: state(0)}, []runtime.State{state(at + 1)}
			if i > 0 && chance(70) {
				t.From = []runtime.State{state(at)}
			}
			if chance(40) {
				t.To = append(t.To, state(at+2))
				t.steps = append(t.steps, step{"Transition", string(state(at + 2)), random.IntN(3)})
			}
			if chance(20) {
				t.OnError = state(random.IntN(3))
			}
		}
		for range random.IntN(3) {
			s := step{"EnableTools", string(name()), random.IntN(3)}
			switch {
			case chance(25):
				s = step{"ResetSession", "", random.IntN(3)}
			case chance(20):
				s.method = "DisableTools"
			case chance(15):
				s.style = computed + random.IntN(2)
			}
			t.steps = slices.Insert(t.steps, random.IntN(len(t.steps)+1), s)
		}
		c = append(c, t)
	}
	return c
}

// withGuards adds labels and for= to a catalogue. No tool gives more than one label.
func withGuards(c catalogue, random *rand.Rand) catalogue {
	chance := func(percent int) bool { return random.IntN(100) < percent }
	label := func() string { return []string{"x", "y"}[random.IntN(2)] }
	for i := range c {
		t := &c[i]
		if chance(40) {
			t.Taints = []string{label()}
		} else if chance(10) {
			t.steps = append(t.steps, step{"Taint", label(), random.IntN(3)})
		}
		if chance(40) {
			t.Unless = []wiring.Labels{{{label()}}, {{label()}}, {{"x"}, {"y"}}, {{"x", "y"}}}[random.IntN(4)]
		}
		if len(t.Enables)+len(t.Disables) > 0 && chance(15+50*len(t.Disables)) {
			t.For = time.Hour
		}
		if chance(50) {
			t.OpenWorld = wiring.Yes
		}
	}
	return c
}

// exact reports whether the analysis knows all that the handlers can do. It follows
// neither the order of their calls nor that of lapses.
func (c catalogue) exact() bool {
	var grantLapses, removalLapses bool
	for _, t := range c {
		enables := len(t.Enables) > 0 || slices.ContainsFunc(t.steps, func(s step) bool { return s.method == "EnableTools" })
		grantLapses = grantLapses || t.For > 0 && enables
		removalLapses = removalLapses || t.For > 0 && len(t.Disables) > 0
	}
	if grantLapses && removalLapses {
		return false
	}
	return !slices.ContainsFunc(c, func(t randomTool) bool {
		return slices.ContainsFunc(t.steps, func(s step) bool { return s.style >= computed || s.method == "ResetSession" && len(t.steps) > 1 })
	})
}

// source asserts of each tool that it comes after each other.
func (c catalogue) source() string {
	var text, helpers strings.Builder
	fmt.Fprintf(&text, `package main

import (
	"context"

	%q
)

func main() {}

//mcp:workflow v states=a,b,c
//mcp:workflow w states=a,b,c
//mcp:external labels=x,y
type C struct{ context.Context }

type In struct {
	Do   []bool
	Name runtime.ToolName
}
`, mt.Module+"/runtime")
	for i, t := range c {
		fmt.Fprintf(&text, "\n//mcp:tool%s\n//mcp:assert after=t0,t1,t2,t3,t4\nfunc (c C) T%d(ctx *runtime.ExecutionContext, in In) error {\n", t.options(), i)
		for j, s := range t.steps {
			helper, call := fmt.Sprint("helper", i, "_", j), fmt.Sprintf("%s(%q)", s.method, s.name)
			call = strings.Replace(call, `""`, "", 1)
			fmt.Fprintf(&text, "\tif in.Do[%d] {\n\t\t%s\n\t}\n", j, []string{
				"ctx." + call, "c." + helper + "(ctx)", "c." + helper + "(context.WithoutCancel(ctx))", "ctx.EnableTools(in.Name)",
				fmt.Sprintf("interface{ %s(context.Context) }(c).%[1]s(ctx)", helper),
			}[s.style])
			if s.style == throughHelper {
				fmt.Fprintf(&helpers, "\nfunc (C) %s(ctx *runtime.ExecutionContext) { ctx.%s }\n", helper, call)
			} else {
				fmt.Fprintf(&helpers, "\nfunc (C) %s(ctx context.Context) { runtime.FromContext(ctx).%s }\n", helper, call)
			}
		}
		text.WriteString("\treturn nil\n}\n")
	}
	return text.String() + helpers.String()
}

func (t randomTool) options() (text string) {
	option := func(key string, value any) {
		list := strings.NewReplacer("[", "", "]", "", " ", ",", "v:", "", "w:", "").Replace(fmt.Sprint(value))
		if list == "true" {
			text += " " + key
		} else if cmp.Or(list, "false") != "false" {
			text += " " + key + "=" + list
		}
	}
	option("hidden", t.Hidden)
	option("gate", t.Gate)
	option("groups", t.Groups)
	option("enables", t.Enables)
	option("disables", t.Disables)
	option("workflow", t.Workflow.Name)
	option("from", t.From)
	option("to", t.To)
	option("onerror", t.OnError)
	option("taints", t.Taints)
	for _, set := range t.Unless {
		option("unless", strings.Join(set, "+"))
	}
	if t.For > 0 {
		option("for", t.For)
	}
	option("openworld", t.OpenWorld == wiring.Yes)
	return text
}

type choice struct {
	// Do has a bit for each step.
	Do   int
	Fail bool
}

func (c catalogue) controller() (controller mt.Controller) {
	for _, t := range c {
		t.Input = `{"type":"object"}`
		t.Handler = wiring.CallNoResult(func(ctx *runtime.ExecutionContext, in choice) error {
			for i, s := range t.steps {
				if in.Do>>i&1 == 1 {
					map[string]func(){
						"EnableTools":  func() { ctx.EnableTools(runtime.ToolName(s.name)) },
						"DisableTools": func() { ctx.DisableTools(runtime.ToolName(s.name)) },
						"Transition":   func() { ctx.Transition(runtime.State(s.name)) },
						"ResetSession": ctx.ResetSession,
						"Taint":        func() { _ = ctx.Taint(s.name) }, // the memory store takes every write
					}[s.method]()
				}
			}
			return map[bool]error{true: errors.New("asked to")}[in.Fail]
		})
		controller.Tools = append(controller.Tools, t.Tool)
	}
	return controller
}
