package runtime

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
)

const (
	// answerTimeout is how long a question stays open.
	answerTimeout = 10 * time.Minute
	// maxRounds is how often one call may ask.
	maxRounds = 10
)

// dialogue is what a call has asked and been told. Between rounds its exported
// fields travel through the client, sealed, as the requestState.
type dialogue struct {
	Nonce   string
	Expires time.Time
	Round   int
	// Asked holds the id of each question of the last round, by its key.
	Asked map[string]string
	// Answers are by question id.
	Answers map[string]json.RawMessage `json:",omitempty"`
	// Own is the state of a handler that manages its rounds itself.
	Own   string `json:",omitempty"`
	Notes notes  `json:",omitzero"`

	open  mcp.InputRequests
	times map[string]int
}

// raw returns what a handler that manages its rounds itself is given.
func (d *dialogue) raw(responses mcp.InputResponses) mcp.MultiRoundTripParams {
	responses = maps.Clone(responses)
	maps.DeleteFunc(responses, func(key string, _ mcp.InputResponse) bool { return d.Asked[key] == "" })
	return mcp.MultiRoundTripParams{InputResponses: responses, RequestState: d.Own}
}

// binding is all that must be the same when the state comes back.
func (c *call) binding() string {
	key, client := c.request.key, ""
	if c.request.who != nil {
		client = c.request.who.Client
	}
	session, arguments := c.seen.session, ""
	if c.kind != kindResource { // whose arguments are in its name
		arguments = schema.Canonical(c.arguments)
	}
	if c.request.fresh && !c.seen.exists() {
		key.Session, session = "", sessionRecord{}
	}
	return digest(key.Caller, client, key.Session, session.ID, strconv.FormatUint(session.ResetAt, 10),
		c.kind.String(), c.name, arguments)
}

// seal puts the dialogue into the result of a round that asks.
func (c *call) seal(ctx context.Context, o outcome) outcome {
	secret, err := c.server.secret(ctx)
	if err != nil {
		return c.storeFailed(ctx, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	d := dialogue{
		Nonce: rand.Text(), Expires: time.Now().Add(answerTimeout), Round: c.dialogue.Round + 1,
		Answers: c.dialogue.Answers, Own: o.result.RequestState, Notes: c.notes,
	}
	for key, request := range o.result.InputRequests {
		id, idErr := questionID(key, request)
		put(&d.Asked, key, id)
		err = errors.Join(err, idErr)
	}
	if err == nil {
		o.result.RequestState, err = seal.Close(secret, c.binding(), d)
	}
	if err != nil {
		return c.failed(err)
	}
	if c.request.aside && c.notes.Handle != "" {
		o.result.RequestState = c.notes.Handle + handleSeparator + o.result.RequestState
	}
	return o
}

var failBadState = newFailure(http.StatusOK, mcp.INVALID_PARAMS,
	"The requestState has been altered, has expired, has been used, or belongs to another call. Repeat the call without it.")

// unseal takes up the dialogue of an earlier round, if there is one, with the new answers.
func (c *call) unseal(ctx context.Context) *failure {
	if c.RequestState == "" {
		return nil
	}
	secret, err := c.server.secret(ctx)
	if err != nil {
		return c.server.storeFailure(err)
	}
	sealed := c.RequestState[strings.LastIndex(c.RequestState, handleSeparator)+1:]
	d, err := seal.Open[dialogue](secret, c.binding(), sealed)
	if err != nil || time.Now().After(d.Expires) {
		return failBadState
	}
	for key, response := range d.raw(c.InputResponses).InputResponses {
		if answer, err := response.MarshalJSON(); err == nil {
			put(&d.Answers, d.Asked[key], answer)
		}
	}
	c.dialogue, c.notes = d, d.Notes
	return nil
}

// spendState lets the state of a round run the handler only once.
func (c *call) spendState(ctx context.Context) *failure {
	if c.RequestState == "" {
		return nil
	}
	// The window also covers a replica whose clock is behind.
	spent, err := c.server.load(ctx, Read{Spend: &Spend{Name: c.dialogue.Nonce, ID: rand.Text(), Limit: 1, Window: 2 * answerTimeout}})
	if err != nil {
		return c.server.storeFailure(err)
	} else if spent.RetryAfter > 0 {
		return failBadState
	}
	return nil
}

// secretKey holds the secret that seals dialogues, as if it were a caller's record.
var secretKey = Key{Caller: "secret"}

// secret returns the secret of all servers on the store, and makes it if there is
// none. It is read each time, so servers agree again after the store has lost it.
func (s *Server) secret(ctx context.Context) ([]byte, error) {
	ctx, cancel := storeContext(ctx)
	defer cancel()
	mine := []byte(rand.Text() + rand.Text())
	stored, swapped, err := s.store.Swap(ctx, Update{Key: secretKey, New: Records{Caller: mine}})
	if swapped {
		return mine, err
	}
	return stored.Caller, err
}
