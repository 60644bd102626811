package effects

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// function is a declaration with the function literals inside it.
type function struct {
	// name is unique in the program, and bareName is as it is declared.
	name, bareName string
	isMethod       bool
	shape          shape
	sites          []site
	calls          []call
	// dynamicCalls are the escapes of a context to an interface or a function value.
	// They are harmless when the whole program is known, since every callee is then read.
	dynamicCalls []model.Effect
}

// site is a place with an effect.
type site struct {
	model.Effect
	// own says that the context is one that the function was given.
	own bool
	// param, if not -1, is the parameter that holds the names.
	param int
}

// call is a static call of a function of the user's.
type call struct {
	callee string
	// own says that every context passed is one that the caller was given.
	own  bool
	expr *ast.CallExpr
	in   *checked
}

// pass returns the effects of a site whose names are among the call's arguments.
func (c *call) pass(s site) (effects []model.Effect) {
	signature, _ := c.in.info.TypeOf(c.expr.Fun).(*types.Signature)
	if signature == nil || len(c.expr.Args) < signature.Params().Len()-1 || len(c.expr.Args) <= s.param && !signature.Variadic() {
		return []model.Effect{s.Effect}
	}
	args := c.expr.Args[s.param:]
	if !signature.Variadic() || s.param < signature.Params().Len()-1 {
		args = args[:1]
	}
	for _, arg := range args {
		effects = append(effects, c.in.named(s.Kind, arg)...)
	}
	return effects
}

// named returns an effect for each name in a constant or a slice literal.
func (p *checked) named(kind model.EffectKind, arg ast.Expr) (effects []model.Effect) {
	if list, ok := ast.Unparen(arg).(*ast.CompositeLit); ok {
		for _, item := range list.Elts {
			effects = append(effects, p.named(kind, item)...)
		}
		return effects
	}
	if value := p.info.Types[arg].Value; value != nil && value.Kind() == constant.String && constant.StringVal(value) != "" {
		return []model.Effect{{Kind: kind, Name: constant.StringVal(value), Pos: p.fset.Position(arg.Pos())}}
	}
	return []model.Effect{p.computed(kind, arg)}
}

func (p *checked) computed(kind model.EffectKind, at ast.Node) model.Effect {
	return model.Effect{Kind: kind, Pos: p.fset.Position(at.Pos()), Doubt: "the name given to " + string(kind) + " is computed"}
}

func (p *checked) scan(files []*ast.File) {
	p.findings.methods = interfaceMethods(p.fset, files, true)
	for file := range inspector.New(files).Root().Children() {
		for decl := range file.Children() {
			s := newScanner(p, decl)
			for node := range decl.Preorder() {
				s.visit(node)
			}
			p.findings.functions = append(p.findings.functions, s.function)
		}
	}
}

// scanner reads one declaration.
type scanner struct {
	*checked
	*function
	variables
}

func newScanner(p *checked, at inspector.Cursor) *scanner {
	s := &scanner{checked: p, function: &function{}}
	decl, _ := at.Node().(*ast.FuncDecl)
	if decl == nil {
		return s
	}
	f, ok := p.info.Defs[decl.Name].(*types.Func)
	if !ok {
		return s
	}
	params := f.Signature().Params()
	s.function = &function{name: functionName(f), bareName: f.Name(), isMethod: decl.Recv != nil, shape: shape{params: params.Len()}}
	s.variables = readVariables(p.info, params, at)
	for v := range params.Variables() {
		s.shape.needsRuntime = s.shape.needsRuntime || isExecution(v.Type())
	}
	return s
}

func (s *scanner) visit(at inspector.Cursor) {
	if wiresByHand(at.Node()) {
		s.findings.blindSpot(s.fset.Position(at.Node().Pos()), wiredByHand)
	}
	switch node := at.Node().(type) {
	case *ast.SelectorExpr:
		if s.changesSession(node) {
			s.effect(at, node)
		}
	case *ast.CallExpr:
		s.call(node)
		s.keeps(at, node)
	case *ast.Ident:
		if f, ok := s.info.Uses[node].(*types.Func); ok {
			s.use(at, f)
		}
		s.keeps(at, node)
	}
}

// use notes a function that is used as a value, and a method of the execution context
// that is not classified.
func (s *scanner) use(at inspector.Cursor, f *types.Func) {
	if calledAt(at) == nil || s.isMethodExpr(at.Parent().Node()) {
		s.findings.values = append(s.findings.values, functionName(f))
	}
	_, isKnown := contextMethods[f.Name()]
	if recv := f.Signature().Recv(); !isKnown && recv != nil && isExecution(recv.Type()) {
		s.findings.blindSpot(s.fset.Position(at.Node().Pos()), "this release of nitrogen does not know what "+f.Name()+" does")
	}
}

func (s *scanner) isMethodExpr(node ast.Node) bool {
	selector, _ := node.(*ast.SelectorExpr)
	selection := s.info.Selections[selector]
	return selection != nil && selection.Kind() == types.MethodExpr
}

