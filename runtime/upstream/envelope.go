package upstream

import (
	"bytes"
	"encoding/json"
)

// maxToken is more than any member name or id that an envelope looks for.
const maxToken = 64

// envelope finds out which request a message answers, although the message is
// not valid JSON or is too large to keep. It is fed the message in pieces.
type envelope struct {
	// foreign says that the text does not start as a JSON object.
	foreign           bool
	depth             int
	inString, escaped bool
	// token is the top-level name or value that is being read, and name the last name.
	token []byte
	name  string

	id                    json.RawMessage
	hasOutcome, hasMethod bool
}

func (e *envelope) feed(piece []byte) {
	for _, c := range piece {
		switch {
		case e.foreign:
			return
		case e.inString:
			e.inString = e.escaped || c != '"'
			e.escaped = !e.escaped && c == '\\'
			e.keep(c)
		default:
			e.feedOutsideString(c)
		}
	}
}

func (e *envelope) feedOutsideString(c byte) {
	switch {
	case c == ' ' || c == '\t' || c == '\r' || c == '\n':
	case e.depth == 0 && c != '{':
		e.foreign = true
	case c == '{' || c == '[':
		e.depth++
	case c == '}' || c == ']':
		e.endMember()
		e.depth--
	case c == ',':
		e.endMember()
	case c == ':' && e.depth == 1:
		e.name = string(e.token)
		e.token = e.token[:0]
		e.hasOutcome = e.hasOutcome || e.name == `"result"` || e.name == `"error"`
		e.hasMethod = e.hasMethod || e.name == `"method"`
	default:
		e.inString = c == '"'
		e.keep(c)
	}
}

func (e *envelope) keep(c byte) {
	if e.depth == 1 && len(e.token) < maxToken {
		e.token = append(e.token, c)
	}
}

func (e *envelope) endMember() {
	if e.depth != 1 {
		return
	}
	if e.name == `"id"` && e.id == nil && json.Valid(e.token) {
		e.id = bytes.Clone(e.token)
	}
	e.token = e.token[:0]
}

func (e *envelope) isReply() bool { return e.id != nil && e.hasOutcome && !e.hasMethod }
