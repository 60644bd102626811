package redisstore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nitrogen/nitrogen/runtime"
)

// Scripts are sent whole. They are short, and so no request needs a second round
// trip after a restart or a failover has emptied the script cache.
const (
	// The clock is Redis's, so those of the replicas need not agree.
	spendScript = `
local time = redis.call('TIME')
local now, limit, window = time[1] * 1000 + math.floor(time[2] / 1000), tonumber(ARGV[1]), tonumber(ARGV[2])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - window)
if redis.call('ZSCORE', KEYS[1], ARGV[3]) then return 0 end
local oldest = redis.call('ZRANGE', KEYS[1], -limit, -limit, 'WITHSCORES')
if oldest[2] then return oldest[2] + window - now end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('PEXPIRE', KEYS[1], window)
return 0`

	// A call that takes something away may need the claim first. For GETEX, see readCommand.
	claimScript = `
local owner = redis.call('GETEX', KEYS[1])
if owner and owner ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1`

	releaseScript = `
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
return 0`
)

// name returns a Redis key. The hash tag keeps a caller's record and all of its
// sessions in one Cluster slot, where a script can change them together.
func (s *Store) name(key runtime.Key, kind string) string {
	name := s.prefix + "{" + cmp.Or(key.Caller, key.Session, "-") + "}:" + kind
	if key.Caller != "" && key.Session != "" && kind != "caller" {
		name += ":" + key.Session
	}
	return name
}

func (s *Store) rateName(spend *runtime.Spend) string {
	return s.name(spend.Key, "rate") + ":" + spend.Name
}

func milliseconds(d time.Duration) int64 { return max(d.Milliseconds(), 1) }

// Load implements [runtime.Store].
func (s *Store) Load(ctx context.Context, r runtime.Read) (runtime.Loaded, error) {
	loaded := runtime.Loaded{Records: make([]runtime.Records, len(r.Keys))}
	pipeline := s.client.Pipeline()
	into := map[*redis.StringCmd]*[]byte{}
	for i, key := range r.Keys {
		if key.Session != "" && r.TTL > 0 {
			into[pipeline.GetEx(ctx, s.name(key, "session"), r.TTL)] = &loaded.Records[i].Session
		} else if key.Session != "" {
			into[pipeline.Get(ctx, s.name(key, "session"))] = &loaded.Records[i].Session
		}
		if key.Caller != "" {
			into[pipeline.Get(ctx, s.name(key, "caller"))] = &loaded.Records[i].Caller
		}
	}
	var spent *redis.Cmd
	if r.Spend != nil {
		spent = pipeline.Eval(ctx, spendScript, []string{s.rateName(r.Spend)}, r.Spend.Limit, milliseconds(r.Spend.Window), r.Spend.ID)
	}
	err := bounded(ctx, func() error {
		if _, err := pipeline.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		// Exec gives only the first error, which may be that a key is absent.
		for command, record := range into {
			if text, err := command.Result(); err == nil {
				*record = append([]byte{}, text...)
			} else if !errors.Is(err, redis.Nil) {
				return err
			}
		}
		if spent == nil {
			return nil
		}
		wait, err := spent.Int64()
		loaded.RetryAfter = time.Duration(wait) * time.Millisecond
		return err
	})
	if err != nil {
		return runtime.Loaded{}, err
	}
	return loaded, nil
}

// Refund implements [runtime.Store].
func (s *Store) Refund(ctx context.Context, spend runtime.Spend) error {
	return bounded(ctx, func() error { return s.client.ZRem(ctx, s.rateName(&spend), spend.ID).Err() })
}

// Claim implements [runtime.Store].
func (s *Store) Claim(ctx context.Context, key runtime.Key, owner string, ttl time.Duration) (bool, error) {
	var taken bool
	err := bounded(ctx, func() (err error) {
		taken, err = s.client.Eval(ctx, claimScript, []string{s.name(key, "claim")}, owner, milliseconds(ttl)).Bool()
		return err
	})
	return err == nil && taken, err
}

// Release implements [runtime.Store].
func (s *Store) Release(ctx context.Context, key runtime.Key, owner string) error {
	return bounded(ctx, func() error { return s.client.Eval(ctx, releaseScript, []string{s.name(key, "claim")}, owner).Err() })
}
