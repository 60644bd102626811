package effects

import (
	"go/types"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// contextMethod is what the analysis knows of a method of runtime.ExecutionContext.
type contextMethod struct {
	// effect is empty for a method that the analysis need not follow.
	effect model.EffectKind
	// shape is set for a method with an effect.
	shape shape
}

// contextMethods has every exported method. The use of one that it lacks, in a
// runtime that is newer than the generator, is a blind spot.
var contextMethods = map[string]contextMethod{
	"EnableTools":  {model.Enable, shape{params: 1, needsRuntime: true}},
	"DisableTools": {model.Disable, shape{params: 1, needsRuntime: true}},
	"Transition":   {model.Transition, shape{params: 1, needsRuntime: true}},
	"GrantRoles":   {model.Grant, shape{params: 1}},
	"ResetSession": {model.Reset, shape{params: 0}},
	"Taint":        {model.Taint, shape{params: 1}},

	// These only take tools away.
	"RevokeTools": {}, "RevokeForCaller": {}, "Lockdown": {},
	// These only read.
	"Caller": {}, "Server": {}, "Session": {}, "InState": {}, "Deadline": {}, "Done": {}, "Err": {}, "Value": {},
	// These speak to the client.
	"Progress": {}, "Log": {}, "Input": {},
	// This adds to the audit event.
	"Audit": {},
}

func isEffect(method string) bool { return contextMethods[method].effect != "" }

// mayBeEffect reports whether a method may stand for one with an effect. Taint is
// a common name, and to miss it spoils no proof, so its signature must fit too.
func mayBeEffect(method *types.Func) bool {
	if contextMethods[method.Name()].effect != model.Taint {
		return isEffect(method.Name())
	}
	signature := method.Signature()
	return signature.Variadic() && signature.Params().Len() == 1 && signature.Params().At(0).Type().String() == "[]string"
}
