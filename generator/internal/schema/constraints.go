package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
)

// target is a schema with the Go type that it describes.
type target struct {
	*jsonschema.Schema
	goType types.Type
}

// items returns the elements of an array that are not null, or t itself for
// any other schema.
func (t target) items() target {
	for t.Type == "array" && t.Items != nil {
		if t.Schema = t.Items; len(t.AnyOf) == 2 && t.AnyOf[1].Type == "null" {
			t.Schema = t.AnyOf[0]
		}
		if container, ok := deref(t.goType).Underlying().(interface{ Elem() types.Type }); ok {
			t.goType = container.Elem()
		}
	}
	return t
}

// constrain applies a field's tag to its schema. As in invopop/jsonschema, a
// constraint for scalars on an array applies to its elements.
func constrain(s *jsonschema.Schema, goType types.Type, tag tag) (errs []error) {
	if len(tag) == 0 {
		return nil
	}
	field := target{s, goType}
	for _, e := range tag {
		if err := field.apply(e); err != nil {
			errs = append(errs, fmt.Errorf("%s=%s: %w", e.key, e.value, err))
		}
	}
	if errs != nil {
		return errs
	}
	if tag.flag("required") && tag.values("default") != nil {
		return []error{errors.New("a field with a default cannot be required; keep one")}
	}
	if err := cmp.Or(field.satisfiable(), field.items().satisfiable(), field.applyValues(tag)); err != nil {
		return []error{err}
	}
	return nil
}

func (t target) apply(e entry) error {
	value, item := strings.TrimSpace(e.value), t.items()
	switch e.key {
	case "title":
		t.Title = value
	case "type":
		if !slices.Contains(jsonTypes, value) {
			return errors.New("unknown type" + diag.Suggest(value, jsonTypes))
		}
		if actual := cmp.Or(t.Type, "any"); value != actual {
			return fmt.Errorf("encoding/json uses type %s for this field; remove the key or change the Go type", actual)
		}
	case "required":
		return setFlag(new(bool), value)
	case "nullable":
		if !isPointer(t.goType) {
			return errors.New("only a pointer can be null; make the field one")
		}
		return setFlag(new(bool), value)
	case "readOnly":
		return setFlag(&t.ReadOnly, value)
	case "writeOnly":
		return setFlag(&t.WriteOnly, value)
	case "deprecated":
		return setFlag(&t.Deprecated, value)
	case "uniqueItems":
		return cmp.Or(t.is("array"), setFlag(&t.UniqueItems, value))
	case "minItems":
		return cmp.Or(t.is("array"), setCount(&t.MinItems, value, +1))
	case "maxItems":
		return cmp.Or(t.is("array"), setCount(&t.MaxItems, value, -1))
	case "minProperties":
		return cmp.Or(t.is("object"), setCount(&t.MinProperties, value, +1))
	case "maxProperties":
		return cmp.Or(t.is("object"), setCount(&t.MaxProperties, value, -1))
	case "minLength":
		return cmp.Or(item.is("string"), setCount(&item.MinLength, value, +1))
	case "maxLength":
		return cmp.Or(item.is("string"), setCount(&item.MaxLength, value, -1))
	case "pattern":
		item.Pattern = e.value
		return cmp.Or(item.is("string"), checkPattern(e.value))
	case "format":
		if item.Format != "" && item.Format != value {
			return fmt.Errorf("the type's format is %s; remove the key, or use a string", item.Format)
		}
		item.Format = value
		return cmp.Or(item.is("string"), checkFormat(value))
	case "minimum":
		return item.setBound(&item.Minimum, value)
	case "maximum":
		return item.setBound(&item.Maximum, value)
	case "exclusiveMinimum":
		return item.setBound(&item.ExclusiveMinimum, value)
	case "exclusiveMaximum":
		return item.setBound(&item.ExclusiveMaximum, value)
	case "multipleOf":
		if err := item.setBound(&item.MultipleOf, value); err != nil || exact(item.MultipleOf).Sign() > 0 {
			return err
		}
		return errors.New("write a number above zero")
	}
	return nil
}

func (t target) is(kinds ...string) error {
	if slices.Contains(kinds, t.Type) {
		return nil
	}
	actual := "is of type " + t.Type
	if t.Type == "" {
		actual = "has no one type"
	}
	hint := map[string]string{
		"string": "minLength and maxLength", "array": "minItems and maxItems", "object": "minProperties and maxProperties",
		"integer": "minimum and maximum", "number": "minimum and maximum",
	}[t.Type]
	if hint != "" {
		hint = ", which takes " + hint
	}
	return fmt.Errorf("it applies to type %s, but in JSON this field %s%s; change or remove it", strings.Join(kinds, " or "), actual, hint)
}

