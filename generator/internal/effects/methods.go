package effects

import (
	"go/types"

	"github.com/nitrogen/nitrogen/generator/internal/load"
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

	// These only take tools away. They are followed for the manifest, and not for proofs.
	"RevokeTools":     {model.Revoke, shape{params: 1, needsRuntime: true}},
	"RevokeForCaller": {model.RevokeForCaller, shape{params: 1, needsRuntime: true}},
	"Lockdown":        {model.Lockdown, shape{params: 1, needsRuntime: true}},

	// A server's methods move no switch, role, state or gate. They lift revocations and
	// labels, on which no proof rests, and end sessions, whose successors start afresh.
	"Server": {}, "Client": {}, "Header": {},
	// These only read.
	"Caller": {}, "Session": {}, "InState": {}, "Deadline": {}, "Done": {}, "Err": {}, "Value": {},
	// These speak to the client.
	"Progress": {}, "Log": {}, "Input": {},
	// This adds to the audit event.
	"Audit": {},
}

func isEffect(method string) bool { return contextMethods[method].effect != "" }

// mayBeEffect reports whether a method may stand for one with an effect. Taint is a common
// name, and a server has a RevokeTools too. To miss those spoils no proof, so their signatures must fit.
func mayBeEffect(method *types.Func) bool {
	switch effect := contextMethods[method.Name()].effect; {
	case effect == model.Taint:
		return takesOnly(method, "string")
	case effect.Revokes():
		return takesOnly(method, load.WiringPath+".ToolName")
	}
	return isEffect(method.Name())
}

// takesOnly reports whether a method's one parameter is variadic, of the named type.
func takesOnly(method *types.Func, typeName string) bool {
	signature := method.Signature()
	if !signature.Variadic() || signature.Params().Len() != 1 {
		return false
	}
	list, isSlice := signature.Params().At(0).Type().(*types.Slice)
	return isSlice && types.Unalias(list.Elem()).String() == typeName
}
