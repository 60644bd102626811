package runtime

import (
	"net/http"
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
