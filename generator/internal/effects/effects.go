// Package effects finds what handlers and their helpers may do to a session.
//
// It must never miss an effect. One is tied to a handler only if its context
// provably is that handler's, handed down through static calls. Any other is a
// stray, which any call may have.
package effects

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// Code is the functions of the user's packages.
type Code struct {
	program *load.Program
	models  map[string]*model.Package
	checked map[string]*checked
}

// checked is a package whose generated constants resolve.
type checked struct {
	code      *Code
	fset      *token.FileSet
	types     *types.Package
	info      *types.Info
	functions []*function
	// values names the functions that are used other than by calling them, and
	// dynamic the methods that its interfaces have.
	values, dynamic []string
}

// Read returns the code of the program's roots, whose models are given.
func Read(program *load.Program, models []*model.Package) *Code {
	c := &Code{program, map[string]*model.Package{}, map[string]*checked{}}
	for _, m := range models {
		c.models[m.Path] = m
	}
	return c
}

// check type-checks a root again, now with its constants, and scans it.
func (c *Code) check(pkg *packages.Package) *checked {
	if done := c.checked[pkg.PkgPath]; done != nil {
		return done
	}
	p := &checked{code: c, fset: c.program.Fset, types: types.NewPackage(pkg.PkgPath, pkg.Name), info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	c.checked[pkg.PkgPath] = p
	for _, generated := range c.models[pkg.PkgPath].Constants() {
		p.types.Scope().Insert(types.NewConst(token.NoPos, p.types, generated.ID, types.Typ[types.UntypedString], constant.MakeString(generated.Value)))
	}
	config := &types.Config{Error: func(error) {}, Importer: load.Importer(func(path string) *types.Package {
		switch imported := pkg.Imports[path]; {
		case imported == nil:
			return nil
		case c.models[imported.PkgPath] != nil:
			return c.check(imported).types
		default:
			return imported.Types
		}
	})}
	_ = types.NewChecker(config, p.fset, p.types, p.info).Files(pkg.Syntax) // the generated methods are still missing
	p.scan(pkg.Syntax)
	return p
}

// Trace fills in the server's effects. Its packages are those of the linkage.
func (c *Code) Trace(server *model.Server, linkage load.Linkage) {
	t := tracer{open: linkage.Main == "", functions: map[string]*function{}}
	var all []*function
	exposed := map[string]bool{}
	for _, pkg := range linkage.Own {
		p := c.check(c.program.Package(pkg.PkgPath))
		for _, f := range p.functions {
			t.functions[f.name], all = f, append(all, f)
		}
		for _, name := range slices.Concat(p.values, p.dynamic) {
			exposed[name] = true
		}
	}

	server.Effects = map[*model.Tool][]model.Effect{}
	called := map[*function]bool{}
	for _, pkg := range server.Packages {
		for tool := range pkg.Tools() {
			handler := t.functions[methodName(pkg.Path, tool.Controller.Type, tool.Method)]
			called[handler], called[t.functions[methodName(pkg.Path, tool.Controller.Type, tool.When.Name)]] = true, true
			server.Effects[tool] = t.from(true, handler)
		}
	}

	var loose []*function
	for _, f := range all {
		// Code that does not know the runtime can still call an exported method
		// through an interface of its own.
		if exposed[f.name] || f.method != "" && (exposed[f.method] || token.IsExported(f.method) && f.plainContext && !called[f]) {
			loose = append(loose, f)
		}
		for _, call := range f.calls {
			if !call.own {
				loose = append(loose, t.functions[call.callee])
			}
		}
		for _, s := range f.sites {
			if !s.own && !s.ifOpen {
				server.Stray = append(server.Stray, s.Effect)
			}
		}
	}
	server.Stray = append(server.Stray, t.from(false, loose...)...)
	for _, pkg := range linkage.Foreign {
		server.Stray = append(server.Stray, c.unseen(pkg)...)
	}
	for i, e := range server.Stray {
		if e.Doubt == "" {
			server.Stray[i].Doubt = string(e.Kind) + " is called on a context that cannot be traced to one tool"
		}
	}
}

// unseen returns an escape if a dependency has code that may change a session.
func (c *Code) unseen(pkg *packages.Package) []model.Effect {
	for _, file := range c.program.ParseAll(pkg.GoFiles) {
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && isEffect(selector.Sel.Name) && selector.Sel.Name != string(model.Disable) {
				return []model.Effect{{
					Kind: model.Escape, Pos: c.program.Fset.Position(selector.Sel.Pos()),
					Doubt: "the dependency " + pkg.PkgPath + " uses " + selector.Sel.Name,
				}}
			}
		}
	}
	return nil
}

type tracer struct {
	// open says that there is no main package, so that an interface or a function
	// value may hold anything.
	open      bool
	functions map[string]*function
}

// from returns the effects on the contexts that the functions are given.
func (t tracer) from(handlers bool, roots ...*function) (effects []model.Effect) {
	// A function that is entered with another context counts only for what escapes.
	type entry struct {
		*function
		own bool
	}
	visited := map[entry]bool{}
	var visit func(f entry, by *call)
	visit = func(f entry, by *call) {
		if f.function == nil {
			return
		}
		for _, s := range f.sites {
			switch {
			case s.ifOpen && t.open && handlers && !visited[f]:
				effects = append(effects, s.Effect)
			case s.ifOpen || !s.own || !f.own:
			case s.param >= 0 && by != nil:
				effects = append(effects, by.pass(s)...)
			case s.param >= 0 || !visited[f]:
				effects = append(effects, s.Effect)
			}
		}
		if !visited[f] {
			visited[f] = true
			for i, c := range f.calls {
				visit(entry{t.functions[c.callee], f.own && c.own}, &f.calls[i])
			}
		}
	}
	for _, f := range roots {
		visit(entry{f, true}, nil)
	}
	return effects
}

func methodName(path, receiver, method string) string { return path + "." + receiver + "." + method }

// functionName is the same for every instance of a function, whichever load it comes from.
func functionName(f *types.Func) string {
	path, receiver := "", ""
	if f.Pkg() != nil {
		path = f.Pkg().Path()
	}
	if recv := f.Signature().Recv(); recv != nil {
		t := types.Unalias(recv.Type())
		if pointer, ok := t.(*types.Pointer); ok {
			t = types.Unalias(pointer.Elem())
		}
		if named, ok := t.(*types.Named); ok {
			receiver = named.Obj().Name()
		}
	}
	return methodName(path, receiver, f.Name())
}
