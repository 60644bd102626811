package effects

// Packages are loaded without their generated files, which may be stale. This file
// puts back what those declare, so that a program which compiles has no type error.

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// checked is one of the user's packages, with its types and what was found in it.
type checked struct {
	code     *Code
	fset     *token.FileSet
	types    *types.Package
	info     *types.Info
	findings findings
}

// check type-checks one of the user's packages, and scans it.
func (c *Code) check(path string) *checked {
	if done := c.checked[path]; done != nil {
		return done
	}
	pkg := c.program.Package(path)
	p := &checked{code: c, fset: c.program.Fset, types: types.NewPackage(path, pkg.Name), info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	c.checked[path] = p
	config := &types.Config{
		Error: func(error) {}, // goes on past the first, which Files returns
		Importer: load.Importer(func(path string) *types.Package {
			switch imported := pkg.Imports[path]; {
			case imported == nil:
				return nil
			case c.own[imported.PkgPath] != nil:
				return c.check(imported.PkgPath).types
			default:
				return imported.Types
			}
		}),
	}
	c.declareConstants(p.types, c.own[path])
	files := append(slices.Clone(pkg.Syntax), c.methodStubs(p.types, c.own[path]))
	if err := types.NewChecker(config, p.fset, p.types, p.info).Files(files); err != nil {
		first, _ := errors.AsType[types.Error](err)
		p.findings.blindSpot(p.fset.Position(first.Pos), "this does not compile: "+first.Msg)
	}
	p.scan(pkg.Syntax)
	return p
}

// completeDependency adds the generated declarations to the types of a dependency.
func (c *Code) completeDependency(m *model.Package) {
	pkg := c.program.Package(m.Path)
	if pkg == nil || pkg.Types == nil {
		return
	}
	c.declareConstants(pkg.Types, m)
	if m.HasFunctions() {
		name := types.NewTypeName(token.NoPos, pkg.Types, model.FunctionsType, nil)
		types.NewNamed(name, types.NewStruct(nil, nil), nil)
		pkg.Types.Scope().Insert(name)
	}
	for _, method := range generatedMethods(m) {
		object := pkg.Types.Scope().Lookup(method.receiver)
		if object == nil {
			continue
		}
		if named, ok := object.Type().(*types.Named); ok {
			receiver := types.NewParam(token.NoPos, pkg.Types, "", named)
			results := types.NewTuple(types.NewParam(token.NoPos, pkg.Types, "", c.wiringType(method.result)))
			named.AddMethod(types.NewFunc(token.NoPos, pkg.Types, method.name, types.NewSignatureType(receiver, nil, nil, nil, results, false)))
		}
	}
}

func (c *Code) declareConstants(pkg *types.Package, m *model.Package) {
	for _, generated := range m.Constants() {
		t := c.wiringType("ToolName")
		if generated.State {
			t = c.wiringType("State")
		}
		pkg.Scope().Insert(types.NewConst(token.NoPos, pkg, generated.ID, t, constant.MakeString(generated.Value)))
	}
}

// methodStubs returns a file with the package's generated type and methods. It declares their
// result types in the package, under names that no source can spell.
func (c *Code) methodStubs(pkg *types.Package, m *model.Package) *ast.File {
	only := func(typeName string) *ast.FieldList {
		return &ast.FieldList{List: []*ast.Field{{Type: ast.NewIdent(typeName)}}}
	}
	file := &ast.File{Name: ast.NewIdent(pkg.Name())}
	if m.HasFunctions() {
		// The checker asks for the file of a receiver's type, so the name needs a position.
		name := &ast.Ident{Name: model.FunctionsType, NamePos: c.program.Package(m.Path).Syntax[0].Package}
		spec := &ast.TypeSpec{Name: name, Type: &ast.StructType{Fields: &ast.FieldList{}}}
		file.Decls = append(file.Decls, &ast.GenDecl{Tok: token.TYPE, Specs: []ast.Spec{spec}})
	}
	for _, method := range generatedMethods(m) {
		result := "wiring." + method.result
		pkg.Scope().Insert(types.NewTypeName(token.NoPos, pkg, result, c.wiringType(method.result)))
		file.Decls = append(file.Decls, &ast.FuncDecl{
			Recv: only(method.receiver),
			Name: ast.NewIdent(method.name),
			Type: &ast.FuncType{Params: &ast.FieldList{}, Results: only(result)},
			Body: &ast.BlockStmt{List: []ast.Stmt{&ast.ForStmt{Body: &ast.BlockStmt{}}}}, // needs no return
		})
	}
	return file
}

// generatedMethod is a method with no parameters, whose result is a type of package wiring.
type generatedMethod struct{ receiver, name, result string }

func generatedMethods(m *model.Package) (methods []generatedMethod) {
	for _, controller := range m.Controllers {
		methods = append(methods, generatedMethod{controller.Type, model.ControllerMethod, "Controller"})
	}
	for _, question := range m.Questions {
		methods = append(methods, generatedMethod{question.Type, model.QuestionMethod, "Question"})
	}
	return methods
}

// wiringType returns a type of package wiring. If it is not loaded, nothing that the
// user's packages import mentions it, and string will do in its place.
func (c *Code) wiringType(name string) types.Type {
	if pkg := c.program.Package(load.WiringPath); pkg != nil && pkg.Types != nil {
		if object := pkg.Types.Scope().Lookup(name); object != nil {
			return object.Type()
		}
	}
	return types.Typ[types.String]
}
