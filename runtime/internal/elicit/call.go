package elicit

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/disclosure"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// BadState answers a requestState that cannot be used.
var BadState = wire.InvalidParams(
	"The requestState has been altered, has expired, has been used, or belongs to another call. Repeat the call without it.")

// Call is what the state of a round is bound to.
type Call struct {
	View *session.View
	// Client is the caller's application, if it is known.
	Client string
	In     *wire.Invocation
	// Task is the ref of the task whose round it is, or "". Such a state never leaves its replica.
	Task string
}

// keys returns the secret that encrypts a state, and what the state is bound to:
// the caller, the session as it is since its last reset, the tool and the arguments.
func (c Call) keys(ctx context.Context) (secret []byte, binding string, err error) {
	if c.Task != "" {
		return []byte(c.Task), "task", nil // a task outlives its session
	}
	key, session := c.View.Name.Key, &c.View.Facts.State.Session
	if c.View.Name.IsNew() && !c.View.Facts.State.Exists() {
		key.Session = "" // the next round gets another handle, since this one was never given out
	}
	arguments := ""
	if c.In.Kind != policy.KindResource { // whose arguments are in its name
		arguments = schema.Canonical(c.In.Arguments)
	}
	binding = seal.Digest("round", key.Caller, c.Client, key.Session, session.ID, strconv.FormatUint(session.ResetAt, 10),
		c.In.Kind.String(), c.In.Name, arguments)
	secret, err = c.View.Sessions.Store.Secret(ctx, c.View.Records)
	return secret, binding, err
}

// Resume returns the state of the call's earlier round, with the new answers.
// It refuses a state that was altered, has expired, or belongs to another call.
func (c Call) Resume(ctx context.Context) (State, *wire.Failure) {
	secret, binding, err := c.keys(ctx)
	if err != nil {
		return State{}, c.View.Sessions.Failure(err)
	}
	_, sealed := SplitHandle(c.In.RequestState)
	state, err := seal.Decrypt[State](secret, binding, sealed)
	if err != nil || time.Now().After(state.Expires) {
		return State{}, BadState
	}
	if state.Answers == nil {
		state.Answers = map[string]json.RawMessage{}
	}
	for key, response := range state.asked(c.In.InputResponses) {
		answer, err := response.MarshalJSON()
		if err == nil {
			state.Answers[state.Asked[key]] = answer
		}
	}
	return state, nil
}

// Suspend puts the state so far into the result of a round that asks.
func (c Call) Suspend(ctx context.Context, state State, asks *mcp.CallToolResult, notes disclosure.Notes) error {
	state, err := state.Asking(asks.InputRequests)
	if err != nil {
		return err
	}
	state.Nonce, state.Expires = rand.Text(), time.Now().Add(Timeout)
	state.Own, state.Notes = asks.RequestState, notes
	secret, binding, err := c.keys(ctx)
	if err != nil {
		return err
	}
	asks.RequestState, err = seal.Encrypt(secret, binding, state)
	if c.View.Name.ByOtherHandle && notes.Handle != "" {
		asks.RequestState = joinHandle(notes.Handle, asks.RequestState)
	}
	return err
}

// Spend lets the state of an earlier round be used only once. It returns [BadState] if it has been.
func (r *Round) Spend(ctx context.Context, view *session.View) error {
	if r.IsFirst() || r.Earlier().spent {
		return nil
	}
	s := r.Earlier()
	s.spent = true
	// The lifetime also covers a replica whose clock is behind.
	nonce := kv.Write{Key: kv.Key{Kind: "nonce", Owner: s.Nonce}, Value: []byte("used"), TTL: 2 * Timeout}
	txn := kv.Txn{If: []kv.Condition{{Key: nonce.Key}}, Writes: []kv.Write{nonce}, Guest: view.Name.Key.Caller == ""}
	result, err := view.Sessions.Store.Commit(ctx, txn)
	if err == nil && !result.Committed {
		return BadState
	}
	return err
}
