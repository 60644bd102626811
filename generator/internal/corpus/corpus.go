// Package corpus holds awkward types, each behind a tool that returns its input,
// for the property test of the generated schemas.
package corpus

//go:generate go tool nitrogen generate

import (
	"context"
	"encoding/json"
	"math/big"
	"net/netip"
	"time"

	"github.com/google/uuid"
)

type scalars struct {
	Bool    bool
	String  string
	Int     int
	Int8    int8
	Int16   int16
	Int32   int32
	Int64   int64
	Uint    uint
	Uint8   uint8
	Uint16  uint16
	Uint32  uint32
	Uint64  uint64
	Float32 float32
	Float64 float64
}

type color string

const (
	red   color = "red"
	green color = "green"
)

var colors = []color{red, green}

type containers struct {
	Pointer  **int8
	Slice    []*string
	Nested   [][]bool
	Array    [2][]byte
	Octets   [3]byte
	ByName   map[string]*[]int
	ByNumber map[int16]map[uint8]string
	ByText   map[netip.Addr]any
	ByColor  map[color][]color
}

type options struct {
	Empty       []int          `json:"empty,omitempty"`
	EmptyDeep   *[]int         `json:"empty_deep,omitempty"`
	Zero        map[string]int `json:"zero,omitzero"`
	ZeroTime    time.Time      `json:"zero_time,omitzero"`
	ZeroColor   *color         `json:"zero_color,omitzero"`
	QuotedInt   int64          `json:"quoted_int,string"`
	QuotedUint  *uint8         `json:"quoted_uint,string"`
	QuotedFloat float64        `json:"quoted_float,string"`
	QuotedBool  bool           `json:"quoted_bool,string,omitempty"`
	QuotedText  string         `json:"quoted_text,string"`
	Skipped     int            `json:"-"`
}

type special struct {
	Any      any
	Raw      json.RawMessage
	Number   json.Number
	Time     *time.Time
	Duration time.Duration
	Big      big.Int
	Bigs     []*big.Int
	Addr     netip.Addr
	ID       uuid.UUID
}

// Base is embedded twice over.
type Base struct {
	ID   int
	Note string `json:"note"`
}

// Optional is embedded through a pointer.
type Optional struct {
	Base
	Depth []uint16
}

type embedding struct {
	*Optional
	Base `json:"base"`
	ID   string
	Page page[struct{ Color color }]
}

type page[T any] struct {
	Items []T
	Next  *page[T] `json:",omitempty"`
}

type tree struct {
	Left, Right *tree
	Forest      map[string][]tree `json:",omitzero"`
}

type echo struct{}

//mcp:tool
func (echo) scalars(_ context.Context, in scalars) (scalars, error) { return in, nil }

//mcp:tool
func (echo) containers(_ context.Context, in containers) (containers, error) { return in, nil }

//mcp:tool
func (echo) options(_ context.Context, in options) (options, error) { return in, nil }

//mcp:tool
func (echo) special(_ context.Context, in special) (special, error) { return in, nil }

//mcp:tool
func (echo) embedding(_ context.Context, in embedding) (embedding, error) { return in, nil }

//mcp:tool
func (echo) tree(_ context.Context, in tree) (tree, error) { return in, nil }
