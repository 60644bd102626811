package corpus

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
)

const rounds = 200

type filler struct {
	*rand.Rand
	// nils lets slices and maps be nil, which an input schema does not.
	nils bool
}

func pick[T any](f filler, from ...T) T { return from[f.IntN(len(from))] }

func (f filler) bits() uint64 {
	return pick(f, 0, 1, math.MaxUint64, 1<<63, 1<<63-1, 1<<31, 1<<15, 1<<7, f.Uint64())
}

func (f filler) special(t reflect.Type) any {
	switch t {
	case reflect.TypeFor[color]():
		return pick(f, colors...)
	case reflect.TypeFor[json.RawMessage]():
		return json.RawMessage(pick(f, `1`, `"x"`, `[null]`, `{"a":{}}`))
	case reflect.TypeFor[json.Number]():
		return json.Number(pick(f, "0", "-1.5", "1e30", "18446744073709551617"))
	case reflect.TypeFor[time.Time]():
		return pick(f, time.Time{}, time.Unix(f.Int64N(1<<33), f.Int64N(1e9)).In(time.FixedZone("", 1800*(f.IntN(48)-24))))
	case reflect.TypeFor[big.Int]():
		return *new(big.Int).Lsh(big.NewInt(int64(f.bits())), f.UintN(100))
	case reflect.TypeFor[netip.Addr]():
		return pick(f, netip.Addr{}, netip.IPv6Loopback(), netip.AddrFrom4([4]byte{10, 0, 0, byte(f.bits())}))
	case reflect.TypeFor[any]():
		return pick[any](f, true, "5", json.Number("9007199254740993"), []any{nil}, map[string]any{"a": "b"})
	}
	return nil
}

func (f filler) fill(v reflect.Value, depth int) {
	t := v.Type()
	if special := f.special(t); special != nil {
		v.Set(reflect.ValueOf(special))
		return
	}
	size := f.IntN(3) * min(depth, 1)
	made := func(t reflect.Type) reflect.Value {
		part := reflect.New(t).Elem()
		f.fill(part, depth-1)
		return part
	}
	switch kind := t.Kind(); {
	case v.CanInt():
		v.SetInt(int64(f.bits()))
	case v.CanUint():
		v.SetUint(f.bits())
	case v.CanFloat():
		v.SetFloat(pick(f, 0, 1e21, -1e-7, math.MaxFloat32, f.NormFloat64()))
	case kind == reflect.Bool:
		v.SetBool(f.IntN(2) == 0)
	case kind == reflect.String:
		v.SetString(pick(f, "", "5", "true", "null", "[1]", `"<é>\`, "a\nb\u2028", "\x00🙂"))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			f.fill(field, depth)
		}
	case kind == reflect.Array:
		for _, item := range v.Seq2() {
			f.fill(item, depth)
		}
	case size == 0 && (kind == reflect.Pointer || f.nils && f.IntN(2) == 0):
	case kind == reflect.Pointer:
		v.Set(made(t.Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, size))
		for range size {
			v.Set(reflect.Append(v, made(t.Elem())))
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range size {
			v.SetMapIndex(made(t.Key()), made(t.Elem()))
		}
	}
}

func (f filler) encoded(t *testing.T, value any) []byte {
	t.Helper()
	f.fill(reflect.ValueOf(value).Elem(), 4)
	data, err := json.Marshal(value)
	mt.Must(t, err)
	return data
}

func TestWhatEncodingJSONWritesFitsTheOutputSchema(t *testing.T) {
	for _, tool := range (echo{}).NitrogenController().Tools {
		mt.Must(t, mt.Portable([]byte(tool.Input)))
		mt.Must(t, mt.Portable([]byte(tool.Output)))
		f := filler{rand.New(rand.NewPCG(1, 2)), true}
		for range rounds {
			data := f.encoded(t, tool.Handler.NewInput())
			if err := mt.Validate([]byte(tool.Output), data); err != nil {
				t.Fatalf("%s: %s: %v", tool.Name, data, err)
			}
		}
		if mt.Validate([]byte(tool.Output), []byte(`{"unknown":1}`)) == nil {
			t.Fatalf("the schema of %s accepts anything", tool.Name)
		}
	}
}

func TestValuesSurviveACall(t *testing.T) {
	server, err := runtime.NewServer("corpus", "1", runtime.WithControllers(echo{}))
	mt.Must(t, err)
	c := mt.Pipe(t, server.ServeStream, mt.Modern)
	for _, tool := range (echo{}).NitrogenController().Tools {
		f := filler{rand.New(rand.NewPCG(3, 4)), false}
		for range rounds / 4 {
			sent := f.encoded(t, tool.Handler.NewInput())
			got := c.Call(string(tool.Name), string(sent)).Text
			// The server leaves <, > and & unescaped, so both sides are read back.
			var read [2][]byte
			for i, data := range []string{string(sent), got} {
				value := tool.Handler.NewInput()
				mt.Must(t, json.Unmarshal([]byte(data), value))
				read[i], err = json.Marshal(value)
				mt.Must(t, err)
			}
			mt.Equal(t, fmt.Sprint("echo of ", tool.Name), string(read[1]), string(read[0]))
		}
	}
}
