package main

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// samples holds values of the types whose fields are private, or must agree with each other.
var samples = [][]any{
	{time.Date(2026, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600))},
	{json.RawMessage(`{"a":[1]}`)},
	{decimal.New(110, -2)},
	{resource.MustParse("500m"), resource.MustParse("2Gi")},
	{intstr.FromInt32(80), intstr.FromString("http")},
	{*metav1.NewFieldsV1(`{"f:spec":{}}`)},
	{runtime.RawExtension{Raw: []byte(`{"kind":"Pod"}`)}},
	{pgtype.Numeric{Int: big.NewInt(15), Exp: -1, Valid: true}, pgtype.Numeric{NaN: true, Valid: true}},
	{pgtype.Finite, pgtype.Infinity},
	{structpb.NewStringValue("a"), structpb.NewNullValue(), structpb.NewNumberValue(1.5)},
}

// filler gives random values to all that it can set. Its strings and numbers are in nobody's enum.
type filler struct{ *rand.Rand }

func (f filler) fill(v reflect.Value, depth int) {
	t := v.Type()
	for _, values := range samples {
		if reflect.TypeOf(values[0]) == t {
			v.Set(reflect.ValueOf(values[f.IntN(len(values))]))
			return
		}
	}
	made := func(t reflect.Type) reflect.Value {
		part := reflect.New(t).Elem()
		f.fill(part, depth-1)
		return part
	}
	switch kind := t.Kind(); {
	case v.CanInt():
		v.SetInt([]int64{-1, 99, math.MaxInt64}[f.IntN(3)])
	case v.CanUint():
		v.SetUint(f.Uint64())
	case v.CanFloat():
		v.SetFloat(f.NormFloat64())
	case kind == reflect.Bool:
		v.SetBool(f.IntN(2) == 0)
	case kind == reflect.String:
		v.SetString("Other")
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			// Some fields stay zero, so that a zero value is met at every depth.
			if field.CanSet() && f.IntN(4) > 0 {
				f.fill(field, depth)
			}
		}
	case kind == reflect.Array:
		for _, item := range v.Seq2() {
			f.fill(item, depth)
		}
	case depth <= 0:
	case kind == reflect.Pointer:
		v.Set(made(t.Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.Append(v, made(t.Elem())))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(made(t.Key()), made(t.Elem()))
	case kind == reflect.Interface && t.NumMethod() == 0:
		v.Set(reflect.ValueOf([]any{"a", 1, nil}))
	}
}
