package notify

import (
	"crypto/rand"
	"maps"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// Presence is what a stream tells the other streams of its protocol session.
type Presence struct {
	Stream string `json:"stream"`
	// Says is one of the constants below.
	Says string `json:"says"`
}

const (
	opened = "opened"
	closed = "closed"
	// broke is closed, for a stream that failed to send something.
	broke = "broke"
	// asks has each newer stream say that it is alive. A replica that dies says nothing.
	asks  = "asks"
	alive = "alive"
)

// siblings keeps a client with several GET streams, on any replicas, from getting a
// notification on each: only the newest speaks. When in doubt, a stream speaks.
// The nil value is that of a stream which can have no siblings.
type siblings struct {
	id  string
	say func(Presence)
	// announced says that the stream's own opening has come back through the store.
	// Every replica sees events in one order, so whatever opens after that is newer.
	announced bool
	// newer holds the newer streams, and whether each has been heard from since the last tick.
	newer map[string]bool
	// withheld are the changes that were left to them since they were last heard from.
	withheld policy.Lists
}

func newSiblings(say func(Presence)) *siblings {
	s := &siblings{id: rand.Text(), say: say}
	s.tell(opened)
	return s
}

func (s *siblings) tell(what string) {
	if s != nil {
		s.say(Presence{Stream: s.id, Says: what})
	}
}

func (s *siblings) speaks() bool { return s == nil || len(s.newer) == 0 }

// hear returns the changes that a newer stream has failed to tell of.
func (s *siblings) hear(p Presence) (missed policy.Lists) {
	_, isNewer := s.newer[p.Stream]
	switch {
	case p.Stream == s.id:
		s.announced = true
	case p.Says == opened && s.announced:
		if s.newer == nil {
			s.newer = map[string]bool{}
		}
		s.newer[p.Stream] = true
	case p.Says == asks && !isNewer:
		s.tell(alive)
	case p.Says == alive && isNewer:
		s.newer[p.Stream], s.withheld = true, 0
	case p.Says == closed && isNewer:
		delete(s.newer, p.Stream)
		s.withheld = 0
	case p.Says == broke && isNewer:
		delete(s.newer, p.Stream)
		missed, s.withheld = s.withheld, 0
	}
	return missed
}

// tick gives up on newer streams that have not answered since the last tick. It
// returns the changes that they may have failed to tell of.
func (s *siblings) tick() (missed policy.Lists) {
	if s.speaks() {
		return 0
	}
	maps.DeleteFunc(s.newer, func(_ string, heard bool) bool { return !heard })
	if s.speaks() {
		missed, s.withheld = s.withheld, 0
		return missed
	}
	for id := range s.newer {
		s.newer[id] = false
	}
	s.tell(asks)
	return 0
}
