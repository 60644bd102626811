package runtime_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// model is the design's rule for one session, written as plainly as it can be.
type model struct {
	tools       []wiring.Tool
	on, revoked map[runtime.ToolName]bool
}

func newModel(tools []wiring.Tool) *model {
	m := &model{tools, map[runtime.ToolName]bool{}, map[runtime.ToolName]bool{}}
	m.reset()
	return m
}

func (m *model) reset() {
	for _, t := range m.tools {
		m.on[t.Name] = !t.Hidden
	}
}

// mark sets the entry of each tool that is among the names, or is not.
func (m *model) mark(set map[runtime.ToolName]bool, among bool, list names, value bool) {
	for _, t := range m.tools {
		if among == slices.ContainsFunc(list, func(n runtime.ToolName) bool { return n == t.Name || slices.Contains(t.Groups, n) }) {
			set[t.Name] = value
		}
	}
}

func (m *model) visible() (visible []string) {
	for _, name := range slices.Sorted(maps.Keys(m.on)) {
		if m.on[name] && !m.revoked[name] {
			visible = append(visible, string(name))
		}
	}
	return visible
}

func randomTools(random *rand.Rand) (tools []wiring.Tool, pick func(most int) names) {
	all := names{"@g"}
	for i := range 7 {
		all = append(all, runtime.ToolName(fmt.Sprint("t", i)))
	}
	pick = func(most int) (picked names) {
		for range random.IntN(most + 1) {
			picked = append(picked, all[random.IntN(len(all))])
		}
		return picked
	}
	for i, name := range all[1:] {
		tool := wiring.Tool{Name: name, Hidden: i > 1 && random.IntN(2) == 0, Enables: pick(2), Disables: pick(1)}
		if i == 0 || random.IntN(3) == 0 {
			tool.Groups = names{"@g"}
		}
		tools = append(tools, tool)
	}
	return tools, pick
}

// play makes one random call, in the model and for real.
func (m *model) play(r *rig, c *mt.Client, tool wiring.Tool, random *rand.Rand, pick func(int) names) {
	succeeds := random.IntN(4) > 0
	if succeeds {
		m.mark(m.on, true, tool.Enables, true)
		m.mark(m.on, true, tool.Disables, false)
		for _, name := range tool.Enables {
			if name != "@g" && !slices.Contains(tool.Disables, name) {
				m.on[name] = true
			}
		}
	}
	var steps []func(execution)
	for range random.IntN(4) {
		switch list, dice := pick(2), random.IntN(40); {
		case dice < 20:
			if steps = append(steps, enable(list...)); succeeds {
				m.mark(m.on, true, list, true)
			}
		case dice < 31:
			steps = append(steps, disable(list...))
			m.mark(m.on, true, list, false)
		case dice < 36:
			steps = append(steps, reset)
			m.reset()
		case dice < 39:
			steps = append(steps, revoke(list...))
			m.mark(m.revoked, true, list, true)
		default:
			keep := pick(12)
			steps = append(steps, func(ctx execution) { ctx.Lockdown(keep...) })
			m.mark(m.revoked, false, keep, true)
		}
	}
	reply := c.Try(string(tool.Name), r.Run(func(ctx execution) error {
		for _, step := range steps {
			step(ctx)
		}
		return map[bool]error{false: errBoom}[succeeds]
	}))
	mt.Equal(r.t, "success of "+reply.Text, reply.OK(), succeeds)
}

func TestListedIsExactlyWhatCanBeCalled(t *testing.T) {
	for seed := range uint64(36) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				random := rand.New(rand.NewPCG(seed, 1))
				tools, pick := randomTools(random)
				r.way = ways[seed%uint64(len(ways))]
				r.serve(r.Controller(tools...))
				clients, models := []*mt.Client{r.connect(), r.connect()}, []*model{newModel(tools), newModel(tools)}
				for range 20 {
					i := random.IntN(2)
					c, m := clients[i], models[i]
					before := m.visible()
					c.WantTools(strings.Join(before, " "))
					var callable []wiring.Tool
					for _, tool := range tools {
						// Bad arguments get past the rule, if anything does, and change nothing.
						if !c.Try(string(tool.Name), mt.Args{"probe": true}).Refused() {
							mt.Equal(t, "callable "+string(tool.Name)+" is listed", slices.Contains(before, string(tool.Name)), true)
							callable = append(callable, tool)
						}
					}
					mt.Equal(t, "callable tools", len(callable), len(before))
					if len(callable) > 0 {
						m.play(r, c, callable[random.IntN(len(callable))], random, pick)
					}
					r.wantChanges(c, map[bool]int{false: 1}[slices.Equal(before, m.visible())])
					r.wantChanges(clients[1-i], 0)
				}
			})
		})
	}
}
