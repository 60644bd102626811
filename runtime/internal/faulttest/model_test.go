package faulttest

import (
	"strings"
	"time"
)

// moment orders what the clients do and are told.
type moment int

// instant is a time on the bubble's clock, in milliseconds, as the runtime keeps it.
type instant int64

func clock() instant { return instant(time.Now().UnixMilli()) }

func (i instant) add(d time.Duration) instant { return i + instant(d.Milliseconds()) }

// verdict is what a reply says of a call's changes.
type verdict string

const (
	refused   verdict = "refused"
	succeeded verdict = "succeeded"
	// failed is a handler's own error. Its removals are stored, and its grants are not.
	failed    verdict = "failed"
	dropped   verdict = "grants dropped"
	claimLost verdict = "claim lost"
	uncertain verdict = "uncertain"
)

func verdictOf(reply string, ran bool) verdict {
	switch {
	case !ran:
		return refused
	case strings.Contains(reply, "dropped: it lost the session's claim"):
		return claimLost
	case strings.Contains(reply, "grants were dropped"):
		return dropped
	case strings.Contains(reply, "updated: the session store failed"), strings.Contains(reply, "may overwrite"):
		return uncertain
	case strings.Contains(reply, `"isError":true`):
		return failed
	}
	return succeeded
}

func (v verdict) mayHaveGranted() bool { return v == succeeded || v == uncertain }

// door is what the clients have been told of one way to shut a tool out.
type door struct {
	// shut is, for each replica, when the latest removal began that is known to hold there.
	shut [replicas]moment
	// owed is when the latest removal began that will hold everywhere once the store is well.
	owed moment
	// opened is when the latest grant ended that may have been stored.
	opened moment
	// opening counts the grants that have not ended, and lingering those whose write may yet land.
	opening, lingering int
}

// mayBeOpen reports whether some grant could have come after a removal that began at shut.
func (d *door) mayBeOpen(shut moment) bool { return d.opening+d.lingering > 0 || d.opened >= shut }

func (d *door) shutOn(replica int, began moment) { d.shut[replica] = max(d.shut[replica], began) }

// settle follows a time in which the store was well.
func (d *door) settle(now moment) {
	for replica := range replicas {
		d.shutOn(replica, d.owed)
	}
	if d.lingering > 0 {
		d.opened, d.lingering = now, 0
	}
}

// entry is the session value that one call wrote. The nil value is none.
type entry struct {
	// after is the entry that the call found, and depth the length of that chain.
	after *entry
	depth int
	// seen says that a call has found it in the session, and absent that its writer was told it is not there.
	seen, absent bool
}

// follows reports whether e is earlier, or was built on it.
func (e *entry) follows(earlier *entry) bool {
	if earlier == nil {
		return true
	}
	for e != nil && e.depth > earlier.depth {
		e = e.after
	}
	return e == earlier
}
