package runtime

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

func toolError(text string) *mcp.CallToolResult { return mcp.NewToolResultError(text) }

// outcome is how a handler's run ended.
type outcome struct {
	result *mcp.CallToolResult
	// succeeded says that the call's grants are to be stored.
	succeeded bool
	// reason is the outcome in the words of the audit log.
	reason string
}

func success(result *mcp.CallToolResult) outcome { return outcome{result, true, "ok"} }

// ownError is a handler's failure in the server's own words.
type ownError struct{ reason, text string }

func (e *ownError) Error() string { return e.text }

func failed(err error) outcome {
	o := outcome{result: toolError(err.Error()), reason: "failed"}
	if own, ok := errors.AsType[*ownError](err); ok {
		o.reason = own.reason
	}
	return o
}

// notice makes the result an error that opens with text. The content stays,
// because the tool did run and the model needs to know what it did.
func (o outcome) notice(reason, text string) outcome {
	noticed := toolError(text)
	noticed.Content = slices.Concat(noticed.Content, o.result.Content)
	return outcome{noticed, o.succeeded, reason}
}

// result turns what a handler returned into its reply. A value that cannot be
// sent does not undo the handler's work, so the call still counts as a success.
func (c *call) result(output any) (o outcome) {
	var encode func() error
	switch own, isOwn := output.(**mcp.CallToolResult); {
	case output == nil, isOwn && *own == nil:
		return success(mcp.NewToolResultText("OK"))
	case isOwn:
		// A round that asks the client for input is not the end of the call.
		if o = success(copyResult(*own)); o.result.IsError || o.result.NeedsInput() {
			o.succeeded, o.reason = false, "failed"
		}
		encode = func() error {
			_, err := o.result.MarshalJSON()
			return err
		}
	case c.tool.Output == "":
		return success(mcp.NewToolResultText(*output.(*string)))
	default:
		o = success(nil)
		encode = func() error {
			data, err := c.tool.structure(output)
			o.result = mcp.NewToolResultText(string(data))
			o.result.RawStructuredContent = data
			return err
		}
	}
	if err := c.guard(encode); err != nil {
		c.server.log.Error("tool result not sent", "tool", c.tool.Name, "error", err)
		o.reason, o.result = "invalid result", toolError(fmt.Sprintf("Tool '%s' ran, but its result is not valid and cannot be sent. "+
			"The fault is the server's; do not repeat the call for it.", c.tool.Name))
	}
	return o
}

// copyResult protects a result that the handler may share between calls, since
// mcp-go writes its own fields into the one it is given.
func copyResult(result *mcp.CallToolResult) *mcp.CallToolResult {
	copied := *result
	if meta := result.Meta; meta != nil {
		copied.Meta = &mcp.Meta{ProgressToken: meta.ProgressToken, AdditionalFields: maps.Clone(meta.AdditionalFields)}
	}
	return &copied
}

// structure encodes a pointer to a handler's value as the object that the
// output schema describes.
func (t *tool) structure(output any) ([]byte, error) {
	if t.Wrapped {
		output = struct {
			Result any `json:"result"`
		}{output}
	} else {
		fillNil(reflect.ValueOf(output).Elem())
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false) // models read this text
	if err := encoder.Encode(output); err != nil {
		return nil, err
	}
	data := bytes.TrimSpace(buffer.Bytes())
	return data, t.output.Check(data)
}

// fillNil gives a nil pointer or map an empty value: a result cannot be null.
func fillNil(v reflect.Value) {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
	}
	if v.Kind() == reflect.Map && v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
}
