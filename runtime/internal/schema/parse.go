package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxDepth  = 64
	maxValues = 100_000
	// maxNumber bounds a number's length and its exponent. The validator works in
	// exact fractions, where 1e-999999 would cost seconds.
	maxNumber = 400
)

// parse reads JSON, found at path, into the tree that the validator takes. It
// reports false for input past a limit or with a repeated name, neither of which
// encoding/json would tell of.
func (b *binder) parse(data []byte, at path) (any, bool) {
	if !json.Valid(data) {
		return b.refuse(at, fmt.Sprintf("is not valid JSON, or is nested more than %d levels deep", maxDepth))
	}
	return b.parseValue(&reader{data}, at)
}

// reader holds what is left of valid JSON, so it has no syntax to check.
type reader struct{ rest []byte }

// peek returns the first byte of the next token.
func (r *reader) peek() byte {
	for {
		switch next := r.rest[0]; next {
		case ' ', '\t', '\r', '\n', ',', ':':
			r.rest = r.rest[1:]
		default:
			return next
		}
	}
}

func (r *reader) take(n int) []byte {
	token := r.rest[:n]
	r.rest = r.rest[n:]
	return token
}

func (r *reader) text() string {
	end, plain := 1, true
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, plain = end+1, false
		}
	}
	token := r.take(end + 1)
	if plain && utf8.Valid(token) {
		return string(token[1:end])
	}
	// The handler's decoder decides what the rest means.
	decoded := new(string)
	_ = json.Unmarshal(token, decoded) // it is valid
	return *decoded
}

func (b *binder) parseValue(r *reader, at path) (any, bool) {
	if b.values++; b.values > maxValues {
		return b.refuse(nil, fmt.Sprintf("holds more than %d values", maxValues))
	}
	switch first := r.peek(); first {
	case '"':
		return r.text(), true
	case '[', '{':
		if len(at) >= maxDepth {
			return b.refuse(at[:1], fmt.Sprintf("is nested more than %d levels deep", maxDepth))
		}
		if r.take(1); first == '[' {
			return b.parseArray(r, at)
		}
		return b.parseObject(r, at)
	}
	end := bytes.IndexAny(r.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(r.rest)
	}
	switch token := r.take(end); token[0] {
	case 't', 'f':
		return token[0] == 't', true
	case 'n':
		return nil, true
	default:
		if number := json.Number(token); numberFits(number) {
			return number, true
		}
	}
	return b.refuse(at, fmt.Sprintf("is a number with more than %d digits", maxNumber))
}

func (b *binder) parseArray(r *reader, at path) (any, bool) {
	items := []any{}
	for r.peek() != ']' {
		item, ok := b.parseValue(r, at.item(len(items)))
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	r.take(1)
	return items, true
}

func (b *binder) parseObject(r *reader, at path) (any, bool) {
	members := map[string]any{}
	for r.peek() != '}' {
		name := r.text()
		if _, repeated := members[name]; repeated {
			return b.refuse(at.member(name), "is given more than once")
		}
		var ok bool
		if members[name], ok = b.parseValue(r, at.member(name)); !ok {
			return nil, false
		}
	}
	r.take(1)
	return members, true
}

func (b *binder) refuse(at path, message string) (any, bool) {
	b.report(at, message)
	return nil, false
}

func numberFits(number json.Number) bool {
	if len(number) > maxNumber {
		return false
	}
	e := strings.IndexAny(string(number), "eE")
	if e < 0 {
		return true
	}
	exponent, err := strconv.Atoi(string(number[e+1:]))
	return err == nil && -maxNumber <= exponent && exponent <= maxNumber
}
