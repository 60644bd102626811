package runtime

import (
	"context"
	"maps"
	"slices"
	"time"
)

// memoryRates counts the calls of the memory store's rate limits.
type memoryRates struct {
	logs map[rateKey][]countedCall
	// swept is when logs was last cleared of idle entries, and left how many stayed.
	swept time.Time
	left  int
}

type rateKey struct {
	Key
	name string
}

type countedCall struct {
	id      string
	expires time.Time
}

// spend counts a call, or returns the time until one fits. It keeps at most
// capacity logs.
func (m *memoryRates) spend(s *Spend, now time.Time, capacity int) (time.Duration, error) {
	key := rateKey{s.Key, s.Name}
	log, known := m.logs[key]
	if !known {
		if len(m.logs) > 2*m.left || len(m.logs) >= capacity && now.Sub(m.swept) >= time.Second {
			maps.DeleteFunc(m.logs, func(_ rateKey, log []countedCall) bool {
				return len(log) == 0 || !now.Before(log[len(log)-1].expires)
			})
			m.swept, m.left = now, len(m.logs)
		}
		if len(m.logs) >= capacity {
			return 0, ErrStoreFull
		}
	}
	for len(log) > 0 && !now.Before(log[0].expires) {
		log = log[1:]
	}
	if len(log) >= s.Limit {
		return log[len(log)-s.Limit].expires.Sub(now), nil
	}
	put(&m.logs, key, append(log, countedCall{s.ID, now.Add(s.Window)}))
	return 0, nil
}

func (m *memoryStore) Refund(_ context.Context, s Spend) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := rateKey{s.Key, s.Name}
	if log := slices.DeleteFunc(m.rates.logs[key], func(c countedCall) bool { return c.id == s.ID }); len(log) > 0 {
		m.rates.logs[key] = log
	} else {
		delete(m.rates.logs, key)
	}
	return nil
}
