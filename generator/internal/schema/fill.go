package schema

// A library's structs often lead to most of its other structs, many times over. A result
// lists the fields of each once, nearest first, while there is room. The others stay open
// objects, which every host loads and every value fits.

import (
	"cmp"
	"encoding/json"
	"go/types"
	"strings"

	"github.com/invopop/jsonschema"
)

const (
	// foreignRoom is how many bytes of a result's schema may go to other modules' structs.
	foreignRoom = 12_000
	// smallStruct is the size in bytes up to which a flat struct is listed wherever it is used.
	smallStruct = 300
)

// unfilled is a struct whose schema is an open object so far.
type unfilled struct {
	schema *jsonschema.Schema
	goType *types.Named
	at     place
}

func (b *builder) fillLater(t *types.Named, at place) *jsonschema.Schema {
	s := ofType("object")
	b.unfilled = append(b.unfilled, unfilled{s, t, at})
	return s
}

// fillForeign lists the fields of the unfilled structs. That adds the structs in those
// fields to the end of the queue, so the walk is breadth first.
func (b *builder) fillForeign() {
	used := 0
	listedAt := map[string]string{}
	tooLarge := map[string]bool{}
	for i := 0; i < len(b.unfilled); i++ {
		next := b.unfilled[i]
		key := next.goType.String()
		if where, listed := listedAt[key]; listed {
			next.schema.Description = strings.TrimSpace(next.schema.Description + "\nSame fields as " + where + ".")
			continue
		}
		if tooLarge[key] {
			continue
		}
		queued := len(b.unfilled)
		fields := b.structure(next.goType.Underlying().(*types.Struct), next.at)
		size := sizeOf(fields)
		if used > 0 && used+size > foreignRoom {
			tooLarge[key] = true
			b.unfilled = b.unfilled[:queued]
			continue
		}
		used += size
		next.schema.Properties = fields.Properties
		next.schema.Required = fields.Required
		if nests := len(b.unfilled) > queued; nests || size > smallStruct {
			listedAt[key] = resultPath(next.at.wire)
		}
	}
}

// resultPath names a place in a result for a reader of the schema.
func resultPath(wire string) string {
	if strings.HasPrefix(wire, "[") {
		return "result" + wire
	}
	return cmp.Or(wire, "the result")
}

func sizeOf(s *jsonschema.Schema) int {
	data, _ := json.Marshal(s) // finish reports a schema that cannot be encoded
	return len(data)
}
