package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

const (
	maxDepth  = 64
	maxValues = 100_000
	// maxNumber bounds a number's length and its exponent. The validator works in
	// exact fractions, where 1e-999999 would cost seconds.
	maxNumber = 400
)

// parse reads valid JSON, found at path, into the tree that the validator takes.
// It reports false for input past a limit or with a repeated name.
func (b *binder) parse(data []byte, at path) (any, bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return b.parseValue(decoder, at)
}

func (b *binder) parseValue(decoder *json.Decoder, at path) (any, bool) {
	if b.values++; b.values > maxValues {
		return b.refuse(nil, fmt.Sprintf("holds more than %d values", maxValues))
	}
	token, err := decoder.Token()
	if err != nil {
		return b.refuse(at, "is not valid JSON")
	}
	switch token := token.(type) {
	case json.Number:
		if !numberFits(token) {
			return b.refuse(at, fmt.Sprintf("is a number with more than %d digits", maxNumber))
		}
	case json.Delim:
		if len(at) >= maxDepth {
			return b.refuse(at[:1], fmt.Sprintf("is nested more than %d levels deep", maxDepth))
		}
		parseContents := b.parseObject
		if token == '[' {
			parseContents = b.parseArray
		}
		value, ok := parseContents(decoder, at)
		if ok {
			_, _ = decoder.Token() // the closing bracket
		}
		return value, ok
	}
	return token, true
}

func (b *binder) parseArray(decoder *json.Decoder, at path) (any, bool) {
	items := []any{}
	for decoder.More() {
		item, ok := b.parseValue(decoder, at.item(len(items)))
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

func (b *binder) parseObject(decoder *json.Decoder, at path) (any, bool) {
	members := map[string]any{}
	for decoder.More() {
		token, _ := decoder.Token()
		name, ok := token.(string)
		if !ok {
			return b.refuse(at, "is not valid JSON")
		}
		if _, repeated := members[name]; repeated {
			return b.refuse(at.member(name), "is given more than once")
		}
		if members[name], ok = b.parseValue(decoder, at.member(name)); !ok {
			return nil, false
		}
	}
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
