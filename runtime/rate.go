package runtime

import (
	"context"
	"crypto/rand"
	"time"
)

// prepayment is a call that was counted against its tool's rate= in the same
// round trip that read the session, before the rule could be applied.
type prepayment struct {
	Spend
	counted    bool
	retryAfter time.Duration
}

// spendOn returns the count for a call of t: the caller's if there is one, else
// the session's. Requests with neither share one.
func (r *request) spendOn(t *tool) Spend {
	key := Key{Caller: r.key.Caller}
	if r.who == nil && !r.fresh {
		key = r.key
	}
	return Spend{Key: key, Name: digest("rate", string(t.Name)), ID: rand.Text(), Limit: t.Rate.Calls, Window: t.Rate.Per}
}

// pay counts a call that has passed the rule. It returns how long the caller
// must wait instead, if the limit is reached.
func (s *Server) pay(ctx context.Context, r *request, t *tool) (time.Duration, error) {
	if paid := r.prepaid; paid != nil {
		r.prepaid = nil
		return paid.retryAfter, nil
	}
	if t.Rate.Calls == 0 {
		return 0, nil
	}
	loaded, err := s.load(ctx, Read{Spend: new(r.spendOn(t))})
	return loaded.RetryAfter, err
}

// refund gives back a prepayment that no call used.
func (s *Server) refund(ctx context.Context, r *request) {
	if r.prepaid == nil || !r.prepaid.counted {
		return
	}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	if err := s.store.Refund(ctx, r.prepaid.Spend); err != nil {
		s.log.Warn("a refused call still counts against its rate", "error", err)
	}
}
