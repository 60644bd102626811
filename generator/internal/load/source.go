package load

import (
	"cmp"
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"
)

// Source has what export data leaves out of a package: comments, exact
// positions and unexported constants.
type Source struct {
	program *Program
	pkg     *packages.Package
	files   []*ast.File
	// decls holds several for one key only where a line declares a field's name twice.
	decls map[declKey][]Decl
	// constants holds each type's constants, by its name. It is filled on demand.
	constants map[typeKey][]Constant
}

type declKey struct {
	file string
	line int
	name string
	// field tells a field from its type in "type URL struct{ url.URL }".
	field bool
}

type typeKey struct{ path, name string }

// Decl is the declaration of a type or a struct field.
type Decl struct {
	// Doc is the comment above it or, failing that, beside it.
	Doc *ast.CommentGroup
	Pos token.Position
	// TagPos is the position of a field's tag, or else Pos.
	TagPos token.Position
}

// Constant is a package-level constant and the expression that gives its value.
type Constant struct {
	*types.Const
	Expr ast.Expr
}

// Source returns the source of a package, which it parses on first use.
func (p *Program) Source(path string) *Source {
	if s := p.sources[path]; s != nil {
		return s
	}
	s := &Source{program: p, pkg: cmp.Or(p.byPath[path], &packages.Package{}), decls: map[declKey][]Decl{}}
	p.sources[path] = s
	if s.files = s.pkg.Syntax; s.files == nil {
		s.files = p.ParseAll(s.pkg.GoFiles)
	}
	for _, file := range s.files {
		ast.Inspect(file, s.index)
	}
	return s
}

// Decl returns the declaration of a type name or field, or the zero Decl.
func (p *Program) Decl(object types.Object) Decl {
	if object.Pkg() == nil {
		return Decl{}
	}
	_, isField := object.(*types.Var)
	candidates := p.Source(object.Pkg().Path()).decls[p.key(object.Pos(), object.Name(), isField)]
	if len(candidates) == 0 {
		return Decl{}
	}
	column := p.Fset.Position(object.Pos()).Column
	exact := slices.IndexFunc(candidates, func(d Decl) bool { return d.Pos.Column == column })
	return candidates[max(exact, 0)]
}

// Files returns the package's files, with their comments.
func (s *Source) Files() []*ast.File { return s.files }

// TypeNames returns the names of the types that the package declares.
func (s *Source) TypeNames() (names []string) {
	for key := range s.decls {
		if !key.field {
			names = append(names, key.name)
		}
	}
	return names
}

// key leaves out the column and the directory, which export data does not keep.
func (p *Program) key(pos token.Pos, name string, field bool) declKey {
	position := p.Fset.Position(pos)
	return declKey{filepath.Base(position.Filename), position.Line, name, field}
}

// TypeDoc returns the doc comment of a type in a declaration.
func TypeDoc(decl *ast.GenDecl, spec *ast.TypeSpec) *ast.CommentGroup {
	if spec.Doc == nil && len(decl.Specs) == 1 {
		return decl.Doc
	}
	return spec.Doc
}

func (s *Source) index(node ast.Node) bool {
	position := s.program.Fset.Position
	switch node := node.(type) {
	case *ast.BlockStmt:
		return false
	case *ast.GenDecl:
		for _, spec := range node.Specs {
			if spec, ok := spec.(*ast.TypeSpec); ok {
				at := position(spec.Pos())
				key := s.program.key(spec.Pos(), spec.Name.Name, false)
				s.decls[key] = append(s.decls[key], Decl{cmp.Or(TypeDoc(node, spec), spec.Comment), at, at})
			}
		}
	case *ast.StructType:
		for _, field := range node.Fields.List {
			names := field.Names
			if names == nil {
				names = []*ast.Ident{BaseName(field.Type)}
			}
			for _, name := range names {
				decl := Decl{cmp.Or(field.Doc, field.Comment), position(name.Pos()), position(name.Pos())}
				if field.Tag != nil {
					decl.TagPos = position(field.Tag.Pos())
				}
				key := s.program.key(name.Pos(), name.Name, true)
				s.decls[key] = append(s.decls[key], decl)
			}
		}
	}
	return true
}

// BaseName returns the name of the type in a receiver or an embedded field.
func BaseName(expr ast.Expr) *ast.Ident {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return expr
	case *ast.SelectorExpr:
		return expr.Sel
	case *ast.StarExpr:
		return BaseName(expr.X)
	case *ast.IndexExpr:
		return BaseName(expr.X)
	case *ast.IndexListExpr:
		return BaseName(expr.X)
	}
	return ast.NewIdent("_")
}

// Constants returns the package's constants of the named type, in source order.
func (s *Source) Constants(of *types.TypeName) []Constant {
	if s.constants == nil {
		s.constants = map[typeKey][]Constant{}
		scope := s.scope()
		for _, file := range s.files {
			for _, decl := range file.Decls {
				if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.CONST {
					s.indexConstants(decl, scope)
				}
			}
		}
	}
	return s.constants[typeKey{of.Pkg().Path(), of.Name()}]
}

func (s *Source) indexConstants(decl *ast.GenDecl, scope *types.Scope) {
	var values []ast.Expr // a line without values repeats the last ones
	for _, spec := range decl.Specs {
		spec := spec.(*ast.ValueSpec)
		if spec.Values != nil {
			values = spec.Values
		}
		for i, name := range spec.Names {
			constant, ok := scope.Lookup(name.Name).(*types.Const)
			if !ok || i >= len(values) {
				continue
			}
			if named, ok := types.Unalias(constant.Type()).(*types.Named); ok && named.Obj().Pkg() != nil {
				key := typeKey{named.Obj().Pkg().Path(), named.Obj().Name()}
				s.constants[key] = append(s.constants[key], Constant{constant, values[i]})
			}
		}
	}
}

// scope returns the package's scope with its unexported names. A constant that
// needs an import which is not loaded comes out with an unknown value.
func (s *Source) scope() *types.Scope {
	if s.pkg.Syntax != nil {
		return s.pkg.Types.Scope()
	}
	config := types.Config{
		IgnoreFuncBodies: true,
		Error:            func(error) {},
		Importer: Importer(func(path string) *types.Package {
			if imported := s.pkg.Imports[path]; imported != nil && imported.Types != nil && imported.Types.Complete() {
				return imported.Types
			}
			return nil
		}),
	}
	checked, _ := config.Check(s.pkg.PkgPath, s.program.Fset, s.files, nil)
	return checked.Scope()
}

// Importer is a [types.Importer] over packages that are already loaded.
type Importer func(path string) *types.Package

// Import implements [types.Importer].
func (find Importer) Import(path string) (*types.Package, error) {
	if pkg := find(path); pkg != nil {
		return pkg, nil
	}
	return nil, errors.New("not loaded")
}
