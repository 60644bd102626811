package portable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// object is a JSON object whose members keep their order.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

func parseObject(data json.RawMessage) (o object, isObject bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, false
	}
	for decoder.More() {
		token, err := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		if err != nil || !isName || decoder.Decode(&value) != nil {
			return nil, false
		}
		o = append(o, member{name, value})
	}
	return o, true
}

func (s *object) index(name string) int {
	return slices.IndexFunc(*s, func(m member) bool { return m.name == name })
}

// get returns nil for a member that is absent.
func (s *object) get(name string) json.RawMessage {
	if i := s.index(name); i >= 0 {
		return (*s)[i].value
	}
	return nil
}

// text returns "" for a member that is absent or not a string.
func (s *object) text(name string) (text string) {
	if json.Unmarshal(s.get(name), &text) != nil {
		return ""
	}
	return text
}

func (s *object) set(name string, value json.RawMessage) {
	if i := s.index(name); i >= 0 {
		(*s)[i].value = value
	} else {
		*s = append(*s, member{name, value})
	}
}

func (s *object) remove(name string) {
	*s = slices.DeleteFunc(*s, func(m member) bool { return m.name == name })
}

func (s *object) encode() json.RawMessage {
	var members [][]byte
	for _, m := range *s {
		members = append(members, fmt.Appendf(nil, "%s:%s", encode(m.name), encode(m.value)))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

func encode[T string | json.RawMessage | []json.RawMessage](value T) json.RawMessage {
	data, _ := json.Marshal(value) // it is text, or was read as JSON
	return data
}
