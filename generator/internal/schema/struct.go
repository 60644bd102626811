package schema

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
)

func (b *builder) structure(t *types.Struct, at place) *jsonschema.Schema {
	s := object()
	fields, lost := fieldsOf(t)
	for _, f := range lost {
		if f.depth == 0 {
			here, _ := b.placeOf(f, at)
			b.errorf(here, "another field is also named %q in JSON, so encoding/json drops both; rename one", f.key)
		}
	}
	for _, f := range fields {
		property, required := b.property(f, at)
		s.Properties.Set(f.key, property)
		if required {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

// placeOf returns the places of a field and of its tag.
func (b *builder) placeOf(f field, parent place) (at, tag place) {
	at = place{path: parent.path + "." + f.Name(), pos: parent.pos, inMap: parent.inMap && len(f.pointers) == 0}
	tag = at
	if decl := b.Program.Decl(f.Var); decl.Pos.IsValid() && b.Program.Editable(f.Pkg().Path()) {
		// A mistake in a tag is the same mistake by whichever path it is reached.
		at.pos, tag = decl.Pos, place{path: f.Name(), pos: decl.TagPos}
	}
	return at, tag
}

func (b *builder) property(f field, parent place) (_ *jsonschema.Schema, required bool) {
	at, atTag := b.placeOf(f, parent)
	if b.input {
		for _, embedded := range append(slices.Clip(f.pointers), f.Var) {
			if !embedded.Exported() && isPointer(embedded.Type()) {
				b.errorf(at, "encoding/json cannot fill the embedded pointer to unexported %s; export it or drop the *", embedded.Name())
			}
		}
	}
	if b.Program.Editable(f.Pkg().Path()) {
		b.checkSpelling(f, atTag)
	}
	tag, err := parseTag(f.tag.Get("jsonschema"))
	if err != nil {
		b.errorf(atTag, "%v", err)
	}
	at.stated = tag.value("type")

	var s *jsonschema.Schema
	if f.has("string") {
		s = b.quoted(f.Type(), at)
	}
	if s == nil {
		s = b.value(f.Type(), at)
	}
	doc := strings.TrimSpace(b.Program.Decl(f.Var).Doc.Text())
	describe(s, cmp.Or(tag.value("description"), f.tag.Get("jsonschema_description"), doc))
	for _, err := range constrain(s, f.Type(), tag) {
		b.errorf(atTag, "%v", err)
	}

	omits := f.has("omitempty") || f.has("omitzero")
	required = !omits && !isPointer(f.Type()) && len(f.pointers) == 0 && s.Default == nil
	if b.input {
		// For an optional field the server takes null to mean absent.
		return s, required || tag.flag("required")
	}
	t := f.Type()
	if isZero, _, _ := types.LookupFieldOrMethod(t, true, nil, "IsZero"); omits && (isZero == nil || f.has("omitempty") || isPointer(t)) {
		// A nil is left out, so only what a pointer points to can be null.
		pointer, ok := t.Underlying().(*types.Pointer)
		if !ok && !types.IsInterface(t) {
			return s, required
		} else if ok {
			t = pointer.Elem()
		}
	}
	return b.orNull(s, t), required
}

var (
	tagKeys     = []string{"json", "jsonschema", "jsonschema_description"}
	jsonOptions = []string{"omitempty", "omitzero", "string"}
	tagKey      = regexp.MustCompile(`(?:^|[\s",;])(?i:(json\w*|js\w+ma\w*)) ?:`)
	tagValue    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// checkSpelling reports the tags that reflect and encoding/json pass over in silence.
func (b *builder) checkSpelling(f field, at place) {
	for _, match := range tagKey.FindAllStringSubmatch(tagValue.ReplaceAllString(string(f.tag), `""`), -1) {
		key := match[1]
		if _, readable := f.tag.Lookup(key); slices.Contains(tagKeys, key) && !readable {
			b.errorf(at, `the %s tag is malformed; write key:"value" with one space between tags, and double each backslash`, key)
		} else if meant := diag.Closest(key, tagKeys); key == "jsonschema_extras" || meant != key && len(meant) > len("json") {
			b.errorf(at, "unknown tag %q%s", key, diag.Suggest(key, tagKeys))
		}
	}
	if name, _, _ := strings.Cut(f.tag.Get("json"), ","); name != "" && !f.tagged {
		b.errorf(at, "encoding/json ignores the name %q; use letters, digits and plain punctuation", name)
	}
	for _, option := range f.options {
		if meant := diag.Closest(option, jsonOptions); meant != "" && meant != option {
			b.errorf(at, "unknown json option %q; did you mean %q?", option, meant)
		}
	}
}
