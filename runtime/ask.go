package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

var (
	// ErrInputRequired says that the client must be asked first. The handler
	// returns it, and runs again from the top when the answer has come.
	ErrInputRequired = errors.New("the call needs input from the client")
	// ErrDeclined says that the person declined or dismissed a question.
	ErrDeclined error = &publicError{"declined", "the user declined", nil}
	// ErrCannotAsk says that the client does not take that kind of question.
	ErrCannotAsk = errors.New("the client cannot be asked")
)

// Question is a struct with an //mcp:question directive. `nitrogen generate` writes
// its one method; if a type lacks it, add the directive and run `go generate`.
type Question interface {
	NitrogenQuestion() wiring.Question
}

// Ask has the person fill in a T. Return any error that it gives.
//
// The first time it gives [ErrInputRequired]: the handler's grants are dropped,
// the client asks, and the handler runs again. So ask before doing anything that
// must happen once. An answer counts only for the very same message, so put in
// the message whatever the person is agreeing to.
func Ask[T Question](ctx *ExecutionContext, message string) (T, error) {
	var zero T
	question := zero.NitrogenQuestion()
	key := ctx.call.nextKey(question.Name)
	answers, err := ctx.Input(mcp.InputRequests{key: mcp.NewElicitationInputRequest(
		mcp.ElicitationParams{Message: message, RequestedSchema: json.RawMessage(question.Schema)})})
	if err != nil {
		return zero, err
	}
	answer := answers[key].Elicitation
	if answer.Action != mcp.ElicitationResponseActionAccept {
		return zero, ErrDeclined
	}
	content, _ := answer.Content.(json.RawMessage)
	value, err := schema.New(question.Schema).Bind(content, func() any { return new(T) })
	if err != nil {
		return zero, Errorf("the user's answer does not fit the question: %s", schema.Problems(err))
	}
	return *value.(*T), nil
}

// Input is [Ask] for any number of elicitation, sampling and roots requests at
// once. It returns an answer for each key, decoded for its request but not
// validated. The content of an elicitation is a [json.RawMessage].
func (e *ExecutionContext) Input(requests mcp.InputRequests) (mcp.InputResponses, error) {
	c := e.call
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readOnly || c.returned {
		return nil, errors.New("only a running handler can ask")
	}
	answers, open := mcp.InputResponses{}, mcp.InputRequests{}
	for key, request := range requests {
		id, err := questionID(key, request)
		if err != nil {
			return nil, err
		}
		if answer, ok := decodeAnswer(c.dialogue.Answers[id], request.Method); ok {
			answers[key] = answer
		} else {
			open[key] = request
		}
	}
	if len(open) == 0 {
		return answers, nil
	}
	if err := c.canAsk(open); err != nil {
		return nil, err
	}
	maps.Copy(open, c.dialogue.open)
	c.dialogue.open = open
	return nil, ErrInputRequired
}

// nextKey tells apart the times that one run asks the same question.
func (c *call) nextKey(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	put(&c.dialogue.times, name, c.dialogue.times[name]+1)
	if n := c.dialogue.times[name]; n > 1 {
		return name + "#" + strconv.Itoa(n)
	}
	return name
}

func (c *call) openQuestions() mcp.InputRequests {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dialogue.open
}

// dropQuestions makes a failure end the call, though the handler had asked.
func (c *call) dropQuestions() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dialogue.open = nil
}

func (c *call) asking() bool { return len(c.openQuestions()) > 0 }

// questions returns the outcome of a round that asks. own is the state of a
// handler that manages its rounds itself.
func (c *call) questions(requests mcp.InputRequests, own string) outcome {
	if err := c.canAsk(requests); err != nil {
		return c.failed(err)
	}
	if c.dialogue.Round >= maxRounds {
		return c.failed(Errorf("%s has asked for input %d times, and was given up on", c.tool, maxRounds))
	}
	result := &mcp.CallToolResult{Content: []mcp.Content{}}
	result.ResultType, result.InputRequests, result.RequestState = mcp.ResultTypeInputRequired, requests, own
	return outcome{result: result, reason: "asked for input"}
}

// questionID changes with any detail of a question.
func questionID(key string, request mcp.InputRequest) (string, error) {
	encoded, err := json.Marshal(request)
	return digest(key, string(encoded)), err
}

func decodeAnswer(data json.RawMessage, method mcp.MCPMethod) (answer mcp.InputResponse, ok bool) {
	if len(data) == 0 || data[0] != '{' || answer.UnmarshalJSON(data) != nil || answer.DecodeFor(method) != nil {
		return answer, false
	}
	if answer.Elicitation != nil {
		answer.Elicitation.Content, _ = schema.Cut(data, "content") // no number goes through float64
		return answer, answer.Elicitation.Action != ""
	}
	return answer, true
}

// cannotAsk is the capability that the client lacks, and its mode if it has one.
type cannotAsk struct{ capability, mode string }

func (c cannotAsk) Error() string {
	return fmt.Sprintf("%v: it does not support %s", ErrCannotAsk, c.capability)
}

func (c cannotAsk) Unwrap() error { return ErrCannotAsk }

func (c cannotAsk) failure() *failure {
	modes := map[string]struct{}{}
	if c.mode != "" {
		modes[c.mode] = struct{}{}
	}
	return &failure{http.StatusBadRequest, mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, "The call needs the client's " + c.capability + " capability.",
		map[string]map[string]map[string]struct{}{"requiredCapabilities": {c.capability: modes}}}
}

func (c *call) canAsk(requests mcp.InputRequests) error {
	can := c.client
	if !c.request.modern && c.request.peer == nil {
		can = profile{}
	}
	for _, request := range requests {
		needs, has := cannotAsk{"elicitation", mcp.ElicitationModeForm}, can.Forms
		switch {
		case request.Method == mcp.MethodSamplingCreateMessage:
			needs, has = cannotAsk{capability: "sampling"}, can.Sampling
		case request.Method == mcp.MethodListRoots:
			needs, has = cannotAsk{capability: "roots"}, can.Roots
		case request.Elicitation != nil && request.Elicitation.Mode == mcp.ElicitationModeURL:
			needs.mode, has = mcp.ElicitationModeURL, can.URLs
		}
		if !has {
			return &publicError{"cannot ask", needs.Error(), needs}
		}
	}
	return nil
}
