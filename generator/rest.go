package generator

import (
	"go/token"

	"golang.org/x/tools/go/packages"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
	"github.com/nitrogen/nitrogen/generator/internal/parse"
)

// rest is the packages that a run has not loaded and that may declare names or give
// labels. They are read only when something is asked of them.
type rest struct {
	program  *load.Program
	problems *diag.List
	isRead   bool
	listed   []*packages.Package
	// declared holds the model of each listed package, in the same order.
	declared []*model.Package
}

// declarations returns what their directives declare.
func (r *rest) declarations() []*model.Package {
	if r.isRead {
		return r.declared
	}
	r.isRead = true
	listed, err := r.program.Others()
	if err != nil {
		r.problems.Errorf(token.Position{}, "listing the other packages of the module: %v", err)
	}
	r.listed = listed
	for _, pkg := range listed {
		declared := parse.Declarations(r.program.Fset, r.program.ParseMarked(pkg.GoFiles))
		declared.Path = pkg.PkgPath
		r.declared = append(r.declared, declared)
	}
	return r.declared
}

// codeLabels returns the constants that the workspace's packages pass to ctx.Taint.
// It adds those of a dependency's controllers to their declarations instead: which
// dependencies are listed varies with the patterns, and generated code must not.
func (r *rest) codeLabels() (labels []model.Ref) {
	byPath := map[string]*model.Package{}
	for _, declared := range r.declarations() {
		byPath[declared.Path] = declared
	}
	tainting, err := r.program.Tainting(r.listed)
	if err != nil {
		r.problems.Errorf(token.Position{}, "reading the other packages of the module: %v", err)
	}
	for _, pkg := range tainting {
		found := parse.CodeLabels(r.program.Fset, pkg, new(diag.List))
		if load.Editable(pkg) {
			labels = append(labels, found...)
		} else if declared := byPath[pkg.PkgPath]; declared != nil && len(declared.Controllers) > 0 {
			declared.CodeLabels = found
		}
	}
	return labels
}
