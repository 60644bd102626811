package effects

import (
	"reflect"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
)

func TestEveryMethodOfTheContextIsClassified(t *testing.T) {
	context := reflect.TypeFor[*runtime.ExecutionContext]()
	for method := range context.Methods() {
		known, isKnown := contextMethods[method.Name]
		if !isKnown {
			t.Errorf("add %s to contextMethods; if it can make a tool visible, package reach must model it too", method.Name)
		}
		if known.effect == "" {
			continue
		}
		mt.Equal(t, "the effect of "+method.Name, strings.ToLower(string(known.effect)), strings.ToLower(method.Name))
		mt.Equal(t, "the shape of "+method.Name, known.shape, reflectedShape(method))
	}
	mt.Equal(t, "methods classified", len(contextMethods), context.NumMethod())
}

func reflectedShape(method reflect.Method) shape {
	s := shape{params: method.Type.NumIn() - 1}
	for i := range s.params {
		param := method.Type.In(i + 1)
		if param.Kind() == reflect.Slice {
			param = param.Elem()
		}
		s.needsRuntime = s.needsRuntime || param.PkgPath() != ""
	}
	return s
}

// The analysis lets a handler do anything with ctx.Server().
func TestNoMethodOfTheServerIsAnEffect(t *testing.T) {
	for method := range reflect.TypeFor[*runtime.Server]().Methods() {
		if mayGrant(method.Name) {
			t.Errorf("Server.%s can make a tool visible, so ExecutionContext.Server is no longer harmless", method.Name)
		}
	}
}
