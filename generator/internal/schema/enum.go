package schema

import (
	"encoding/json"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/nitrogen/nitrogen/generator/internal/load"
)

// landmark matches the name of a constant that marks a point in an open range.
var landmark = regexp.MustCompile(`^([Mm]in|[Mm]ax|[Dd]efault|num)([A-Z0-9_]|$)`)

// enumerate limits s to the constants of t, if they are a closed set. In a result,
// another module's code may write any value, so there they are only named.
func (b *builder) enumerate(s *jsonschema.Schema, t *types.Named, at place) {
	if s.Type != "string" && s.Type != "integer" || s.ContentEncoding != "" || t.Obj().Pkg() == nil {
		return
	}
	home := t.Obj().Pkg()
	constants := b.Program.Source(home.Path()).Constants(t.Obj())
	if !closedSet(constants) {
		return
	}
	if home != b.Package {
		constants = slices.Concat(constants, b.Program.Source(b.Package.Path()).Constants(t.Obj()))
	}

	var members []any
	var legend []string
	seen := map[any]bool{}
	for _, c := range constants {
		var member any
		switch value := c.Val(); value.Kind() {
		case constant.String:
			member = constant.StringVal(value)
		case constant.Int:
			member = json.Number(value.ExactString())
		default:
			return // an enum that lacked a member would refuse good values
		}
		if !seen[member] && !isCount(c, constants) {
			seen[member] = true
			members = append(members, member)
			legend = append(legend, legendOf(c))
		}
	}
	if !b.input && (at.foreign || b.isForeign(t.Obj())) {
		if len(legend) <= maxKnownValues {
			s.Comments = "Known values: " + strings.Join(legend, ", ") + "."
		}
		return
	}
	s.Enum, s.Minimum, s.Maximum = members, "", ""
	if s.Type == "integer" {
		s.Comments = "Values: " + strings.Join(legend, ", ") + "."
	}
}

// maxKnownValues is the most constants of an open set that a description names.
const maxKnownValues = 24

func legendOf(c load.Constant) string {
	if c.Val().Kind() == constant.String {
		return c.Val().ExactString()
	}
	return c.Val().ExactString() + " = " + c.Name()
}

// closedSet tells the members of an enum from units, bit flags, and a default
// or limits for a type whose other values are as good.
func closedSet(constants []load.Constant) bool {
	members := 0
	singleBits, onlyBits := map[uint64]bool{}, true
	for _, c := range constants {
		if landmark.MatchString(c.Name()) {
			continue
		}
		members++
		if c.Val().Kind() != constant.Int {
			continue
		}
		if computed(c.Expr) {
			return false
		}
		switch n, ok := constant.Uint64Val(c.Val()); {
		case ok && bits.OnesCount64(n) == 1:
			singleBits[n] = true
		case !ok || n != 0:
			onlyBits = false
		}
	}
	flags := onlyBits && len(singleBits) >= 3
	return members >= 2 && !flags
}

// computed reports whether an expression shifts, combines bits, or scales
// something other than iota.
func computed(expr ast.Expr) bool {
	for node := range ast.Preorder(expr) {
		if binary, ok := node.(*ast.BinaryExpr); ok {
			scales := binary.Op == token.MUL && !strings.Contains(types.ExprString(binary), "iota")
			if scales || binary.Op == token.SHL || binary.Op == token.OR {
				return true
			}
		}
	}
	return false
}

// isCount reports whether c is an unexported numColors at the end of an iota list.
func isCount(c load.Constant, all []load.Constant) bool {
	return c == all[len(all)-1] && strings.HasPrefix(c.Name(), "num") && landmark.MatchString(c.Name()) && c.Expr == all[len(all)-2].Expr
}
