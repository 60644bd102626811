package redisstore

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
)

// migrationPause is the time between attempts at a write whose Cluster slot is being moved.
const migrationPause = 20 * time.Millisecond

// The arguments are the channel, the event and the command to read with, and
// then for each key its old record, its new record and its lifetime or 0. A
// record or an event travels as "" if it is absent, and otherwise behind a "+".
// Redis does not undo a script that fails halfway, so this one undoes itself.
const swapScript = `
local function put(i, record)
  local lifetime = ARGV[3 * i + 3]
  if record == '' then return redis.pcall('DEL', KEYS[i]) end
  if lifetime == '0' then return redis.pcall('SET', KEYS[i], record:sub(2)) end
  return redis.pcall('SET', KEYS[i], record:sub(2), 'PX', lifetime)
end
local held, stale, written = {}, false, {}
local function failed(reply)
  if type(reply) ~= 'table' or not reply.err then return false end
  for _, i in ipairs(written) do put(i, held[i]) end
  return true
end
for i, key in ipairs(KEYS) do
  local record = redis.call(ARGV[3], key)
  held[i] = record and '+' .. record or ''
  stale = stale or held[i] ~= ARGV[3 * i + 1]
end
if stale then return held end
for i in ipairs(KEYS) do
  local record = ARGV[3 * i + 2]
  if record ~= held[i] or record ~= '' and ARGV[3 * i + 3] ~= '0' then
    local reply = put(i, record)
    if failed(reply) then return reply end
    written[#written + 1] = i
  end
end
if ARGV[2] ~= '' then
  local reply = redis.pcall('PUBLISH', ARGV[1], ARGV[2]:sub(2))
  if failed(reply) then return reply end
end
return {}`

// readCommand returns what a swap reads with. A full Redis refuses a script only at
// its first write, and only if that could use memory. A plain GETEX counts as a write
// that cannot, so a removal gets through.
func readCommand(offered terms.Terms) string {
	if offered.Restricts {
		return "GETEX"
	}
	return "GET"
}

// operand is a key of a swap.
type operand struct {
	name     string
	old, new []byte
	lifetime int64
	// held is where the stored record goes if the swap finds a change.
	held *[]byte
}

// Swap implements [runtime.Store].
func (s *Store) Swap(ctx context.Context, u runtime.Update) (current runtime.Records, swapped bool, _ error) {
	checksProvisos := !s.oneSlot.Load()
	offered := terms.Accept(ctx, checksProvisos)
	var operands []operand
	if u.Key.Session != "" {
		operands = append(operands, operand{s.name(u.Key, "session"), u.Old.Session, u.New.Session, milliseconds(u.TTL), &current.Session})
	}
	if u.Key.Caller != "" {
		operands = append(operands, operand{s.name(u.Key, "caller"), u.Old.Caller, u.New.Caller, 0, &current.Caller})
	}
	proviso := offered.Proviso
	if proviso != nil {
		if !checksProvisos {
			return current, false, terms.ErrProviso
		}
		operands = append(operands, operand{s.name(runtime.Key{Caller: proviso.Caller}, "caller"), proviso.Record, proviso.Record, 0, new([]byte)})
	}

	held, err := s.runSwap(ctx, operands, u.Event, offered)
	switch {
	case proviso != nil && redis.HasErrorPrefix(err, "CROSSSLOT"):
		s.oneSlot.Store(true) // it is a cluster behind one address
		return current, false, terms.ErrProviso
	case err != nil || len(held) == 0:
		return current, err == nil, err
	case proviso != nil && held[len(held)-1] != pack(proviso.Record):
		return current, false, terms.ErrProviso
	}
	for i, o := range operands {
		*o.held = unpack(held[i])
	}
	return current, false, nil
}

// once is a command that go-redis must not send again when its answer is lost:
// a repeated swap would take its own write for a rival's.
type once struct{ *redis.StringSliceCmd }

func (once) NoRetry() bool { return true }

// runSwap returns nothing if the script wrote, and otherwise the record of each operand.
func (s *Store) runSwap(ctx context.Context, operands []operand, event []byte, offered terms.Terms) ([]string, error) {
	args := []any{"eval", swapScript, len(operands)}
	for _, o := range operands {
		args = append(args, o.name)
	}
	args = append(args, s.channel(), pack(event), readCommand(offered))
	for _, o := range operands {
		args = append(args, pack(o.old), pack(o.new), o.lifetime)
	}
	for {
		command := redis.NewStringSliceCmd(ctx, args...)
		command.SetFirstKeyPos(3)
		err := bounded(ctx, func() error { return s.client.Process(ctx, once{command}) })
		if err == nil {
			return command.Val(), nil
		}
		if !redis.IsTryAgainError(err) {
			return nil, err
		}
		// The script has not run: its keys are on two nodes for now.
		select {
		case <-time.After(migrationPause):
		case <-ctx.Done():
			return nil, err
		}
	}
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
