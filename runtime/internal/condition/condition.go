// Package condition keeps the answers of when= methods, so that each is asked as
// seldom as can be.
package condition

import (
	"hash/maphash"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

type known = map[*policy.Condition]policy.Answer

// Answers are those of one moment. Each condition is asked when the rule first
// needs it, with no lock held.
type Answers struct {
	ask func(*policy.Condition) policy.Answer

	mu    sync.Mutex
	known known
}

// NewAnswers returns answers that come from ask.
func NewAnswers(ask func(*policy.Condition) policy.Answer) *Answers {
	return &Answers{ask: ask, known: known{}}
}

// To implements [policy.Answers].
func (a *Answers) To(c *policy.Condition) policy.Answer {
	a.mu.Lock()
	answer, asked := a.known[c]
	a.mu.Unlock()
	if asked {
		return answer
	}
	answer = a.ask(c)
	a.mu.Lock()
	a.known[c] = answer
	a.mu.Unlock()
	return answer
}

func (a *Answers) soFar() known {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.known)
}

// Memory recalls, for some sessions, the answers that their lists were last known
// to rest on. A call compares these with the answers after its handler, and so need
// not also ask before it.
//
// Recalled answers only ever decide whether to notify. The rule always asks afresh.
type Memory struct {
	slots [1024]atomic.Pointer[entry]
	// epoch counts the events that may concern any session.
	epoch atomic.Uint64
}

type entry struct {
	key   notify.Key
	epoch uint64
	// sessionID and revision are those of the state in which the answers were given.
	sessionID string
	revision  uint64
	known     known
}

var seed = maphash.MakeSeed()

func (m *Memory) slot(key notify.Key) *atomic.Pointer[entry] {
	return &m.slots[maphash.Comparable(seed, key)%uint64(len(m.slots))]
}

// Observe forgets what an event makes doubtful. It must see the events of every
// replica; nil says that some were lost.
func (m *Memory) Observe(e *notify.Event) {
	switch {
	case e == nil, e.Key.Session == "" && e.Changed != 0:
		m.epoch.Add(1)
	case e.Changed != 0:
		m.slot(e.Key).Store(new(entry))
	}
}

// Recall is a session's place in the memory, as it was at one moment. The zero
// value recalls nothing and keeps nothing.
type Recall struct {
	slot  *atomic.Pointer[entry]
	found *entry
	key   notify.Key
	epoch uint64
}

// Recall must be called before the conditions are asked whose answers it is to keep.
func (m *Memory) Recall(key notify.Key) Recall {
	slot := m.slot(key)
	return Recall{slot: slot, found: slot.Load(), key: key, epoch: m.epoch.Load()}
}

// recalled returns a copy of the answers that were kept for the state.
func (r Recall) recalled(state *policy.State) known {
	e, session := r.found, &state.Session
	valid := e != nil && e.key == r.key && e.epoch == r.epoch &&
		e.revision == session.Revision && (e.revision == 0 || e.sessionID == session.ID)
	if !valid {
		return known{}
	}
	return maps.Clone(e.known)
}

// Fill returns the answers, with recalled ones for the conditions not yet asked.
func (r Recall) Fill(state *policy.State, answers *Answers) *Answers {
	filled := r.recalled(state)
	maps.Copy(filled, answers.soFar())
	return &Answers{ask: answers.ask, known: filled}
}

// Keep stores the answers that were given in a state. If anything has happened to
// the place since Recall, which answers are the later is unknown, and it keeps none.
func (r Recall) Keep(state *policy.State, answers *Answers) {
	if r.slot == nil {
		return
	}
	kept := &entry{key: r.key, epoch: r.epoch, sessionID: state.Session.ID, revision: state.Session.Revision, known: answers.soFar()}
	if !r.slot.CompareAndSwap(r.found, kept) {
		r.slot.Store(new(entry))
	}
}
