package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

// publicError is an error whose text is meant for the model.
type publicError struct {
	// reason is for the audit log.
	reason, text string
	cause        error
}

func (e *publicError) Error() string { return e.text }
func (e *publicError) Unwrap() error { return e.cause }

// Errorf is [fmt.Errorf] for an error whose text reaches the model even under
// [WithMaskedErrors].
func Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &publicError{"failed", err.Error(), err}
}

// protocolError is an error that carries its own JSON-RPC code, as mcp-go defines it.
type protocolError interface {
	error
	JSONRPCError() mcp.JSONRPCError
}

func (c *call) failed(err error) outcome {
	o := outcome{reason: "failed"}
	if lack, ok := errors.AsType[cannotAsk](err); ok && c.request.modern {
		o.failure = lack.failure()
		return o
	}
	if own, ok := errors.AsType[protocolError](err); ok {
		details := own.JSONRPCError().Error
		o.failure = &failure{http.StatusOK, cmp.Or(details.Code, mcp.INTERNAL_ERROR), details.Message, details.Data}
		return o
	}
	public, isPublic := errors.AsType[*publicError](err)
	if isPublic {
		o.reason = public.reason
	}
	switch {
	case !c.server.maskErrors:
		o.result = toolError(err.Error())
	case isPublic:
		o.result = toolError(public.text)
	default:
		c.server.log.Error("handler failed", "tool", c.tool.Name, "error", err)
		o.result = toolError(c.internalError())
	}
	return o
}