// calledAt returns the call whose function the expression names, or nil.
func calledAt(at inspector.Cursor) *ast.CallExpr {
	for {
		switch kind, _ := at.ParentEdge(); kind {
		case edge.CallExpr_Fun:
			return at.Parent().Node().(*ast.CallExpr)
		case edge.SelectorExpr_Sel, edge.ParenExpr_X, edge.IndexExpr_X, edge.IndexListExpr_X:
			at = at.Parent()
		default:
			return nil
		}
	}
}

// changesSession reports whether a selector is, or through an interface may be,
// one of the execution context's methods with an effect.
func (s *scanner) changesSession(selector *ast.SelectorExpr) bool {
	if !isEffect(selector.Sel.Name) {
		return false
	}
	switch f := s.info.Uses[selector.Sel].(type) {
	case nil:
		return true
	case *types.Func:
		recv := f.Signature().Recv()
		return recv != nil && mayBeEffect(f) && (isExecution(recv.Type()) || types.IsInterface(recv.Type()))
	}
	return false
}

func (s *scanner) effect(at inspector.Cursor, selector *ast.SelectorExpr) {
	kind, own := contextMethods[selector.Sel.Name].effect, s.owns(selector.X)
	if kind == model.Reset || kind == model.Lockdown {
		s.sites = append(s.sites, site{model.Effect{Kind: kind, Nameless: true, Pos: s.fset.Position(selector.Sel.Pos())}, own, -1})
	}
	switch call := calledAt(at); {
	case kind == model.Reset:
	case call == nil || s.isMethodExpr(selector):
		s.sites = append(s.sites, site{s.computed(kind, selector.Sel), own, -1})
	default:
		for _, arg := range call.Args {
			for _, e := range s.named(kind, arg) {
				s.sites = append(s.sites, site{e, own, s.parameter(arg)})
			}
		}
	}
}

func (s *scanner) escape(at ast.Node, own bool, doubt string) {
	s.sites = append(s.sites, site{model.Effect{Kind: model.Escape, Pos: s.fset.Position(at.Pos()), Doubt: doubt}, own, -1})
}

func (s *scanner) call(expr *ast.CallExpr) {
	info := s.info
	callee := typeutil.StaticCallee(info, expr)
	if callee != nil && callee.Pkg() != nil && load.IsRuntime(callee.Pkg().Path()) {
		if callee.FullName() == load.RuntimePath+".Confirm" && len(expr.Args) > 0 {
			s.sites = append(s.sites, site{model.Effect{Kind: model.Confirm, Nameless: true, Pos: s.fset.Position(expr.Pos())}, s.owns(expr.Args[0]), -1})
		}
		return
	}
	seen := callee != nil && callee.Pkg() != nil && s.code.own[callee.Pkg().Path()] != nil
	_, literal := ast.Unparen(expr.Fun).(*ast.FuncLit)
	own := true
	for i, arg := range expr.Args {
		param := parameterType(info.TypeOf(expr.Fun), i)
		if _, results := info.TypeOf(arg).(*types.Tuple); results {
			own = false
		}
		if !carries(info.TypeOf(arg)) && !carries(param) {
			continue
		}
		own = own && s.owns(arg)
		doubt := "the context is passed to " + types.ExprString(expr.Fun) + ", whose code is not known"
		switch {
		case seen && carries(param), literal:
		case isExecution(info.TypeOf(arg)) && !isPlainContext(param):
			s.escape(arg, s.owns(arg), doubt)
		case callee == nil:
			s.dynamicCalls = append(s.dynamicCalls, model.Effect{Kind: model.Escape, Pos: s.fset.Position(arg.Pos()), Doubt: doubt + " without a main package"})
		}
	}
	if seen {
		s.calls = append(s.calls, call{functionName(callee), own, expr, s.checked})
	}
}

// keeps notes an execution context that is put where anything could take it from.
func (s *scanner) keeps(at inspector.Cursor, expr ast.Expr) {
	if tv := s.info.Types[expr]; !tv.IsValue() || !isExecution(tv.Type) {
		return
	}
	switch kind, i := at.ParentEdge(); kind {
	case edge.AssignStmt_Rhs:
		if name, ok := at.Parent().Node().(*ast.AssignStmt).Lhs[i].(*ast.Ident); ok && !isGlobal(s.info.ObjectOf(name)) {
			return
		}
	case edge.CompositeLit_Elts, edge.KeyValueExpr_Value, edge.SendStmt_Value:
	case edge.UnaryExpr_X:
		if at.Parent().Node().(*ast.UnaryExpr).Op != token.AND {
			return
		}
	default:
		return
	}
	s.escape(expr, s.owns(expr), "the context is stored, so any code could use it")
}

// parameterType returns the type that a call's argument is passed as, or nil.
func parameterType(function types.Type, arg int) types.Type {
	if function == nil {
		return nil
	}
	signature, ok := function.Underlying().(*types.Signature)
	if !ok {
		return function // a conversion
	}
	params := signature.Params()
	if last := params.Len() - 1; signature.Variadic() && arg >= last {
		if slice, ok := params.At(last).Type().(*types.Slice); ok {
			return slice.Elem()
		}
	}
	if arg >= params.Len() {
		return nil
	}
	return params.At(arg).Type()
}