func setFlag(flag *bool, value string) error {
	if value != "true" && value != "false" {
		return errors.New("write true or false")
	}
	*flag = value == "true"
	return nil
}

// setCount sets a limit, which may move one that the type has only in the
// direction of narrowing: +1 for a minimum, -1 for a maximum.
func setCount(limit **uint64, value string, narrowing int) error {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return errors.New("write a whole number from 0 to 2147483647")
	}
	if *limit != nil && cmp.Compare(n, **limit) == -narrowing {
		return fmt.Errorf("the type's own limit is %d; remove the key or change the Go type", **limit)
	}
	*limit = &n
	return nil
}

func (t target) setBound(bound *json.Number, value string) error {
	if err := t.is("integer", "number"); err != nil {
		return err
	}
	n, err := t.number(value)
	if err == nil {
		*bound = n
	}
	return err
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,300})(\.[0-9]{1,300})?([eE][+-]?[0-9]{1,2})?$`)

// number reads a number that the Go type can hold. For a time.Duration it also reads "5s".
func (t target) number(text string) (json.Number, error) {
	if d, err := time.ParseDuration(text); err == nil && deref(t.goType).String() == durationType {
		return json.Number(strconv.FormatInt(int64(d), 10)), nil
	}
	if !jsonNumber.MatchString(text) {
		return "", errors.New("write a number, such as 5 or 0.5")
	}
	if t.Type != "integer" {
		return json.Number(text), nil
	}
	n := exact(json.Number(text))
	if !n.IsInt() {
		return "", errors.New("the field is an integer; write a whole number")
	}
	if basic, ok := deref(t.goType).Underlying().(*types.Basic); ok && basic.Info()&types.IsInteger != 0 {
		limits := scalar(basic)
		lowest, highest := cmp.Or(limits.Minimum, "-9223372036854775808"), cmp.Or(limits.Maximum, "9223372036854775807")
		if limits.Minimum == "0" && limits.Maximum == "" {
			highest = "18446744073709551615"
		}
		if n.Cmp(exact(lowest)) < 0 || n.Cmp(exact(highest)) > 0 {
			return "", fmt.Errorf("%s holds %s to %s; stay within that or widen the Go type", basic, lowest, highest)
		}
	}
	return json.Number(n.Num().String()), nil
}

func exact(n json.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(string(n)) // it is a JSON number
	return r
}

// satisfiable reports limits that leave no value between them.
func (t target) satisfiable() error {
	for _, pair := range []struct {
		name      string
		low, high *uint64
	}{{"Length", t.MinLength, t.MaxLength}, {"Items", t.MinItems, t.MaxItems}, {"Properties", t.MinProperties, t.MaxProperties}} {
		if pair.low != nil && pair.high != nil && *pair.low > *pair.high {
			return fmt.Errorf("min%s=%d is above max%[1]s=%[3]d, so no value fits; correct one", pair.name, *pair.low, *pair.high)
		}
	}
	type bound struct {
		key   string
		value json.Number
		open  int
	}
	for _, low := range []bound{{"minimum", t.Minimum, 0}, {"exclusiveMinimum", t.ExclusiveMinimum, 1}} {
		for _, high := range []bound{{"maximum", t.Maximum, 0}, {"exclusiveMaximum", t.ExclusiveMaximum, 1}} {
			if low.value == "" || high.value == "" {
				continue
			}
			gap, open := new(big.Rat).Sub(exact(high.value), exact(low.value)), low.open+high.open
			if gap.Sign() < min(open, 1) || t.Type == "integer" && gap.Cmp(big.NewRat(int64(open), 1)) < 0 {
				return fmt.Errorf("no value fits both %s=%s and %s=%s; correct one", low.key, low.value, high.key, high.value)
			}
		}
	}
	return nil
}

// formats are the standard formats that the runtime enforces.
var formats = []string{
	"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "iri", "iri-reference", "json-pointer",
	"regex", "relative-json-pointer", "time", "uri", "uri-reference", "uri-template", "uuid",
}

func checkFormat(format string) error {
	if format == "" || slices.Contains(formats, format) {
		return nil
	}
	return fmt.Errorf("hosts may reject the unknown format %q%s", format, diag.SuggestOr(format, formats, "use one that JSON Schema defines, such as date-time"))
}

var goOnlySyntax = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*(\(\?(?:P<|[imsU-]+[:)])|\\[AzQ]|\[:\^?[a-z]+:\])`)

// checkPattern accepts what both Go, which enforces a pattern, and JavaScript,
// in which hosts compile it, understand.
func checkPattern(pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return fmt.Errorf("%w; write the pattern in RE2 syntax", err)
	}
	if match := goOnlySyntax.FindStringSubmatch(pattern); match != nil {
		return fmt.Errorf("hosts compile patterns in JavaScript, which lacks %s; spell it another way", match[1])
	}
	return nil
}
