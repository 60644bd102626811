package effects

import (
	"go/ast"
	"go/token"
)

// interfaceMethod is a method as an interface type spells it. It is read from syntax
// alone, since the types of most packages are not loaded.
type interfaceMethod struct {
	name   string
	pos    token.Position
	params int
	// namesRuntime says that its parameters could have the runtime's types: its package
	// imports the runtime, directly or not, or its declaration has type parameters.
	namesRuntime bool
}

// shape is enough of a method's signature to rule out some interfaces.
type shape struct {
	params int
	// needsRuntime says that a parameter has one of the runtime's types.
	needsRuntime bool
}

// mayCall reports whether m could stand for a method of its name that has the shape.
func (m interfaceMethod) mayCall(s shape) bool {
	return m.params == s.params && (m.namesRuntime || !s.needsRuntime)
}

// interfaceMethods returns the methods of all the interface types in the files.
func interfaceMethods(fset *token.FileSet, files []*ast.File, importsRuntime bool) (methods []interfaceMethod) {
	for _, file := range files {
		for _, decl := range file.Decls {
			for _, field := range methodFields(decl) {
				methods = append(methods, interfaceMethod{
					name:         field.Names[0].Name,
					pos:          fset.Position(field.Pos()),
					params:       field.Type.(*ast.FuncType).Params.NumFields(),
					namesRuntime: importsRuntime || isGeneric(decl),
				})
			}
		}
	}
	return methods
}

func methodFields(decl ast.Decl) (fields []*ast.Field) {
	for node := range ast.Preorder(decl) {
		declared, ok := node.(*ast.InterfaceType)
		if !ok {
			continue
		}
		for _, field := range declared.Methods.List {
			if _, isMethod := field.Type.(*ast.FuncType); isMethod && len(field.Names) > 0 {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// isGeneric reports whether any part of a declaration has type parameters.
func isGeneric(decl ast.Decl) bool {
	for node := range ast.Preorder(decl) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			if node.TypeParams != nil {
				return true
			}
		case *ast.FuncDecl:
			if node.Type.TypeParams != nil || node.Recv != nil && hasIndex(node.Recv) {
				return true
			}
		}
	}
	return false
}

func hasIndex(receiver *ast.FieldList) bool {
	for node := range ast.Preorder(receiver) {
		switch node.(type) {
		case *ast.IndexExpr, *ast.IndexListExpr:
			return true
		}
	}
	return false
}
