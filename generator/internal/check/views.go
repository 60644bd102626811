package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// link is a tool and the view that its ui= names.
type link struct {
	tool, view *model.Tool
	problems   *diag.List
}

// Views finds the view of each tool, and reports the links that would fail, as far as the directives
// of the two packages show. others is the rest of the module. [Names] reports a link to nothing.
func Views(pkgs []*model.Package, others func() []*model.Package, problems *diag.List) {
	for _, pkg := range pkgs {
		for t := range pkg.Tools() {
			if t.UI.Name == "" {
				continue
			}
			if !strings.HasPrefix(t.UI.Name, string(model.KindResource)+":") {
				problems.Errorf(t.UI.Pos, "ui= must name a resource, as in ui=resource:balances")
				continue
			}
			homes := declaring([]*model.Package{pkg}, t.UI.Name)
			if homes == nil {
				homes = declaring(slices.Concat(pkgs, others()), t.UI.Name)
			}
			if len(homes) > 1 {
				problems.Errorf(t.UI.Pos, "several packages declare %s; give this tool's view another name=", t.UI.Name)
			} else if len(homes) == 1 {
				both := &model.Server{Packages: slices.Compact([]*model.Package{pkg, homes[0]})}
				l := link{t, named(homes[0], t.UI.Name), problems}
				l.resolve(both)
			}
		}
	}
}

// viewsInServer checks each link against the whole of a program, with its Go code.
func viewsInServer(server *model.Server, problems *diag.List) {
	for _, pkg := range server.Packages {
		for t := range pkg.Tools() {
			if t.ViewURI == "" {
				continue
			}
			homes := declaring(append([]*model.Package{pkg}, server.Packages...), t.UI.Name)
			isServed := server.Main != "" && !slices.Contains(server.Unlinked, pkg.Path)
			if isServed && (homes == nil || slices.Contains(server.Unlinked, homes[0].Path)) {
				problems.Errorf(t.UI.Pos, "%s does not link the view %s; import its package and pass its controller to WithControllers", server.Main, t.UI.Name)
			} else if homes != nil {
				link{t, named(homes[0], t.UI.Name), problems}.switches(server)
			}
		}
	}
}

// declaring returns those of the packages that have a tool of the name.
func declaring(pkgs []*model.Package, name string) (found []*model.Package) {
	for _, pkg := range pkgs {
		if named(pkg, name) != nil {
			found = append(found, pkg)
		}
	}
	return found
}

func named(pkg *model.Package, name string) *model.Tool {
	for t := range pkg.Tools() {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// resolve gives the tool the URI of its view, if that is one.
func (l link) resolve(server *model.Server) {
	switch at, view := l.tool.UI.Pos, l.view; {
	case !view.IsView():
		l.problems.Errorf(at, "%s is not a view; start its URI with %s", view.Name, model.ViewScheme)
	case strings.Contains(view.URI.Name, "{"):
		l.problems.Errorf(at, "%s is a template, and a view needs one URI; remove its variables", view.Name)
	case view.MIME != "" && view.MIME != model.ViewMIME:
		l.problems.Errorf(at, "%s has the type %q, and hosts show only %s; return a string of HTML, with no mime=", view.Name, view.MIME, model.ViewMIME)
	default:
		l.tool.ViewURI = view.URI.Name
		l.requirements()
		l.switches(server)
	}
}

// hidden reports one way in which the view can be hidden while the tool is visible.
func (l link) hidden(format string, args ...any) {
	l.problems.Errorf(l.tool.UI.Pos, "%s can be hidden where %s is visible: %s", l.view.Name, l.tool.Name, fmt.Sprintf(format, args...))
}

// requirements reports what the view requires and the tool does not.
func (l link) requirements() {
	tool, view := l.tool, l.view
	lacks := func(option string, names []model.Ref, separator string) {
		l.hidden("only the view has %s=%s; add that to the tool, or remove it from the view", option, model.Join(names, separator))
	}
	if tool.Gate {
		l.hidden("a gate shows while all else is hidden; remove ui= or gate")
	}
	for _, roles := range view.Roles {
		if !hasSubset(tool.Roles, roles) {
			lacks("roles", roles, ",")
		}
	}
	for _, labels := range view.Unless {
		if !hasSubset(tool.Unless, labels) {
			lacks("unless", labels, "+")
		}
	}
	if scopes := missing(view.Scopes, tool.Scopes); scopes != nil {
		lacks("scopes", scopes, ",")
	}
	if after := missing(view.After, tool.After); after != nil {
		lacks("after", after, ",")
	}
	if len(view.When) > 0 && view.Controller != tool.Controller {
		l.hidden("the view has when=%s, of another controller; put both on one type, or remove it", model.Join(view.When, ","))
	} else if when := missing(view.When, tool.When); when != nil {
		lacks("when", when, ",")
	}
	inItsStates := tool.WorkflowName.Name == view.WorkflowName.Name && len(tool.From) > 0 && missing(tool.From, view.From) == nil
	if len(view.From) > 0 && !inItsStates {
		l.hidden("the view shows only in %s of workflow %s; give the tool a from= with no other state, or remove the view's",
			model.Join(view.From, " or "), view.WorkflowName.Name)
	}
}

// missing returns the refs whose names are not among others.
func missing(refs, others []model.Ref) (absent []model.Ref) {
	for _, ref := range refs {
		if !slices.Contains(model.Names(others), ref.Name) {
			absent = append(absent, ref)
		}
	}
	return absent
}

// hasSubset reports whether one of the lists has no name that is not in the set.
func hasSubset(lists [][]model.Ref, set []model.Ref) bool {
	return slices.ContainsFunc(lists, func(list []model.Ref) bool { return missing(list, set) == nil })
}
