package disclosure

import (
	"encoding/json"
	"errors"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
)

const (
	handleArgument = "session"
	handleSchema   = `{"type":"string","description":"The session handle from an earlier result. Leave it out until you have one."}`
	// UnknownHandle answers a call whose handle names no session.
	UnknownHandle = `The session handle is unknown or has expired, so no tool was run. Start again: call without "session".`
)

// WithHandleArgument adds the handle to the properties of an input schema.
func WithHandleArgument(input json.RawMessage) (json.RawMessage, error) {
	if !json.Valid(input) {
		return nil, errors.New("its input schema is not valid JSON")
	}
	properties, _ := schema.Cut(input, "properties")
	own, _ := schema.Cut(properties, handleArgument)
	if own != nil {
		return nil, errors.New(`the argument "session" is reserved under WithSessionHandles; rename it`)
	}
	properties, err := schema.WithMembers(properties, map[string]json.RawMessage{handleArgument: json.RawMessage(handleSchema)})
	if err != nil {
		return nil, err
	}
	return schema.WithMembers(input, map[string]json.RawMessage{"properties": properties})
}

// takeHandle moves the handle out of the arguments. Hosts send null or "" for none.
func (c *Call) takeHandle() {
	value, rest := schema.Cut(c.Arguments, handleArgument)
	if value == nil {
		return
	}
	c.Arguments = rest
	var handle string
	err := json.Unmarshal(value, &handle)
	switch {
	case err != nil:
		c.Mistake = `"session" must be the handle from an earlier result, as a string. No tool was run.`
	case c.Handle == "":
		c.Handle = handle
	case handle != "" && handle != c.Handle:
		c.Mistake = `"session" is given twice, with different handles. No tool was run.`
	}
}
