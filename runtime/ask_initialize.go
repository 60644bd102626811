package runtime

// In the initialize era the server sends its questions as requests of its own,
// and the answers may reach any replica. So a question's id is random, and an
// answer goes through the store, sealed with that id, to the replica that waits.

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/seal"
)

// answer is a client's response to a request of the server's.
type answer struct {
	Result json.RawMessage          `json:"result,omitempty"`
	Error  *mcp.JSONRPCErrorDetails `json:"error,omitempty"`
}

// mailbox is where the answer to a question goes. Only its own client knows the
// id, and no other's answer could be addressed there even with it.
func (r *request) mailbox(id string) string { return digest("answer", r.key.Caller, r.client, id) }

// collectAnswers puts a round's questions to the client, and readies the request
// and the invocation for the next round. If it cannot, the outcome says why.
func (c *call) collectAnswers(ctx context.Context, r *request, in *invocation, asked outcome) (_ outcome, ok bool) {
	answers, err := c.server.putQuestions(ctx, r, asked.result.InputRequests)
	if err = cmp.Or(err, r.who.check()); err != nil {
		return outcome{result: toolError(fmt.Sprintf("%s did not finish: %v.", c.tool, err))}, false
	}
	in.InputResponses, in.RequestState, r.prepaid = answers, asked.result.RequestState, nil
	f := c.server.reread(ctx, r)
	return outcome{failure: f}, f == nil
}

// putQuestions asks the client, one question at a time.
func (s *Server) putQuestions(ctx context.Context, r *request, questions mcp.InputRequests) (mcp.InputResponses, error) {
	if len(questions) == 0 || r.peer == nil {
		return nil, errors.New("it asks to be called again later")
	}
	if err := s.streams.watch(ctx, s.store); err != nil {
		return nil, s.storeFailure(err)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	answers := mcp.InputResponses{}
	for _, key := range slices.Sorted(maps.Keys(questions)) {
		a, err := s.putQuestion(ctx, r, questions[key])
		if err != nil {
			return nil, err
		} else if a.Error != nil {
			return nil, fmt.Errorf("the client answered %s with the error %q", questions[key].Method, clip(a.Error.Message))
		}
		var response mcp.InputResponse
		if err := response.UnmarshalJSON(a.Result); err != nil {
			return nil, err
		}
		answers[key] = response
	}
	return answers, nil
}

func (s *Server) putQuestion(ctx context.Context, r *request, question mcp.InputRequest) (answer, error) {
	id, to := rand.Text(), r.peer
	arrived, stop := s.streams.await(r.mailbox(id))
	defer stop()
	message := mcp.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(id), Request: mcp.Request{Method: string(question.Method)}}
	switch question.Method {
	case mcp.MethodElicitationCreate:
		message.Params = question.Elicitation
	case mcp.MethodSamplingCreateMessage:
		message.Params = question.Sampling
	}
	if err := to.send(message); err != nil {
		return answer{}, err
	}
	select {
	case sealed := <-arrived:
		return seal.Open[answer]([]byte(id), "answer", sealed)
	case <-to.gone():
	case <-ctx.Done():
		_ = to.send(notification(string(mcp.MethodNotificationCancelled), map[string]any{"requestId": id})) // a courtesy
	}
	return answer{}, errors.New("its question got no answer")
}

// forward passes on a client's answer. One that nobody waits for is dropped.
func (s *Server) forward(ctx context.Context, x *exchange) *failure {
	id, _ := x.ID.Value().(string)
	sealed, err := seal.Close([]byte(id), "answer", x.answer)
	if err == nil {
		err = s.publish(ctx, event{Mailbox: x.mailbox(id), Answer: sealed})
	}
	if err != nil {
		return s.storeFailure(err)
	}
	return nil
}
