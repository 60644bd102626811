package upstream

import "time"

// listingBurst is how many listings may follow each other without a pause.
const listingBurst = 5

// pace holds listings to one a second after a burst, whatever the server announces.
type pace struct {
	// due is when the next listing would be, had each so far taken a second.
	due time.Time
}

// take counts a listing, and returns how long it must wait.
func (p *pace) take() time.Duration {
	now := time.Now()
	if p.due.Before(now) {
		p.due = now
	}
	wait := p.due.Sub(now) - (listingBurst-1)*time.Second
	p.due = p.due.Add(time.Second)
	return max(wait, 0)
}
