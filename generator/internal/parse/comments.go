package parse

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/nitrogen/nitrogen/generator/internal/directive"
	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// written is all the lines of one directive on one declaration. A nil *written
// has no options.
type written struct {
	pos      token.Position
	argument model.Ref
	options  map[string][]model.Ref
	// bare holds the options that are written with no value.
	bare map[string]bool
}

func (w *written) isBare(key string) bool { return w != nil && w.bare[key] }

func (w *written) has(key string) bool {
	if w == nil {
		return false
	}
	_, ok := w.options[key]
	return ok
}

func (w *written) list(key string) []model.Ref {
	if w == nil {
		return nil
	}
	return w.options[key]
}

func (w *written) text(key string) model.Ref {
	if values := w.list(key); len(values) > 0 {
		return values[0]
	}
	return model.Ref{}
}

// annotations are the directives of one declaration, by name. Lines with
// different arguments stay apart, and so do those of a raw directive.
type annotations map[string][]*written

func (a annotations) one(name string) *written {
	if len(a[name]) == 0 {
		return nil
	}
	return a[name][0]
}

// read returns the directives in the doc comment of a declaration of the given
// kind, and reports those that belong elsewhere.
func (p *parser) read(doc *ast.CommentGroup, on directive.Target) annotations {
	if doc == nil {
		return nil
	}
	p.claimed[doc] = true
	found := annotations{}
	for _, comment := range doc.List {
		d := p.directive(comment)
		if d == nil {
			continue
		}
		if d.On != on {
			p.misplaced(comment, d)
			continue
		}
		argument := model.Ref{Name: d.Argument.Text, Pos: p.position(comment, d.Argument.Offset)}
		i := slices.IndexFunc(found[d.Name], func(w *written) bool { return w.argument.Name == argument.Name })
		if i < 0 || d.Raw {
			i = len(found[d.Name])
			found[d.Name] = append(found[d.Name], &written{p.position(comment, 0), argument, map[string][]model.Ref{}, map[string]bool{}})
		}
		p.merge(found[d.Name][i], comment, d)
	}
	return found
}

func (p *parser) merge(w *written, comment *ast.Comment, d *directive.Directive) {
	for _, option := range d.Options {
		if len(option.Values) == 0 {
			w.bare[option.Key] = true
		}
		values := w.options[option.Key]
		for _, value := range option.Values {
			if slices.Contains(model.Names(values), value.Text) {
				continue
			}
			if len(values) > 0 && !option.Kind.Repeats() {
				p.problems.Errorf(p.position(comment, option.Offset), "option %q is already %q; keep one", option.Key, values[0].Name)
				continue
			}
			values = append(values, model.Ref{Name: value.Text, Pos: p.position(comment, value.Offset)})
		}
		w.options[option.Key] = values
	}
}

func (p *parser) directive(comment *ast.Comment) *directive.Directive {
	d, problems := directive.Parse(comment.Text)
	for _, problem := range problems {
		p.problems.Errorf(p.position(comment, problem.Offset), "%s", problem.Message)
	}
	if d.IsSchemaFor() {
		return nil // it may stand anywhere, and package schema reads it
	}
	return d
}

func (p *parser) position(comment *ast.Comment, offset int) token.Position {
	return p.fset.Position(comment.Pos() + token.Pos(offset))
}

func (p *parser) misplaced(comment *ast.Comment, d *directive.Directive) {
	p.problems.Errorf(p.position(comment, 0), "%s%s has no effect here; move it to the doc comment of a %s",
		directive.Prefix, d.Name, d.On)
}

// reportStrays reports the directives of a file that no declaration claimed.
func (p *parser) reportStrays(file *ast.File) {
	for _, group := range file.Comments {
		if p.claimed[group] {
			continue
		}
		for _, comment := range group.List {
			d := p.directive(comment)
			if d == nil {
				continue
			}
			if name := following(file, group, d.On); name != "" {
				p.problems.Errorf(p.position(comment, 0), "%s%s is not attached to %s; remove the blank line below it",
					directive.Prefix, d.Name, name)
			} else {
				p.misplaced(comment, d)
			}
		}
	}
}

// following returns the name of the declaration after a free-standing comment,
// if it is of the wanted kind.
func following(file *ast.File, comment *ast.CommentGroup, want directive.Target) string {
	i := slices.IndexFunc(file.Decls, func(decl ast.Decl) bool { return decl.End() > comment.Pos() })
	if i < 0 || file.Decls[i].Pos() < comment.Pos() || comment.Pos() < file.Package {
		return ""
	}
	switch decl := file.Decls[i].(type) {
	case *ast.FuncDecl:
		if want == directive.OnMethod && isMethod(decl) {
			return load.BaseName(decl.Recv.List[0].Type).Name + "." + decl.Name.Name
		}
		if want == directive.OnMethod && decl.Recv == nil {
			return decl.Name.Name
		}
	case *ast.GenDecl:
		if want == directive.OnType && decl.Tok == token.TYPE && len(decl.Specs) == 1 {
			return decl.Specs[0].(*ast.TypeSpec).Name.Name
		}
	}
	return ""
}

func isMethod(decl *ast.FuncDecl) bool { return decl.Recv != nil && len(decl.Recv.List) == 1 }
