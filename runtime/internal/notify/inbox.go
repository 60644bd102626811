package notify

import "sync"

// backlog is how many events wait for a slow reader. Any more count as missed.
const backlog = 128

// inbox holds a stream's events until it gets to them. Unlike a channel, it takes
// no room while it is empty.
type inbox struct {
	// arrived has a value while there is something to take.
	arrived chan struct{}

	mu     sync.Mutex
	events []*Event
	missed bool
}

// put never blocks. A nil event says that some have been missed.
func (b *inbox) put(e *Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e == nil || len(b.events) >= backlog {
		b.missed = true
	} else {
		b.events = append(b.events, e)
	}
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

func (b *inbox) take() (events []*Event, missed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	events, missed = b.events, b.missed
	b.events, b.missed = nil, false
	return events, missed
}
