package schema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// lineWidth is how long an object or array may be and stay on one line.
const lineWidth = 72

// keywordOrder puts what a reader wants first; other keywords stand at the "".
var keywordOrder = []string{"type", "title", "description", "", "items", "properties", "required", "additionalProperties", "$defs"}

// node is a JSON value whose members keep their order.
type node struct {
	// key is the node's name in its parent object.
	key string
	// open is the opening bracket, or the whole text of a scalar.
	open     string
	children []*node
}

// format returns a schema as indented JSON for people to review.
func format(s *jsonschema.Schema) (string, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	root, err := readNode(decoder)
	if err != nil {
		return "", err
	}
	root.arrange()
	return root.text(""), nil
}

func readNode(decoder *json.Decoder) (*node, error) {
	token, err := decoder.Token()
	bracket, ok := token.(json.Delim)
	if err != nil || !ok {
		return &node{open: scalarText(token)}, err
	}
	n := &node{open: bracket.String()}
	for decoder.More() {
		key := json.Token("")
		if bracket == '{' {
			if key, err = decoder.Token(); err != nil {
				return nil, err
			}
		}
		child, err := readNode(decoder)
		if err != nil {
			return nil, err
		}
		child.key = key.(string)
		n.children = append(n.children, child)
	}
	_, err = decoder.Token()
	return n, err
}

func scalarText(value json.Token) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was just decoded
	return strings.TrimSpace(text.String())
}

// arrange orders the keywords of a schema, or of each in a list, and drops
// $comment, in which the builder keeps notes for itself.
func (n *node) arrange() {
	if n.open == "{" {
		n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.key == "$comment" })
		slices.SortStableFunc(n.children, func(a, b *node) int { return keywordRank(a.key) - keywordRank(b.key) })
	}
	for _, child := range n.children {
		switch child.key {
		case "default", "examples", "enum", "const", "dependentRequired":
		case "properties", "patternProperties", "dependentSchemas", "$defs":
			for _, named := range child.children {
				named.arrange()
			}
		default:
			child.arrange()
		}
	}
}

func keywordRank(keyword string) int {
	if !slices.Contains(keywordOrder, keyword) {
		keyword = ""
	}
	return slices.Index(keywordOrder, keyword)
}

func (n *node) text(indent string) string {
	closing := map[string]string{"{": "}", "[": "]"}[n.open]
	if closing == "" {
		return n.open
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		if parts[i] = child.text(indent + "  "); n.open == "{" {
			parts[i] = scalarText(child.key) + ": " + parts[i]
		}
	}
	if line := strings.Join(parts, ", "); len(line) <= lineWidth && indent != "" {
		return n.open + line + closing
	}
	return n.open + "\n" + indent + "  " + strings.Join(parts, ",\n"+indent+"  ") + "\n" + indent + closing
}
