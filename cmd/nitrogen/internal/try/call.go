package try

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const (
	// mostRounds stops a server that asks for input without end.
	mostRounds = 100
	// handleArgument carries the session handle of a Nitrogen server.
	handleArgument = "session"
)

// toolCall is a tool's name and its arguments.
type toolCall struct {
	name      string
	arguments map[string]json.RawMessage
}

// inputRequest is something that a server needs before a call or a task can go on.
type inputRequest struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// call runs a tool to its end and prints the result.
func (sh *shell) call(ctx context.Context, call toolCall) error {
	result, err := sh.complete(ctx, call)
	if err == nil && result.Meta.Task != "" && call.name != cancelTool {
		result, err = sh.awaitByTool(ctx, result.Meta.Task)
	}
	sh.screen.endProgress()
	if err != nil {
		return err
	}
	result.show(sh.screen)
	if result.IsError || result.Meta.Approval != nil {
		return errShown
	}
	return nil
}

// complete takes a call through its rounds of questions, and through its task if it becomes one.
func (sh *shell) complete(ctx context.Context, call toolCall) (*reply, error) {
	first := object{"name": call.name, "arguments": sh.withHandle(call.arguments)}
	round := request{method: "tools/call", params: first, name: call.name, schema: sh.tools.find(call.name).InputSchema}
	for range mostRounds {
		result, err := sh.session.callTool(ctx, round, sh.interviewer.ask)
		if err != nil {
			return nil, err
		}
		sh.heed(result)
		switch result.ResultType {
		case "", "complete":
			return result, nil
		case "task":
			return sh.followTask(ctx, result.task)
		case "input_required":
		default:
			return nil, fmt.Errorf("the server sent a result of the unknown type %q", result.ResultType)
		}
		answers, err := sh.answerAll(ctx, result.InputRequests)
		if err != nil {
			return nil, err
		}
		round.params = maps.Clone(first)
		if len(answers) > 0 {
			round.params["inputResponses"] = answers
		}
		if result.RequestState != nil {
			round.params["requestState"] = result.RequestState
		}
	}
	return nil, fmt.Errorf("the server still asks for input after %d rounds", mostRounds)
}

// heed takes in what a Nitrogen server with a fixed list says about the session.
func (sh *shell) heed(result *reply) {
	sh.handle = cmp.Or(result.Meta.Handle, sh.handle)
	sh.tools.note(result.Meta.Tools, result.definitions())
}

// withHandle adds the session's handle, unless the person has given one.
func (sh *shell) withHandle(arguments map[string]json.RawMessage) map[string]json.RawMessage {
	all := map[string]json.RawMessage{}
	if sh.handle != "" {
		all[handleArgument] = jsonString(sh.handle)
	}
	maps.Copy(all, arguments)
	return all
}

// answerAll puts the questions to the person, in the order of their keys.
func (sh *shell) answerAll(ctx context.Context, requests map[string]inputRequest) (map[string]answer, error) {
	answers := map[string]answer{}
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		asked := requests[key]
		if asked.Method != methodElicit {
			return nil, fmt.Errorf("the server asks for %s, which nitrogen try does not answer", asked.Method)
		}
		var q question
		if err := json.Unmarshal(asked.Params, &q); err != nil {
			return nil, fmt.Errorf("cannot read the server's question: %w", err)
		}
		answers[key] = sh.interviewer.ask(ctx, q)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	return answers, nil
}
