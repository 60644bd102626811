package schema

// Which part of a doc comment becomes a description.

import (
	"go/ast"
	"go/types"
	"regexp"
	"strings"
)

// typeDoc leaves out the standard library, whose comments are for Go programmers
// and change with the toolchain.
func (b *builder) typeDoc(name *types.TypeName, at place) string {
	if b.isStandard(name) {
		return ""
	}
	_, isStruct := deref(name.Type()).Underlying().(*types.Struct)
	isRoot := at.wire == "" && isStruct
	return rewordType(b.excerpt(b.Program.Decl(name).Doc, name), name.Name(), isRoot)
}

func (b *builder) fieldDoc(f field, names wireNames) string {
	return names.reword(b.excerpt(b.Program.Decl(f.Var).Doc, f.Var), f.Name())
}

// toolMarker matches a line for a code generator, such as Kubernetes's "+optional".
var toolMarker = regexp.MustCompile(`(?m)^\+[a-z].*\n?`)

// excerpt returns the whole of the user's own comment. Of another module's, which was not
// written for a model, it returns the first paragraph, and in a result the first sentence.
func (b *builder) excerpt(comment *ast.CommentGroup, of types.Object) string {
	text := strings.TrimSpace(comment.Text())
	if !b.isForeign(of) {
		return text
	}
	text = strings.TrimSpace(toolMarker.ReplaceAllString(text, ""))
	text, _, _ = strings.Cut(text, "\n\n")
	if !b.input {
		text, _ = cutSentence(text)
	}
	return strings.Join(strings.Fields(text), " ")
}
