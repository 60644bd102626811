package dialogue

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/inert"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
)

const (
	// ConfirmKey is the key of a confirmation among a round's questions, and the name of its one field.
	ConfirmKey = "confirm"
	// ConfirmSchema is the form of a confirmation.
	ConfirmSchema = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Yes, go ahead","default":false}},"required":["confirm"]}`
	// MaxConfirmation is the length in bytes of the longest message. None is ever cut.
	MaxConfirmation = 16 << 10
)

// ErrTooLong is the error of a message that is longer than [MaxConfirmation].
var ErrTooLong = fmt.Errorf("it must be confirmed, but there is too much to show (the limit is %d bytes)", MaxConfirmation)

// Confirmation returns the question with a message that is already inert.
func Confirmation(message string) (mcp.InputRequest, error) {
	if len(message) > MaxConfirmation {
		return mcp.InputRequest{}, ErrTooLong
	}
	return mcp.NewElicitationInputRequest(mcp.ElicitationParams{Message: message, RequestedSchema: json.RawMessage(ConfirmSchema)}), nil
}

// CannotConfirm is why a client that cannot ask gets no further.
const CannotConfirm = "the user must confirm it, and this client cannot ask them"

// About returns the question about a call, or the refusal of one that cannot be asked about.
func (r *Round) About(t *policy.Tool, sent json.RawMessage, facts policy.Facts) (mcp.InputRequests, error) {
	arguments, err := t.InputSchema.Effective(sent)
	if err != nil {
		return nil, reasons.NotRun(reasons.InvalidArguments, t, err)
	}
	question, err := Confirmation(describe(t, arguments, facts.Meets(t.Confirm.While)))
	if err != nil {
		return nil, reasons.NotRun(reasons.TooLongToShow, t, err)
	}
	questions := mcp.InputRequests{ConfirmKey: question}
	if r.CanAsk(questions) != nil {
		return nil, reasons.NotRun(reasons.CannotAsk, t, CannotConfirm)
	}
	return questions, nil
}

// describe returns the message that asks about a call. labels are those that are the cause, if any.
func describe(t *policy.Tool, arguments map[string]any, labels []string) string {
	lines := []string{"Allow " + inert.Text(string(t.Name)) + "?"}
	if len(labels) > 0 {
		lines[0] += " This conversation may hold " + strings.Join(labels, " and ") + " content."
	}
	if len(arguments) > 0 {
		lines = append(lines, strings.Join(inert.Arguments(arguments, t.InputSchema.Properties()), "\n"))
	}
	return strings.Join(lines, "\n\n")
}

// Summarise returns one line about a call, for its approver. It leaves room for the words of a confirmation around it.
func Summarise(subject string, t *policy.Tool, arguments map[string]any) (string, error) {
	summary := inert.Quote(subject) + " asks to run " + inert.Text(string(t.Name))
	if len(arguments) > 0 {
		summary += " with " + strings.Join(inert.Arguments(arguments, t.InputSchema.Properties()), ", ")
	}
	if len(summary) > MaxConfirmation-256 {
		return "", ErrTooLong
	}
	return summary, nil
}

// IsYes reports whether an answer from [Round.Input] is an explicit yes.
func IsYes(answer mcp.InputResponse) bool {
	if answer.Elicitation == nil || answer.Elicitation.Action != mcp.ElicitationResponseActionAccept {
		return false
	}
	content, _ := answer.Elicitation.Content.(json.RawMessage)
	var fields map[string]json.RawMessage
	return json.Unmarshal(content, &fields) == nil && string(fields[ConfirmKey]) == "true"
}

// Refused takes in the answer to the last round's confirmation, if it had one, and
// reports whether that was anything but a yes. With no answer, the person is asked again.
func (s *State) Refused() bool {
	if !s.Confirming {
		return false
	}
	id := s.Asked[ConfirmKey]
	if s.Answers[id] == nil {
		return false
	}
	answer, _ := decodeAnswer(s.Answers[id], mcp.MethodElicitationCreate)
	s.Confirmed = IsYes(answer)
	return !s.Confirmed
}
