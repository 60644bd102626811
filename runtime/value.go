package runtime

import (
	"encoding/json"
	"fmt"
	"slices"
)

// maxValueBytes bounds the names and encoded values of one session together.
const maxValueBytes = 64 << 10

// Value is a typed value that each session holds for itself, such as who has
// logged in. It is stored as JSON; a session's values may total 64 KiB.
type Value[T any] struct {
	name string
}

// NewValue declares a session value. The name is its key in the store, so it
// must be unique in the server and stay the same between releases.
func NewValue[T any](name string) Value[T] {
	return Value[T]{name}
}

// Get returns the value as the call found it or last set it, and whether there
// is one. A stored value that does not decode as T fails the call.
func (v Value[T]) Get(ctx *ExecutionContext) (T, bool) {
	c := ctx.call
	c.mu.Lock()
	defer c.mu.Unlock()
	var value, zero T
	data := c.value(v.name)
	if data == nil {
		return zero, false
	}
	if err := json.Unmarshal(data, &value); err != nil {
		c.fault(fmt.Errorf("session value %q is not a %T", v.name, zero))
		return zero, false
	}
	return value, true
}

// Set stores the value if the call succeeds.
func (v Value[T]) Set(ctx *ExecutionContext, value T) {
	data, err := json.Marshal(&value)
	if err == nil && len(v.name)+len(data) > maxValueBytes {
		err = errValuesTooLarge
	}
	ctx.record(change{kind: changeValue, names: []string{v.name}, value: data}, err)
}

// Delete removes the value if the call succeeds.
func (v Value[T]) Delete(ctx *ExecutionContext) {
	ctx.record(change{kind: changeValue, names: []string{v.name}}, nil)
}

func (c *call) value(name string) json.RawMessage {
	for _, ch := range slices.Backward(c.changes) {
		switch {
		case ch.kind == changeReset:
			return nil
		case ch.kind == changeValue && ch.names[0] == name:
			return ch.value
		}
	}
	return c.request.session.Values[name]
}

var errValuesTooLarge = fmt.Errorf("the session's values would exceed %d bytes", maxValueBytes)

func (s *state) valuesFit() bool {
	size := 0
	for name, value := range s.session.Values {
		size += len(name) + len(value)
	}
	return size <= maxValueBytes
}
