package schema

import (
	"encoding/json"
	"reflect"
	"testing"
)

// The validator must see what the handler's decoder will.
func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` [ ] `, `1`, `-0.5e+3 `, `null`, `"a"`, "{\t\"a\" :\r\n[1 ,true,false , null,{\"b\":\"]},:\"}]}", `{"a":"\\\\","b":"\\\""}`,
		`{"\u0061":"\ud800","é":"\ud83d\ude00"}`, "{\"\xff\":\"\xc3\"}", `{"a":1,"\u0061":2}`, `{"a":`, `[1,]`, `1e999`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var b binder
		got, ok := b.parse(data, nil)
		if !ok {
			if len(b.problems) == 0 {
				t.Fatal("refused in silence")
			}
			return
		}
		var want any
		if err := decode(data, &want); err != nil || !json.Valid(data) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, want %#v (%v)", got, want, err)
		}
	})
}
