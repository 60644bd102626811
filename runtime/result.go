package runtime

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// outcome turns what a handler returned into its reply. A value that cannot be
// sent does not undo the handler's work, so the call still counts as a success.
func (c *call) outcome(output any, err error) (o outcome) {
	switch {
	case c.asking() && c.overdue == nil:
		return c.questions(c.openQuestions(), "")
	case err != nil:
		return c.failed(err)
	}
	o = success(&mcp.CallToolResult{})
	err = c.guard(func() (err error) {
		switch c.kind {
		case kindTool:
			err = c.toolResult(&o, output)
		case kindPrompt:
			o.prompt = c.tool.promptResult(output)
		default:
			o.contents, err = c.tool.resourceContents(c.name, output)
		}
		return err
	})
	if err != nil {
		c.server.log.Error("tool result not sent", "tool", c.tool.Name, "error", err)
		o.reason, o.result = "invalid result", toolError(c.tool.String()+" ran, but its result is not valid and cannot be sent. "+
			"The fault is the server's; do not repeat the call for it.")
	}
	return o
}

func (c *call) toolResult(o *outcome, output any) error {
	if c.tool.Output != "" && c.tool.Handler.Raw == nil {
		data, err := c.tool.structure(output)
		o.result = structured(data)
		return err
	}
	switch output := output.(type) {
	case nil:
		o.result = mcp.NewToolResultText("OK")
		return nil
	case *string:
		o.result = mcp.NewToolResultText(*output)
		return nil
	case **mcp.CallToolResult:
		if (*output).NeedsInput() {
			*o = c.questions((*output).InputRequests, (*output).RequestState)
			return nil
		}
		if o.result = copyResult(cmp.Or(*output, mcp.NewToolResultText("OK"))); o.result.IsError {
			o.succeeded, o.reason = false, "failed"
		}
	case *[]mcp.Content:
		o.result.Content = *output
	default:
		if content, ok := reflect.ValueOf(output).Elem().Interface().(mcp.Content); ok {
			o.result.Content = []mcp.Content{content}
		}
	}
	o.result.Content = slices.Clone(o.result.Content)
	for i, content := range o.result.Content {
		o.result.Content[i] = typed(content)
	}
	_, err := o.result.MarshalJSON()
	return err
}

// typed fills in the "type" member, which a struct literal easily leaves out.
func typed(content mcp.Content) mcp.Content {
	switch c := content.(type) {
	case mcp.TextContent:
		c.Type = mcp.ContentTypeText
		return c
	case mcp.ImageContent:
		c.Type = mcp.ContentTypeImage
		return c
	case mcp.AudioContent:
		c.Type = mcp.ContentTypeAudio
		return c
	case mcp.EmbeddedResource:
		c.Type = mcp.ContentTypeResource
		return c
	case mcp.ResourceLink:
		c.Type = mcp.ContentTypeLink
		return c
	}
	return content
}

// structured returns the result that holds a JSON object, as text too.
func structured(data []byte) *mcp.CallToolResult {
	result := mcp.NewToolResultText(string(data))
	result.RawStructuredContent = data
	return result
}

// copyResult protects a result that the handler may share between calls, since
// mcp-go writes its own fields into the one it is given.
func copyResult(result *mcp.CallToolResult) *mcp.CallToolResult {
	copied := *result
	copied.Meta = copyMeta(result.Meta)
	return &copied
}

func copyMeta(meta *mcp.Meta) *mcp.Meta {
	if meta == nil {
		return nil
	}
	return &mcp.Meta{ProgressToken: meta.ProgressToken, AdditionalFields: maps.Clone(meta.AdditionalFields)}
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
	data, err := encodeForModel(output)
	if err != nil {
		return nil, err
	}
	return data, t.output.Check(data)
}

func encodeForModel(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(buffer.Bytes()), err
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
