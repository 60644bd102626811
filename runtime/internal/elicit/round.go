// Package elicit lets a handler ask its client. A handler that asks ends its
// round, and runs again from the top when the answers have come. What was asked and
// answered so far travels between the rounds, sealed, as the requestState.
package elicit

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
)

// Package runtime exports and documents these.
var (
	ErrInputRequired = errors.New("the call needs input from the client")
	ErrCannotAsk     = errors.New("the client cannot be asked")
)

// ErrNotRunning is the error of a question from anything but a running handler.
var ErrNotRunning = errors.New("only a running handler can ask")

// Round is one run of a handler. It is safe for concurrent use.
type Round struct {
	// Client says what the client can be asked.
	Client policy.Capabilities
	Pages  Pages
	// earlier is nil until it is needed. Most calls have one round and no guard, and never need it.
	earlier atomic.Pointer[State]

	mu     sync.Mutex
	closed bool
	open   mcp.InputRequests
	// forPage are the confirmations that the client cannot take.
	forPage []Confirmation
	// times counts how often the handler has asked each kind of question.
	times map[string]int
	// agreed says that a confirmation from code has had a yes.
	agreed bool
}

// Earlier returns what the earlier rounds left. It does not change while the handler runs.
func (r *Round) Earlier() *State {
	if r.earlier.Load() == nil {
		r.earlier.CompareAndSwap(nil, new(State))
	}
	return r.earlier.Load()
}

// noState is shared by all rounds, and must not be changed.
var noState State

// peek is Earlier for reading only. It makes no state.
func (r *Round) peek() *State { return cmp.Or(r.earlier.Load(), &noState) }

// IsFirst reports whether no round has come before this one.
func (r *Round) IsFirst() bool { return r.peek().Round == 0 }

// Approval returns [State.Approval].
func (r *Round) Approval() string { return r.peek().Approval }

// Task returns [State.Task].
func (r *Round) Task() string { return r.peek().Task }

// NoteYes records that a confirmation from code has had a yes.
func (r *Round) NoteYes() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.agreed = true
}

// HasYes reports whether the person has said yes to the call, or to a confirmation from its code.
func (r *Round) HasYes() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.agreed || r.peek().Confirmed
}

// NextKey tells apart the times that one run asks the same kind of question.
func (r *Round) NextKey(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.times == nil {
		r.times = map[string]int{}
	}
	r.times[name]++
	if r.times[name] == 1 {
		return name
	}
	return name + "#" + strconv.Itoa(r.times[name])
}

// Input returns the answers to the requests. If any is missing, it notes those
// questions as open and returns [ErrInputRequired].
func (r *Round) Input(requests mcp.InputRequests) (mcp.InputResponses, error) {
	return r.input(requests, r.CanAsk)
}

func (r *Round) input(requests mcp.InputRequests, canAsk func(mcp.InputRequests) error) (mcp.InputResponses, error) {
	answers, unanswered := mcp.InputResponses{}, mcp.InputRequests{}
	for key, request := range r.Adapt(requests) {
		id, err := questionID(key, request)
		if err != nil {
			return nil, err
		}
		answer, ok := decodeAnswer(r.peek().Answers[id], request.Method)
		if ok {
			answers[key] = answer
		} else {
			unanswered[key] = request
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, ErrNotRunning
	}
	if len(unanswered) == 0 {
		return answers, nil
	}
	if err := canAsk(unanswered); err != nil {
		return nil, err
	}
	// The map is replaced, since Open has handed it out.
	maps.Copy(unanswered, r.open)
	r.open = unanswered
	return nil, ErrInputRequired
}

// Open returns the questions that the handler has asked and that have no answer yet.
func (r *Round) Open() mcp.InputRequests {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open
}

// Restart lets a handler ask what its before= method has asked, and get the same answers.
func (r *Round) Restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.times = nil
}

// Reset forgets what a before= method has asked and been told, so that it can run again.
func (r *Round) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.times, r.open, r.forPage, r.agreed = nil, nil, nil, false
}

// Drop forgets the open questions, so that a failure ends the call although the handler had asked.
func (r *Round) Drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = nil
}

// Close refuses whatever is asked later.
func (r *Round) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

// questionID changes with any detail of a question. Of a URL only the site counts,
// since a handler makes a new one in each round if it has a random part.
func questionID(key string, request mcp.InputRequest) (string, error) {
	if form := request.Elicitation; form != nil && form.Mode == mcp.ElicitationModeURL {
		link, err := url.Parse(form.URL)
		if err != nil {
			return "", err
		}
		return seal.Digest(key, form.Mode, strings.ReplaceAll(form.Message, form.URL, ""), link.Scheme, link.Host), nil
	}
	encoded, err := json.Marshal(request)
	return seal.Digest(key, string(encoded)), err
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
