package schema

// A Scanner walks JSON without building anything from it. It checks no syntax:
// what it makes of invalid JSON is meaningless, but it neither panics nor stalls.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// Scanner is a place in a JSON text.
type Scanner struct {
	data []byte
	at   int
}

// NewScanner returns a reader at the start of data.
func NewScanner(data []byte) Scanner { return Scanner{data: data} }

// Peek returns the first byte of the next token, or 0 at the end of the text.
func (r *Scanner) Peek() byte {
	for ; r.at < len(r.data); r.at++ {
		switch next := r.data[r.at]; next {
		case ' ', '\t', '\r', '\n', ',', ':':
		default:
			return next
		}
	}
	return 0
}

// Enter steps into the object or array that comes next.
func (r *Scanner) Enter() { r.Token() }

// More reports whether the object or array that was entered has another element.
// If it has none, More steps out of it.
func (r *Scanner) More() bool {
	switch r.Peek() {
	case '}', ']', 0:
		r.Token()
		return false
	}
	return true
}

// Token returns the next bracket, number, literal or string. A string keeps its quotes.
func (r *Scanner) Token() []byte {
	first := r.Peek()
	start := r.at
	switch first {
	case '"':
		r.at = r.endOfString()
	case '{', '}', '[', ']', 0:
		r.at = min(r.at+1, len(r.data))
	default:
		r.at = r.endOfWord()
	}
	return r.data[start:r.at:r.at]
}

func (r *Scanner) endOfString() int {
	for i := r.at + 1; i < len(r.data); i++ {
		switch r.data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(r.data)
}

func (r *Scanner) endOfWord() int {
	for i := r.at + 1; i < len(r.data); i++ {
		switch r.data[i] {
		case ',', ']', '}', ' ', '\t', '\r', '\n':
			return i
		}
	}
	return len(r.data)
}

// Value returns the next value whole, and adds what it holds to size.
func (r *Scanner) Value(size *Size) []byte {
	r.Peek()
	start, depth := r.at, 0
	for {
		token := r.Token()
		if len(token) == 0 {
			break
		}
		switch token[0] {
		case '{', '[':
			depth++
			size.values++
			size.depth = max(size.depth, depth)
		case '}', ']':
			depth--
		case '"':
			if !r.beforeColon() {
				size.values++
			}
		case 't', 'f', 'n':
			size.values++
		default:
			size.addNumber(token)
		}
		if depth <= 0 {
			break
		}
	}
	return r.data[start:r.at:r.at]
}

// beforeColon reports whether the string just read is the name of a member.
func (r *Scanner) beforeColon() bool {
	for _, next := range r.data[r.at:] {
		if next > ' ' {
			return next == ':'
		}
	}
	return false
}

// Unquote returns the text that a string token stands for, as encoding/json reads
// it. The result may be a part of the token. For any other token it is empty.
func Unquote(token []byte) []byte {
	if !IsString(token) {
		return nil
	}
	if bytes.IndexByte(token, '\\') < 0 && utf8.Valid(token) {
		return token[1 : len(token)-1]
	}
	var text string
	_ = json.Unmarshal(token, &text) // only invalid JSON fails
	return []byte(text)
}

// IsString reports whether a value is a string.
func IsString(value []byte) bool { return len(value) >= 2 && value[0] == '"' }

// The limits on JSON from a client. They bound the cost of any tree built from it.
const (
	maxDepth  = 64
	maxValues = 100_000
	// maxNumber bounds a number's length and its exponent. The validator works in
	// exact fractions, where 1e-999999 would cost seconds.
	maxNumber = 400
)

// Size is what the limits measure, over all the values that were added to it.
type Size struct {
	values, depth int
	longNumber    bool
	beyondFloat   bool
}

// Measure returns the size of one JSON value.
func Measure(value []byte) (size Size) {
	reader := NewScanner(value)
	reader.Value(&size)
	return size
}

// Excess says which limit is broken, as the end of a sentence, or returns "".
func (s Size) Excess() string {
	switch {
	case s.depth > maxDepth:
		return fmt.Sprintf("is nested more than %d levels deep", maxDepth)
	case s.values > maxValues:
		return fmt.Sprintf("holds more than %d values", maxValues)
	case s.longNumber:
		return fmt.Sprintf("holds a number with more than %d digits", maxNumber)
	}
	return ""
}

// BeyondFloat reports whether there is a number that no float64 can hold.
func (s Size) BeyondFloat() bool { return s.beyondFloat }

func (s *Size) addNumber(number []byte) {
	s.values++
	const surelyFits = 300 // digits; the largest float64 has 309
	if len(number) <= surelyFits && !bytes.ContainsAny(number, "eE") {
		return
	}
	if !NumberFits(number) {
		s.longNumber = true
		return
	}
	_, err := strconv.ParseFloat(string(number), 64)
	s.beyondFloat = s.beyondFloat || err != nil
}

// NumberFits reports whether a number is within maxNumber.
func NumberFits(number []byte) bool {
	if len(number) > maxNumber {
		return false
	}
	e := bytes.IndexAny(number, "eE")
	if e < 0 {
		return true
	}
	exponent, err := strconv.Atoi(string(number[e+1:]))
	return err == nil && -maxNumber <= exponent && exponent <= maxNumber
}
