package redisstore

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nitrogen/nitrogen/runtime"
)

// Scripts are sent whole. They are short, and so no request needs a second round
// trip after a restart or a failover has emptied the script cache.
const (
	// A record travels as "" if it is absent, and otherwise behind a "+".
	swapScript = `
local held = {}
for i = 1, 2 do
  local record = redis.call('GET', KEYS[i])
  held[i] = record and '+' .. record or ''
end
if held[1] ~= ARGV[1] or held[2] ~= ARGV[2] then return held end
if ARGV[3] ~= '' then redis.call('SET', KEYS[1], ARGV[3]:sub(2), 'PX', ARGV[5]) end
if ARGV[4] ~= '' and ARGV[4] ~= held[2] then redis.call('SET', KEYS[2], ARGV[4]:sub(2)) end
for i = 1, 2 do
  if ARGV[i + 2] == '' and held[i] ~= '' then redis.call('DEL', KEYS[i]) end
end
if ARGV[7] ~= '' then redis.call('PUBLISH', ARGV[6], ARGV[7]:sub(2)) end
return {}`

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

	claimScript = `
local owner = redis.call('GET', KEYS[1])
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

func pack(record []byte) string {
	if record == nil {
		return ""
	}
	return "+" + string(record)
}

func unpack(packed string) []byte {
	if record, present := strings.CutPrefix(packed, "+"); present {
		return append([]byte{}, record...)
	}
	return nil
}

// once is a command that go-redis must not send again when its answer is lost:
// a repeated swap would take its own write for a rival's.
type once struct{ *redis.StringSliceCmd }

func (once) NoRetry() bool { return true }

// Swap implements [runtime.Store].
func (s *Store) Swap(ctx context.Context, u runtime.Update) (runtime.Records, bool, error) {
	command := redis.NewStringSliceCmd(ctx, "eval", swapScript, 2, s.name(u.Key, "session"), s.name(u.Key, "caller"),
		pack(u.Old.Session), pack(u.Old.Caller), pack(u.New.Session), pack(u.New.Caller), milliseconds(u.TTL), s.channel(), pack(u.Event))
	command.SetFirstKeyPos(3)
	if err := bounded(ctx, func() error { return s.client.Process(ctx, once{command}) }); err != nil {
		return runtime.Records{}, false, err
	}
	if held := command.Val(); len(held) == 2 {
		return runtime.Records{Session: unpack(held[0]), Caller: unpack(held[1])}, false, nil
	}
	return runtime.Records{}, true, nil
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
