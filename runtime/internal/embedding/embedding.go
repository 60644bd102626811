// Package embedding finds tools that would be lost in silence. The generated method of a
// controller hides that of any controller which it embeds. Reflection finds those,
// whichever release generated them.
package embedding

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const generatedFile = "nitrogen_gen.go"

// Controller is runtime.Controller.
type Controller interface{ NitrogenController() wiring.Controller }

// check holds what a server was given, and the mistakes found so far.
type check struct {
	types map[reflect.Type]bool
	tools map[policy.Name]bool
	errs  []error
}

// Check reports the tools of embedded controllers that the server lacks.
func Check[C Controller](controllers []C, sources []policy.Source) error {
	c := check{types: map[reflect.Type]bool{}, tools: map[policy.Name]bool{}}
	for _, source := range sources {
		for _, t := range source.Tools {
			c.tools[t.Name] = true
		}
	}
	var given []reflect.Value
	for _, controller := range controllers {
		if Controller(controller) != nil {
			value := addressable(reflect.ValueOf(controller))
			c.types[value.Type()] = true
			given = append(given, value)
		}
	}
	for _, value := range given {
		c.visit(value, nil, nil)
	}
	return errors.Join(c.errs...)
}

// visit checks a value and all that it embeds. outer are the types that lead to it, and
// hider is the first of them with tools of its own, or nil.
func (c *check) visit(value reflect.Value, outer []reflect.Type, hider reflect.Type) {
	t := value.Type()
	if slices.Contains(outer, t) {
		return // a type that embeds a pointer to itself
	}
	file := controllerFile(t)
	if file != "" && hider != nil {
		c.wantServed(value, hider)
	}
	if file != "" && path.Base(file) != generatedFile {
		return // a method written by hand decides for itself what to serve
	}
	if file != "" && hider == nil {
		hider = t
	}
	for _, inner := range embedded(value) {
		c.visit(inner, append(outer, t), hider)
	}
}

// wantServed reports the tools of a hidden controller that the server lacks.
func (c *check) wantServed(value reflect.Value, hider reflect.Type) {
	declared, ok := declaredBy(value)
	if !ok || declared.Watch != nil {
		// The names of its tools are not known, or may have changed.
		if !c.types[value.Type()] {
			c.errs = append(c.errs, fmt.Errorf("%s embeds %s, whose tools are not served; pass both to WithControllers", hider, value.Type()))
		}
		return
	}
	var missing []string
	for _, t := range declared.Tools {
		if !c.tools[t.Name] {
			missing = append(missing, string(t.Name))
		}
	}
	if missing != nil {
		c.errs = append(c.errs, fmt.Errorf("%s embeds %s, whose tools are not served: %s; pass both to WithControllers",
			hider, value.Type(), strings.Join(missing, ", ")))
	}
}

// declaredBy asks an addressable value for its tools. It reports false if that panics,
// as it may in an embedded value that was never filled in.
func declaredBy(value reflect.Value) (declared wiring.Controller, ok bool) {
	defer func() { ok = recover() == nil }()
	return value.Addr().Interface().(Controller).NitrogenController(), true
}

// embedded returns the values that an addressable value embeds, if it is a struct.
// Of interfaces, it follows only those that are controllers.
func embedded(value reflect.Value) (inner []reflect.Value) {
	if value.Kind() != reflect.Struct {
		return nil
	}
	for i := range value.NumField() {
		field := value.Type().Field(i)
		if !field.Anonymous {
			continue
		}
		// Unlike value.Field(i), this can be asked for its tools if its type is not exported.
		held := reflect.NewAt(field.Type, value.Field(i).Addr().UnsafePointer()).Elem()
		if field.Type.Kind() != reflect.Interface {
			inner = append(inner, addressable(held))
		} else if field.Type.Implements(reflect.TypeFor[Controller]()) && !held.IsNil() {
			inner = append(inner, addressable(held.Elem()))
		}
	}
	return inner
}

// addressable returns a value, or what it points to, in a form that has all its
// methods. A nil pointer gives a zero value.
func addressable(value reflect.Value) reflect.Value {
	switch {
	case value.Kind() == reflect.Pointer && value.IsNil():
		return reflect.New(value.Type().Elem()).Elem()
	case value.Kind() == reflect.Pointer:
		return value.Elem()
	case value.CanAddr():
		return value
	}
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	return copied
}

// controllerFile returns the file in which a type itself declares the method of a
// Controller, or "" if that method is promoted or absent.
func controllerFile(t reflect.Type) string {
	for _, receiver := range []reflect.Type{t, reflect.PointerTo(t)} {
		// With a name that is not constant, the linker would keep every exported method of the program.
		method, found := receiver.MethodByName("NitrogenController")
		if !found {
			continue
		}
		code := method.Func.Pointer()
		// The compiler writes the methods that are promoted, and those that a pointer gets from its value.
		if file, _ := runtime.FuncForPC(code).FileLine(code); file != "<autogenerated>" {
			return file
		}
	}
	return ""
}
