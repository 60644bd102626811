package conformance

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"image"
	"image/png"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime"
)

// Tools return each kind of result.
//
//mcp:controller prefix=test
type Tools struct{}

func pixel() []byte {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 1, 1))) // a buffer does not fail
	return data.Bytes()
}

func picture() mcp.ImageContent {
	return mcp.NewImageContent(base64.StdEncoding.EncodeToString(pixel()), "image/png")
}

func embedded(uri, mime, text string) mcp.EmbeddedResource {
	return mcp.NewEmbeddedResource(mcp.TextResourceContents{URI: uri, MIMEType: mime, Text: text})
}

// SimpleText returns text.
//
//mcp:tool
func (Tools) SimpleText(context.Context) (string, error) {
	return "This is a simple text response for testing.", nil
}

// ImageContent returns an image.
//
//mcp:tool
func (Tools) ImageContent(context.Context) (mcp.ImageContent, error) { return picture(), nil }

// AudioContent returns a sound of no length.
//
//mcp:tool
func (Tools) AudioContent(context.Context) (mcp.AudioContent, error) {
	const wav = "RIFF\x24\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00data\x00\x00\x00\x00"
	return mcp.NewAudioContent(base64.StdEncoding.EncodeToString([]byte(wav)), "audio/wav"), nil
}

// EmbeddedResource returns a resource.
//
//mcp:tool
func (Tools) EmbeddedResource(context.Context) (mcp.EmbeddedResource, error) {
	return embedded("test://embedded-resource", "text/plain", "This is an embedded resource content."), nil
}

// MultipleContentTypes returns text, an image and a resource.
//
//mcp:tool
func (Tools) MultipleContentTypes(context.Context) ([]mcp.Content, error) {
	return []mcp.Content{
		mcp.NewTextContent("Multiple content types test:"), picture(),
		embedded("test://mixed-content-resource", "application/json", `{"test":"data","value":123}`),
	}, nil
}

// ErrorHandling always fails.
//
//mcp:tool
func (Tools) ErrorHandling(context.Context) error { return errors.New("this tool always fails") }

// ToolWithLogging logs three messages.
//
//mcp:tool
func (Tools) ToolWithLogging(ctx *runtime.ExecutionContext) error {
	for _, message := range []string{"Tool execution started", "Tool processing data", "Tool execution completed"} {
		ctx.Log(mcp.LoggingLevelInfo, message)
	}
	return nil
}

// LoggingTool logs too, which a request that names no level must not hear.
//
//mcp:tool
func (t Tools) LoggingTool(ctx *runtime.ExecutionContext) error { return t.ToolWithLogging(ctx) }

// ToolWithProgress reports its progress three times.
//
//mcp:tool
func (Tools) ToolWithProgress(ctx *runtime.ExecutionContext) error {
	for _, done := range []float64{0, 50, 100} {
		ctx.Progress(done, 100, "")
	}
	return nil
}

// InRegion has an argument that clients repeat in a header.
//
//mcp:tool
func (Tools) InRegion(_ context.Context, in struct {
	Region string `json:"region" jsonschema:"x-mcp-header=Region"`
}) (string, error) {
	return in.Region, nil
}

// Switches change the lists of every client.
//
//mcp:controller prefix=test
type Switches struct{ server *runtime.Server }

// TriggerToolChange switches a tool off and on again for the whole server.
//
//mcp:tool
func (s *Switches) TriggerToolChange(ctx context.Context) error {
	return s.flick(ctx, ToolTestLoggingTool)
}

// TriggerPromptChange switches a prompt off and on again for the whole server.
//
//mcp:tool
func (s *Switches) TriggerPromptChange(ctx context.Context) error {
	return s.flick(ctx, PromptTestSimplePrompt)
}

func (s *Switches) flick(ctx context.Context, name runtime.ToolName) error {
	return errors.Join(s.server.RevokeTools(ctx, runtime.Everyone, name), s.server.RestoreTools(ctx, runtime.Everyone, name))
}
