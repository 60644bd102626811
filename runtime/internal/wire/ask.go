package wire

// A handler that was written for mcp-go asks its client through its session.

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"
)

// Asker puts one question to the client of a running handler.
type Asker func(ctx context.Context, question mcp.InputRequest) (mcp.InputResponse, error)

type askerKey struct{}

// WithAsker returns a context in which mcp-go's RequestElicitation and the like go to the asker.
func WithAsker(ctx context.Context, asker Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, asker)
}

func ask(ctx context.Context, question mcp.InputRequest) (mcp.InputResponse, error) {
	asker, isSet := ctx.Value(askerKey{}).(Asker)
	if !isSet {
		return mcp.InputResponse{}, errors.New("only a mounted tool's handler can ask through mcp-go; use runtime.Ask")
	}
	answer, err := asker(ctx, question)
	if err != nil {
		return answer, err
	}
	// It is decoded afresh, into the types that mcp-go would have given.
	encoded, err := json.Marshal(answer)
	var decoded mcp.InputResponse
	err = errors.Join(err, decoded.UnmarshalJSON(encoded), decoded.DecodeFor(question.Method))
	return decoded, err
}

func (*session) RequestElicitation(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	answer, err := ask(ctx, mcp.NewElicitationInputRequest(request.Params))
	return answer.Elicitation, err
}

func (*session) RequestSampling(ctx context.Context, request mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	answer, err := ask(ctx, mcp.NewSamplingInputRequest(request.CreateMessageParams))
	return answer.Sampling, err
}

func (*session) ListRoots(ctx context.Context, _ mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	answer, err := ask(ctx, mcp.NewRootsInputRequest())
	return answer.Roots, err
}
