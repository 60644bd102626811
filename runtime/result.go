package runtime

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
)

// outcome is how a round ended: with a failure, or with a result.
type outcome struct {
	failure *failure
	// result holds a tool's reply. For the other kinds it holds only an error or
	// questions, and the reply is in prompt or contents.
	result   *mcp.CallToolResult
	prompt   *mcp.GetPromptResult
	contents []mcp.ResourceContents
	// succeeded says that the call's grants are to be stored.
	succeeded bool
	// reason is the outcome in the words of the audit log.
	reason string
}

const reasonInvalid = "invalid arguments"

func success(result *mcp.CallToolResult) outcome {
	return outcome{result: result, succeeded: true, reason: "ok"}
}

func toolError(text string) *mcp.CallToolResult { return mcp.NewToolResultError(text) }

// asks reports whether the round ended with questions for the client.
func (o outcome) asks() bool { return o.result.NeedsInput() }

// notice makes the result an error that opens with text. The content stays,
// because the tool did run and the model needs to know what it did.
func (o outcome) notice(reason, text string) outcome {
	noticed := toolError(text)
	noticed.Content = slices.Concat(noticed.Content, o.asResult().Content)
	return outcome{result: noticed, succeeded: o.succeeded, reason: reason}
}

func (o outcome) asResult() *mcp.CallToolResult {
	if o.failure != nil {
		return toolError(o.failure.message)
	}
	return o.result
}

// finish gives the last round's outcome the form that its kind of request takes.
func (c *call) finish(o outcome) outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case o.asks():
	case c.kind == kindTool && !c.notes.empty():
		// A protocol error has no room for the notes, and they must not be lost.
		o.result, o.failure = o.asResult(), nil
		c.request.catalog.annotate(o.result, c.notes)
	case c.kind != kindTool && o.failure == nil && o.result.IsError:
		var texts []string
		for _, content := range o.result.Content {
			texts = append(texts, mcp.GetTextFromContent(content))
		}
		if o.failure = newFailure(http.StatusOK, mcp.INTERNAL_ERROR, strings.Join(texts, "\n")); o.reason == reasonInvalid {
			o.failure.code, o.failure.message = mcp.INVALID_PARAMS, strings.Replace(o.failure.message, "; the tool was not run", "", 1)
		}
	}
	return o
}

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
