package effects

import (
	"go/ast"
	"go/token"
	"strconv"

	"golang.org/x/tools/go/packages"

	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// readOutside reads the parts of a program whose functions are not followed.
func (c *Code) readOutside(linkage load.Linkage) (found findings) {
	for _, pkg := range linkage.Foreign {
		found.add(c.readDependency(pkg, linkage))
	}
	for _, pkg := range linkage.Rest {
		found.methods = append(found.methods, c.interfacesOf(pkg)...)
	}
	for _, m := range found.methods {
		if known := contextMethods[m.name]; mayGrant(m.name) && m.mayCall(known.shape) {
			doubt := m.name + " may be called through this interface"
			found.strays = append(found.strays, model.Effect{Kind: known.effect, Pos: m.pos, Doubt: doubt})
		}
	}
	for _, name := range linkage.Hidden() {
		found.blindSpot(token.Position{Filename: name, Line: 1, Column: 1}, "the build tag "+load.Tag+" hides this file from the analysis")
	}
	return found
}

// interfacesOf reads a package that cannot change a session but through an interface.
func (c *Code) interfacesOf(pkg *packages.Package) []interfaceMethod {
	methods, isRead := c.interfaces[pkg.PkgPath]
	if !isRead {
		methods = interfaceMethods(c.program.Fset, c.program.ParseInterfaces(pkg.GoFiles), load.IsRuntime(pkg.PkgPath))
		c.interfaces[pkg.PkgPath] = methods
	}
	return methods
}

// readDependency reads a dependency that can reach the runtime.
func (c *Code) readDependency(pkg *packages.Package, linkage load.Linkage) (found findings) {
	fset := c.program.Fset
	files := c.program.ParseAll(pkg.GoFiles)
	found.methods = interfaceMethods(fset, files, true)
	for _, file := range files {
		for node := range ast.Preorder(file) {
			at := node.Pos()
			// The runtime's own controllers adjust their wiring, but add no effect to it.
			if wiresByHand(node) && !load.IsRuntime(pkg.PkgPath) {
				found.blindSpot(fset.Position(at), wiredByHand)
			}
			if path := importPath(node); linkage.Owns(path) {
				found.blindSpot(fset.Position(at), "the dependency "+pkg.PkgPath+" may call "+path)
			}
			if selector, ok := node.(*ast.SelectorExpr); ok && mayGrant(selector.Sel.Name) {
				doubt := "the dependency " + pkg.PkgPath + " uses " + selector.Sel.Name
				found.strays = append(found.strays, model.Effect{Kind: model.Escape, Pos: fset.Position(selector.Sel.Pos()), Doubt: doubt})
			}
		}
	}
	// An escape stands for every effect, so one is enough.
	found.strays = found.strays[:min(len(found.strays), 1)]
	return found
}

func mayGrant(method string) bool {
	effect := contextMethods[method].effect
	return isEffect(method) && effect != model.Disable && effect != model.Taint && !effect.Revokes()
}

const wiredByHand = "tools are wired by hand"

// wiresByHand reports whether a node gives code the means to make, change or run a
// wiring.Tool: the import of its package, or the generated method's name.
func wiresByHand(node ast.Node) bool {
	name, isName := node.(*ast.Ident)
	return isName && name.Name == model.ControllerMethod || importPath(node) == load.WiringPath
}

// importPath returns the path that a node imports, or "".
func importPath(node ast.Node) string {
	spec, ok := node.(*ast.ImportSpec)
	if !ok {
		return ""
	}
	path, _ := strconv.Unquote(spec.Path.Value) // the parser has reported one that is not a string
	return path
}
