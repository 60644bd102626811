package runtime

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/nitrogen/nitrogen/internal/span"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
)

// prepayment is a call that is counted against its tool's rate=, if possible in the
// round trip that reads the session. It is given back unless the handler runs.
type prepayment struct {
	spend Spend
	// sent says that the store has been asked, and retryAfter is its answer.
	sent       bool
	retryAfter time.Duration
}

// prepare has the request's next read count a call of t, if t is a tool with a rate.
func (r *request) prepare(t *policy.Tool) {
	if t != nil && t.Rate.Calls > 0 {
		r.prepaid = &prepayment{spend: r.spendOn(t)}
	}
}

// due returns what the next read must count, or nil.
func (p *prepayment) due() *Spend {
	if p == nil || p.sent {
		return nil
	}
	return &p.spend
}

func (p *prepayment) note(retryAfter time.Duration) { p.sent, p.retryAfter = true, retryAfter }

// spendOn returns the count for a call of t: the caller's if there is one, else
// the session's. Requests with neither share one.
func (r *request) spendOn(t *policy.Tool) Spend {
	session := r.sender.session
	key := Key{Caller: session.key.Caller}
	if r.sender.caller == nil && session.shared() {
		key = session.key
	}
	return Spend{Key: key, Name: seal.Digest("rate", string(t.Name)), ID: rand.Text(), Limit: t.Rate.Calls, Window: t.Rate.Per}
}

// countCall counts a call that is about to run. It returns how long the caller
// must wait instead, if the limit is reached.
func (r *request) countCall(ctx context.Context, t *policy.Tool) (time.Duration, error) {
	if r.prepaid == nil {
		r.prepare(t)
	}
	if r.prepaid == nil {
		return 0, nil
	}
	if spend := r.prepaid.due(); spend != nil {
		wait, err := r.server.sessions.spend(ctx, *spend)
		if err != nil {
			return 0, err
		}
		r.prepaid.note(wait)
	}
	return r.prepaid.retryAfter, nil
}

// refund gives back a prepayment that no call used.
func (r *request) refund(ctx context.Context) {
	if paid := r.prepaid; paid != nil && paid.sent && paid.retryAfter == 0 {
		r.server.sessions.refund(ctx, paid.spend)
	}
}

func rateLimitText(t *policy.Tool, wait time.Duration) string {
	roundedUp := (wait + time.Second - 1).Truncate(time.Second)
	return fmt.Sprintf("%s has reached its rate limit of %d per %s, so it was not run. Try again in %s.",
		t, t.Rate.Calls, span.Text(t.Rate.Per), span.Text(roundedUp))
}
