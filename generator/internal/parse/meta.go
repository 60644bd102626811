package parse

import (
	"bytes"
	"encoding/json"
	"errors"
	"go/token"
	"io"
	"regexp"
	"slices"
	"strings"

	strictjson "github.com/go-jose/go-jose/v4/json"
)

// meta reads the lines of //mcp:meta, which hold one or more JSON objects.
func (p *parser) meta(lines []*written) map[string]any {
	var text strings.Builder
	var starts []int64
	for _, line := range lines {
		starts = append(starts, int64(text.Len()))
		text.WriteString(line.argument.Name + "\n")
	}
	meta := map[string]any{}
	decoder := json.NewDecoder(strings.NewReader(text.String()))
	for {
		// The next object starts on the line after the one where the last one ended.
		line, _ := slices.BinarySearch(starts, decoder.InputOffset())
		members, err := nextObject(decoder)
		if errors.Is(err, io.EOF) {
			return meta
		}
		at := lines[min(line, len(lines)-1)].argument.Pos
		if err != nil {
			p.problems.Errorf(at, "//mcp:meta needs a JSON object: %v", err)
			return nil
		}
		for key, value := range members {
			if _, repeated := meta[key]; repeated {
				p.problems.Errorf(at, "the _meta key %q is given twice; keep one", key)
			}
			p.checkMetaMember(at, key, value)
			meta[key] = value
		}
	}
}

// nextObject keeps numbers as they are written, and refuses a key that one object has twice.
func nextObject(decoder *json.Decoder) (map[string]any, error) {
	var text json.RawMessage
	if err := decoder.Decode(&text); err != nil {
		return nil, err
	}
	if text[0] != '{' {
		return nil, errors.New("this value is not one")
	}
	strict := strictjson.NewDecoder(bytes.NewReader(text))
	strict.SetNumberType(strictjson.UnmarshalJSONNumber)
	if err := strict.Decode(new(any)); err != nil {
		return nil, errors.New("one of its objects has a key twice")
	}
	exact := json.NewDecoder(bytes.NewReader(text))
	exact.UseNumber()
	var members map[string]any
	err := exact.Decode(&members)
	return members, err
}

// The specification's rules for the keys of _meta.
const metaLabel = `[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?`

var (
	metaKey        = regexp.MustCompile(`^(` + metaLabel + `(\.` + metaLabel + `)*/)?([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?$`)
	reservedPrefix = regexp.MustCompile(`(?i)^[^./]+\.(modelcontextprotocol|mcp)(\.[^/]*)?/`)
	reservedKeys   = []string{"progressToken", "traceparent", "tracestate", "baggage"}
)

// uiOptions names the options that set each member of _meta.ui. They are checked, and JSON would not be.
var uiOptions = map[string]string{
	"resourceUri": "ui=", "visibility": "apponly", "csp": "connect=, assets=, frames= or baseuri=",
	"permissions": "permissions=", "domain": "domain=", "prefersBorder": "border",
}

func (p *parser) checkMetaMember(at token.Position, key string, value any) {
	switch {
	case key == "" || !metaKey.MatchString(key):
		p.problems.Errorf(at, "illegal _meta key %q; use ASCII letters, digits, _, - and dots, after a prefix such as com.example/", key)
	case reservedPrefix.MatchString(key), slices.Contains(reservedKeys, key):
		p.problems.Errorf(at, "the protocol reserves the _meta key %q; use a prefix of your own, such as com.example/", key)
	case strings.HasPrefix(key, "nitrogen/"):
		p.problems.Errorf(at, "the runtime reserves the _meta key %q; use a prefix of your own, such as com.example/", key)
	case key == "ui/resourceUri":
		p.problems.Errorf(at, "the _meta key %q is deprecated; link a view with ui=", key)
	case key == "ui":
		members, isObject := value.(map[string]any)
		if !isObject {
			p.problems.Errorf(at, "_meta.ui belongs to app views, and must be an object")
		}
		for member := range members {
			if option := uiOptions[member]; option != "" {
				p.problems.Errorf(at, "_meta.ui.%s cannot be set here; use %s", member, option)
			}
		}
	}
}
