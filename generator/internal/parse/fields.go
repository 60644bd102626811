package parse

// Prompts, resources and questions take flat structs, since a person types each
// field. Their schemas are built like a tool's, and then held to that.

import (
	"go/types"
	"net/url"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
	"github.com/nitrogen/nitrogen/generator/internal/schema"
)

// arguments describes the input of a prompt or a resource.
func (s signatures) arguments(t *model.Tool) {
	for _, field := range schema.Fields(t.Input) {
		if !field.Scalar || field.List && t.Kind == model.KindPrompt {
			s.problems.Errorf(t.Pos, "the argument %q of a %s arrives as text; make it a string, a number, a boolean or an enum", field.Name, t.Kind)
		}
		t.Arguments = append(t.Arguments, field.Argument)
	}
	if t.Complete.Name != "" && len(t.Arguments) == 0 {
		s.problems.Errorf(t.Complete.Pos, "%s has no arguments to complete; remove complete=", t.Method)
	}
	if t.Kind == model.KindResource {
		s.uri(t)
	}
}

// uri checks that a resource's variables and its input's fields are the same.
func (s signatures) uri(t *model.Tool) {
	if t.URI.Name == "" {
		s.problems.Errorf(t.Pos, "a resource needs a URI; add one, as in uri=docs://guide or uri=docs://pages/{name}")
		return
	}
	template, err := uritemplate.New(t.URI.Name)
	if err != nil {
		s.problems.Errorf(t.URI.Pos, "bad URI %q: %v", t.URI.Name, err)
		return
	}
	scheme, _, _ := strings.Cut(t.URI.Name, ":")
	if u, err := url.Parse(scheme + ":"); err != nil || u.Scheme == "" || scheme == t.URI.Name {
		s.problems.Errorf(t.URI.Pos, "the URI %q has no scheme; start it with one, as in docs://", t.URI.Name)
	}
	var fields []string
	for _, a := range t.Arguments {
		if fields = append(fields, a.Name); !slices.Contains(template.Varnames(), a.Name) {
			s.problems.Errorf(t.URI.Pos, "nothing fills the input's field %q; add {%[1]s} to the URI, or remove the field", a.Name)
		}
	}
	for _, name := range template.Varnames() {
		if !slices.Contains(fields, name) {
			s.problems.Errorf(t.URI.Pos, "the input of %s has no field with the JSON name %q%s", t.Method, name, diag.Suggest(name, fields))
		}
	}
}

// formFormats are the only formats that the protocol allows in a form.
var formFormats = []string{"", "email", "uri", "date", "date-time"}

func (s signatures) question(q *model.Question) {
	object, _ := s.loaded.Types.Scope().Lookup(q.Type).(*types.TypeName)
	if object == nil {
		return
	}
	named, _ := object.Type().(*types.Named)
	if _, isStruct := object.Type().Underlying().(*types.Struct); !isStruct || named == nil || named.TypeParams().Len() > 0 {
		s.problems.Errorf(q.Pos, "a question must be a struct type that is neither generic nor an alias")
		return
	}
	q.Schema = schema.Site{Program: s.program, Package: s.loaded.Types, Pos: q.Pos, Problems: s.problems, Statements: s.statements}.Input(named)
	for _, field := range schema.Fields(q.Schema) {
		switch {
		case !field.Scalar || field.List && field.Values == nil:
			s.problems.Errorf(q.Pos, "a form cannot show the field %q; make it a string, a number, a boolean, an enum or a list of an enum", field.Name)
		case field.Values != nil && field.Type != "string" && field.Type != "boolean":
			s.problems.Errorf(q.Pos, "a form can offer only strings to choose from; give the enum of %q string constants", field.Name)
		case !slices.Contains(formFormats, field.Format):
			s.problems.Errorf(q.Pos, "a form cannot ask for the format %q of the field %q; use a plain string", field.Format, field.Name)
		}
	}
}
