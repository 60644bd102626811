package faulttest

import (
	"fmt"
	"math/rand/v2"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const label = "untrusted"

var (
	labelled   = wiring.Labels{{label}}
	labelTools = []wiring.Tool{
		{Name: "read", Taints: []string{label}},
		{Name: "fetch"},
		{Name: "export", Unless: labelled},
	}
	labelCases = []string{
		"read succeeded", "read failed", "first read, writes refused", "first read, answers lost", "ctx.Taint stored", "ctx.Taint failed",
		"export succeeded", "export sent after a taint", "export sent after a taint and a reset",
	}
)

// tryLabels taints a desk, tries to shed its label, or calls a tool that the label guards.
func (w *world) tryLabels(random *rand.Rand) {
	i := random.IntN(len(w.desks))
	c := w.newCall(random, w.desks[i])
	switch dice := random.IntN(20); {
	case dice < 2:
		w.desks[i] = &session{name: fmt.Sprint("desk at ", c.began), protocolID: c.session.protocolID}
		return
	case dice < 5:
		w.read(c)
	case dice < 7:
		w.fetch(c)
	case dice < 9:
		w.shed(c)
	case dice < 13:
		w.export(c)
	default:
		o := w.newOrder(c.session, pick(random, "mail", "mail_alone"))
		o.waived = random.IntN(4) == 0
		w.place(random, o)
		return
	}
	w.sendOrHold(random, c)
}

func (w *world) read(c *call) {
	if !c.session.tainted {
		w.links[c.replica].countFaults(w.tally, "first read")
	}
	c.tool = "read"
	c.check = func(*runtime.ExecutionContext) { c.session.tainted = true }
}

// fetch taints from code.
func (w *world) fetch(c *call) {
	c.tool = "fetch"
	c.change = func(ctx *runtime.ExecutionContext) {
		err := ctx.Taint(label)
		w.locked(func() {
			if err != nil {
				w.tally["ctx.Taint failed"]++
				return
			}
			w.tally["ctx.Taint stored"]++
			c.session.tainted = true
		})
	}
}

// shed does all that a handler can to bring export back.
func (w *world) shed(c *call) {
	s := c.session
	wasTainted := s.tainted
	c.tool = "act"
	c.change = func(ctx *runtime.ExecutionContext) {
		ctx.ResetSession()
		ctx.EnableTools("export")
	}
	c.told = func(v verdict) { s.resetSince = s.resetSince || wasTainted && v == succeeded }
}

func (w *world) export(c *call) {
	c.tool = "export"
	if !c.session.tainted {
		return
	}
	w.tally["export sent after a taint"]++
	if c.session.resetSince {
		w.tally["export sent after a taint and a reset"]++
	}
	c.check = func(*runtime.ExecutionContext) {
		w.t.Errorf("export ran, though it was sent at %d, after a tainting handler had begun", c.began)
	}
}
