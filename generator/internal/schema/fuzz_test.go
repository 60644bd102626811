package schema

import (
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
)

// FuzzTag checks that a tag is never passed over in silence, and that one which
// is accepted leaves a schema that the runtime can compile.
func FuzzTag(f *testing.F) {
	for _, seed := range []string{
		`minimum=1,maximum=5,default=3`, `pattern=^a{1,3}(,b)?$,maxLength=4`, `enum=a,enum=b\,c,example=a`, `the city, such as Paris`,
		`description=One, two,required`, `default=[1,2],minItems=1,uniqueItems`, `maximun=5`, `minimum:5`, `-`, `,`, `=`, `pattern=[`,
		`multipleOf=0`, `minimum=1e99`, `format=uuid,title=Id`, `type=any`, `default={"a":1}`, `enum=1,enum=1`, "\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseTag(text)
		if err != nil {
			return
		}
		if len(parsed) == 0 && strings.TrimSpace(strings.ReplaceAll(text, ",", "")) != "" {
			t.Fatal("the tag was dropped in silence")
		}
		for _, e := range parsed {
			if !slices.Contains(allKeys, e.key) {
				t.Fatalf("the unknown key %q was accepted", e.key)
			}
		}
		for _, kind := range []types.BasicKind{types.String, types.Int8, types.Float64, types.Bool} {
			basic := types.Typ[kind]
			for goType, s := range map[types.Type]*jsonschema.Schema{basic: scalar(basic), types.NewSlice(basic): {Type: "array", Items: scalar(basic)}} {
				if constrain(s, goType, parsed) == nil {
					if _, err := compile(s); err != nil {
						t.Fatalf("on a %s: %v", goType, err)
					}
				}
			}
		}
	})
}
