package runtime

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

func toolError(text string) *mcp.CallToolResult { return mcp.NewToolResultError(text) }

// withNotice makes a result an error that opens with notice. The content stays,
// because the tool did run and the model needs to know what it did.
func withNotice(result *mcp.CallToolResult, notice string) *mcp.CallToolResult {
	noticed := toolError(notice)
	noticed.Content = slices.Concat(noticed.Content, result.Content)
	return noticed
}

// result turns what a handler returned into its reply, and reports whether the
// call succeeded. A value that cannot be sent does not undo the handler's work,
// so the call still counts as a success.
func (c *call) result(output any) (result *mcp.CallToolResult, succeeded bool) {
	var encode func() error
	switch own, isOwn := output.(**mcp.CallToolResult); {
	case output == nil, isOwn && *own == nil:
		return mcp.NewToolResultText("OK"), true
	case isOwn:
		// A round that asks the client for input is not the end of the call.
		result, succeeded = copyResult(*own), !(*own).IsError && !(*own).NeedsInput()
		encode = func() error {
			_, err := result.MarshalJSON()
			return err
		}
	case c.tool.Output == "":
		return mcp.NewToolResultText(*output.(*string)), true
	default:
		succeeded = true
		encode = func() error {
			data, err := c.tool.structure(output)
			result = mcp.NewToolResultText(string(data))
			result.RawStructuredContent = data
			return err
		}
	}
	if failed := c.guard(encode); failed != nil {
		c.server.log.Error("tool result not sent", "tool", c.tool.Name, "error", mcp.GetTextFromContent(failed.Content[0]))
		result = toolError(fmt.Sprintf("Tool '%s' ran, but its result is not valid and cannot be sent. "+
			"The fault is the server's; do not repeat the call for it.", c.tool.Name))
	}
	return result, succeeded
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
