package parse

// A package's plain functions are the tools of a generated controller.

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// functionsType returns the stand-in for the generated type, which is placed at the first of its functions.
func (p *parser) functionsType(function *ast.FuncDecl) *typeDecl {
	if p.functions == nil {
		name := &ast.Ident{Name: model.FunctionsType, NamePos: function.Name.Pos()}
		p.functions = &typeDecl{spec: &ast.TypeSpec{Name: name}}
	}
	return p.functions
}

// lookupMethod returns the method or the plain function that a name means in a controller, or nil.
func lookupMethod(pkg *types.Package, c *model.Controller, name string) *types.Func {
	var found types.Object
	if c.Functions {
		found = pkg.Scope().Lookup(name)
	} else if controller := pkg.Scope().Lookup(c.Type); controller != nil {
		found, _, _ = types.LookupFieldOrMethod(controller.Type(), true, pkg, name)
	}
	method, _ := found.(*types.Func)
	return method
}

// plainHelper returns the signature of the plain function that an option names.
func (s signatures) plainHelper(c *model.Controller, name model.Ref) *types.Signature {
	function := lookupMethod(s.loaded.Types, c, name.Name)
	if function == nil {
		var functions []string
		for _, declared := range s.loaded.Types.Scope().Names() {
			if f := lookupMethod(s.loaded.Types, c, declared); f != nil && takesContext(f) {
				functions = append(functions, declared)
			}
		}
		s.problems.Errorf(name.Pos, "the package has no plain function %q%s", name.Name, diag.Suggest(name.Name, functions))
		return nil
	}
	if !s.canBind(function, name.Pos) {
		return nil
	}
	return function.Signature()
}

func takesContext(f *types.Func) bool {
	params := f.Signature().Params()
	return params.Len() > 0 && isContext(params.At(0).Type())
}

// canBind reports whether generated code can use a plain function as a value, and says why not.
func (s signatures) canBind(function *types.Func, at token.Position) bool {
	switch name := function.Name(); {
	case function.Signature().TypeParams().Len() > 0:
		s.problems.Errorf(at, "%s is generic; call it from a function with no type parameters", name)
	case name == "_", name == "init":
		s.problems.Errorf(at, "no code can refer to a function named %s; rename it", name)
	default:
		return true
	}
	return false
}
