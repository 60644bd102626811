package storetest

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/anishathalye/porcupine"

	"github.com/nitrogen/nitrogen/runtime"
)

// cell is one session as the model has it.
type cell struct{ record, owner string }

// step is an operation with its result. It reports whether the model allows
// that result, and what the model holds afterwards.
type step func(cell) (bool, cell)

var model = porcupine.Model{
	Init: func() any { return cell{} },
	Step: func(state, input, _ any) (bool, any) { return input.(step)(state.(cell)) },
}

// historyIsLinearizable runs random operations on one session from several
// goroutines, and looks for an order of them that explains every result.
func (s suite) historyIsLinearizable() {
	const clients, steps = 6, 60
	key := newKey()
	var (
		clock   atomic.Int64
		running sync.WaitGroup
	)
	history := make([]porcupine.Operation, clients*steps)
	for id := range clients {
		running.Go(func() {
			c := &client{s, []runtime.Store{s.a, s.b}[id%2], key, fmt.Sprint(id), ""}
			random := rand.New(rand.NewPCG(uint64(id), 0))
			for i := range steps {
				start := clock.Add(1)
				done, err := c.act(random.IntN(8), fmt.Sprint(id, ":", i))
				if err != nil {
					s.Error(err)
				}
				history[id*steps+i] = porcupine.Operation{ClientId: id, Input: done, Call: start, Return: clock.Add(1)}
			}
		})
	}
	running.Wait()
	s.expect(porcupine.CheckOperationsTimeout(model, history, patience) == porcupine.Ok, "the history is linearizable")
}

type client struct {
	suite
	store runtime.Store
	key   runtime.Key
	name  string
	// seen is the record that the client believes is stored.
	seen string
}

func (c *client) act(choice int, fresh string) (step, error) {
	ctx := c.Context()
	switch choice {
	case 0:
		taken, err := c.store.Claim(ctx, c.key, c.name, long)
		return func(at cell) (bool, cell) {
			free := at.owner == "" || at.owner == c.name
			if free {
				at.owner = c.name
			}
			return taken == free, at
		}, err
	case 1:
		return func(at cell) (bool, cell) {
			if at.owner == c.name {
				at.owner = ""
			}
			return true, at
		}, c.store.Release(ctx, c.key, c.name)
	case 2, 3:
		loaded, err := c.store.Load(ctx, runtime.Read{Keys: []runtime.Key{c.key}, TTL: long})
		if err == nil {
			c.seen = string(loaded.Records[0].Session)
		}
		seen := c.seen
		return func(at cell) (bool, cell) { return at.record == seen, at }, err
	case 4:
		fresh = ""
	}
	// Both records get the same value, so a swap that is not atomic shows.
	old := c.seen
	current, swapped, err := c.store.Swap(ctx, runtime.Update{Key: c.key, Old: records(old, old), New: records(fresh, fresh), TTL: long})
	if c.seen = string(current.Session); swapped {
		c.seen = fresh
	}
	return func(at cell) (bool, cell) {
		if at.record != old {
			return !swapped && show(current) == show(records(at.record, at.record)), at
		}
		at.record = fresh
		return swapped, at
	}, err
}
