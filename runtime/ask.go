package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

var (
	// ErrInputRequired says that the client must be asked first. The handler
	// returns it, and runs again from the top when the answer has come.
	ErrInputRequired = elicit.ErrInputRequired
	// ErrDeclined says that the person declined a question. The error of one that was dismissed or left unanswered wraps it.
	ErrDeclined error = &publicError{reason: policy.Declined, text: "the user declined"}
	// ErrCannotAsk says that the client does not take that kind of question.
	ErrCannotAsk = elicit.ErrCannotAsk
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
	if ctx.round == nil {
		return zero, elicit.ErrNotRunning
	}
	question := zero.NitrogenQuestion()
	key := ctx.round.NextKey(question.Name)
	form := mcp.ElicitationParams{Message: message, RequestedSchema: json.RawMessage(question.Schema)}
	answers, err := ctx.Input(mcp.InputRequests{key: mcp.NewElicitationInputRequest(form)})
	if err != nil {
		return zero, err
	}
	if reason := elicit.Refusal(answers[key]); reason != "" {
		return zero, notAgreed(reason)
	}
	content, _ := answers[key].Elicitation.Content.(json.RawMessage)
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
	if e.round == nil {
		return nil, elicit.ErrNotRunning
	}
	return e.round.Input(requests)
}

// askForMCPGo is the [wire.Asker] of a mounted handler, which expects to wait for its answer. It can in the
// initialize era. Otherwise it gets [ErrInputRequired], and runs again.
func (c *call) askForMCPGo(ctx context.Context, question mcp.InputRequest) (mcp.InputResponse, error) {
	r, key := c.request, c.round.NextKey(string(question.Method))
	questions := c.round.Adapt(mcp.InputRequests{key: question})
	if r.message.Modern || r.job != nil || c.writer.Withholds() {
		answers, err := c.round.Input(questions)
		return answers[key], err
	}
	if err := errors.Join(c.round.CanAsk(questions), r.server.hub.Watch(ctx)); err != nil {
		return mcp.InputResponse{}, err
	}
	answers, err := r.relay().Ask(ctx, r.message.Peer, questions)
	return answers[key], err
}

// questions returns the outcome of a round that asks. own is the state of a
// handler that manages its rounds itself.
func (c *call) questions(ctx context.Context, requests mcp.InputRequests, own string) *outcome {
	requests = c.round.Adapt(requests)
	if forPage := c.round.ForPage(requests); forPage != nil {
		requests = mcp.InputRequests{forPage.Key: requests[forPage.Key]} // any others are asked in the next round
	} else if err := c.round.CanAsk(requests); err != nil {
		return c.request.failed(ctx, c.tool, err)
	}
	c.warnOfSecrets(requests)
	if c.round.Earlier().Round >= elicit.MaxRounds {
		return c.request.failed(ctx, c.tool, Errorf("%s has asked for input %d times, and was given up on", c.tool, elicit.MaxRounds))
	}
	return &outcome{Outcome: wire.Questions(requests, own), reason: policy.Asked}
}

// warnOfSecrets logs, once for each tool, that a form asks for a credential.
func (c *call) warnOfSecrets(requests mcp.InputRequests) {
	field := elicit.SecretField(requests)
	if field == "" {
		return
	}
	if _, hasWarned := c.request.server.askedForSecret.LoadOrStore(c.tool.Name, true); !hasWarned {
		c.request.server.log.Warn("a form asks for a password or a token, which MCP forbids since the client sees it; send the person to a URL instead",
			"tool", c.tool.Name, "field", field)
	}
}

func (c *call) elicitation() elicit.Call {
	r := c.request
	return elicit.Call{View: &r.view, Client: r.sender.Owner.Client, In: &c.in, Task: r.taskRef()}
}

// resumeDialogue opens the state of the call's earlier round, if it has come with one.
func (c *call) resumeDialogue(ctx context.Context) *wire.Failure {
	if c.in.RequestState == "" {
		return nil
	}
	earlier, badState := c.elicitation().Resume(ctx)
	*c.round.Earlier() = earlier
	c.notes = earlier.Notes
	return badState
}

// sealQuestions puts the dialogue so far into the outcome of a round that asks.
func (c *call) sealQuestions(ctx context.Context, o *outcome) *outcome {
	if c.intent == nil && c.reviewed != nil {
		if refusal := c.identify(ctx); refusal != nil {
			return refusal
		}
	}
	soFar := *c.round.Earlier()
	soFar.Confirming = o.reason == policy.AskedToConfirm
	soFar.Unpaid = !c.mayHaveRun() && !soFar.IsPaid()
	soFar.Link = false
	if forPage := c.round.ForPage(o.Result.InputRequests); forPage != nil {
		return c.postQuestion(ctx, forPage, o.Result.InputRequests, soFar)
	}
	if err := c.elicitation().Suspend(ctx, soFar, o.Result, c.notes); err != nil {
		return c.refuseIf(ctx, err)
	}
	// This comes last, since an answer belongs to the question as its author wrote it.
	if c.changed != "" {
		o.Result.InputRequests = elicit.SayWhyAgain(o.Result.InputRequests, c.changed)
	}
	return o
}

// spendState lets the state of an earlier round be used only once.
func (c *call) spendState(ctx context.Context) *outcome {
	return c.refuseIf(ctx, c.round.Spend(ctx, &c.request.view))
}

func (r *request) relay() elicit.Relay {
	return elicit.Relay{Hub: r.server.hub, Caller: r.sender.Session.Key.Caller, Client: r.sender.label()}
}

// collectAnswers puts a round's questions to a client of the initialize era, and
// checks the session again for the next round. If it cannot, the outcome says why.
func (c *call) collectAnswers(ctx context.Context, asked *outcome) (mcp.MultiRoundTripParams, *outcome) {
	r := c.request
	next := mcp.MultiRoundTripParams{RequestState: asked.Result.RequestState}
	if err := r.server.hub.Watch(ctx); err != nil {
		return next, c.unfinished(r.server.sessions.Failure(err))
	}
	responses, err := r.relay().Ask(ctx, r.message.Peer, asked.Result.InputRequests)
	if err != nil {
		return next, c.unfinished(err)
	}
	if refusal := c.checkSession(ctx, readAgain); refusal != nil {
		return next, refusal
	}
	next.InputResponses = responses
	return next, nil
}

// unfinished returns the outcome of a call whose questions have come to nothing.
func (c *call) unfinished(err error) *outcome {
	text := fmt.Sprintf("%s did not finish: %v.", c.tool, err)
	if id := c.round.Task(); id != "" {
		text += fmt.Sprintf(" Its task %s waits for the answer; call %s to be asked again.", id, wire.AwaitTool)
	}
	return &outcome{Outcome: wire.ToolError(text)}
}

// forwardAnswer passes a client's answer on to the replica whose call waits for it.
func (r *request) forwardAnswer(ctx context.Context) wire.Reply {
	event, err := r.relay().Forward(r.message)
	if err != nil {
		return wire.InvalidParams("The response cannot be read: " + err.Error()).Reply("")
	}
	if err := r.server.sessions.Publish(ctx, event); err != nil {
		return r.server.sessions.Failure(err).Reply(r.message.ID)
	}
	return wire.Accepted
}
