package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/nitrogen/nitrogen/generator/internal/load"
)

// variables knows what the variables of one function may hold.
type variables struct {
	typed  *types.Info
	params []*types.Var
	// assigned holds every expression that a variable is given; nil is an unknown one.
	assigned map[types.Object][]ast.Expr
	// handled marks the variables that are used other than as an effect's argument.
	handled map[types.Object]bool
	// declared marks the parameters, and the variables whose first value is in assigned.
	declared map[types.Object]bool
}

func readVariables(info *types.Info, params *types.Tuple, decl inspector.Cursor) variables {
	v := variables{info, slices.Collect(params.Variables()), map[types.Object][]ast.Expr{}, map[types.Object]bool{}, map[types.Object]bool{}}
	for at := range decl.Preorder((*ast.Ident)(nil)) {
		name := at.Node().(*ast.Ident)
		if defined := info.Defs[name]; defined != nil {
			v.declared[defined] = true
		}
		object, ok := info.ObjectOf(name).(*types.Var)
		if !ok || info.Defs[name] != nil && slices.Contains(v.params, object) {
			continue
		}
		kind, i := at.ParentEdge()
		for ; kind == edge.ParenExpr_X; kind, i = at.ParentEdge() {
			at = at.Parent()
		}
		var values []ast.Expr
		switch parent := at.Parent().Node().(type) {
		case *ast.AssignStmt:
			if kind == edge.AssignStmt_Lhs {
				values = []ast.Expr{parent.Rhs[min(i, len(parent.Rhs)-1)]}
			}
		case *ast.ValueSpec:
			if kind == edge.ValueSpec_Names && len(parent.Values) > 0 {
				values = []ast.Expr{parent.Values[min(i, len(parent.Values)-1)]}
			}
		case *ast.UnaryExpr:
			if parent.Op == token.AND {
				values = []ast.Expr{nil}
			}
		case *ast.Field, *ast.RangeStmt:
			values = []ast.Expr{nil}
		case *ast.CallExpr:
			if f, ok := typeutil.Callee(info, parent).(*types.Func); ok && f.Pkg() != nil && f.Pkg().Path() == load.RuntimePath {
				continue
			}
		}
		v.assigned[object], v.handled[object] = append(v.assigned[object], values...), true
	}
	return v
}

// owns reports whether an expression is surely a context that the function was
// given, or one derived from that.
func (v variables) owns(expr ast.Expr) bool {
	return v.typed != nil && v.derives(expr, map[types.Object]bool{})
}

func (v variables) derives(expr ast.Expr, assumed map[types.Object]bool) bool {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		object, ok := v.typed.Uses[expr].(*types.Var)
		if !ok || !v.declared[object] || !carries(object.Type()) || !slices.Contains(v.params, object) && len(v.assigned[object]) == 0 {
			return false
		}
		if assumed[object] {
			return true
		}
		assumed[object] = true
		return !slices.ContainsFunc(v.assigned[object], func(value ast.Expr) bool { return !v.derives(value, assumed) })
	case *ast.TypeAssertExpr:
		return v.derives(expr.X, assumed)
	case *ast.CallExpr:
		f := typeutil.StaticCallee(v.typed, expr)
		if f == nil {
			return false
		}
		name := f.FullName()
		if name == "context.Background" || name == "context.TODO" {
			return true // it belongs to no call, so nothing can be done through it
		}
		isDerived := strings.HasPrefix(name, "context.With") || name == load.RuntimePath+".FromContext"
		return isDerived && len(expr.Args) > 0 && v.derives(expr.Args[0], assumed)
	}
	return false
}

// parameter returns the index of the parameter that expr names, if it still
// holds what the caller passed, or else -1.
func (v variables) parameter(expr ast.Expr) int {
	name, ok := ast.Unparen(expr).(*ast.Ident)
	if !ok || v.typed == nil {
		return -1
	}
	object, ok := v.typed.Uses[name].(*types.Var)
	if !ok || len(v.assigned[object]) > 0 {
		return -1
	}
	if _, isSlice := object.Type().Underlying().(*types.Slice); isSlice && v.handled[object] {
		return -1
	}
	return slices.Index(v.params, object)
}

func isGlobal(object types.Object) bool {
	return object != nil && object.Pkg() != nil && object.Parent() == object.Pkg().Scope()
}

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

func isPlainContext(t types.Type) bool { return isNamed(t, "context", "Context") }

func isExecution(t types.Type) bool {
	pointer, ok := types.Unalias(t).(*types.Pointer)
	return ok && isNamed(pointer.Elem(), load.RuntimePath, "ExecutionContext")
}

// carries reports whether a value of the type is a way to a session.
func carries(t types.Type) bool {
	if t == nil || isExecution(t) {
		return t != nil
	}
	methods, ok := t.Underlying().(*types.Interface)
	return ok && slices.ContainsFunc(slices.Collect(methods.Methods()), func(m *types.Func) bool {
		return m.Name() == "Deadline" || mayBeEffect(m)
	})
}
