package wire

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// outgoing is a notification or, with an ID, a request of the server's.
type outgoing struct {
	JSONRPC string `json:"jsonrpc"`
	ID      string `json:"id,omitempty"`
	Method  string `json:"method"`
	Params  any    `json:"params,omitempty"`
}

func (o outgoing) send(to Peer) error {
	o.JSONRPC = mcp.JSONRPC_VERSION
	message, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return to.Send(message)
}

// streamParams are those of the notifications that a stream carries.
type streamParams struct {
	Meta map[string]json.RawMessage `json:"_meta,omitempty"`
	URI  string                     `json:"uri,omitempty"`
}

// tag marks a notification as one of a subscriptions/listen, if there is one.
func tag(subscription ID) map[string]json.RawMessage {
	if subscription == "" {
		return nil
	}
	return map[string]json.RawMessage{mcp.MetaKeySubscriptionID: json.RawMessage(subscription)}
}

var listNotifications = []struct {
	list   policy.Lists
	method string
}{
	{policy.ToolList, mcp.MethodNotificationToolsListChanged},
	{policy.PromptList, mcp.MethodNotificationPromptsListChanged},
	{policy.ResourceList, mcp.MethodNotificationResourcesListChanged},
}

// SendListChanged sends one notification for each of the lists. subscription is
// the id of a subscriptions/listen, or empty.
func SendListChanged(to Peer, changed policy.Lists, subscription ID) (err error) {
	for _, n := range listNotifications {
		if changed&n.list == 0 {
			continue
		}
		message := outgoing{Method: n.method}
		if subscription != "" {
			message.Params = streamParams{Meta: tag(subscription)}
		}
		err = errors.Join(err, message.send(to))
	}
	return err
}

// SendResourceUpdated tells a subscriber to read a resource again.
func SendResourceUpdated(to Peer, uri string, subscription ID) error {
	return outgoing{Method: mcp.MethodNotificationResourceUpdated, Params: streamParams{tag(subscription), uri}}.send(to)
}

// SendQuestion sends a question as a request of the server's, as the initialize era has it.
func SendQuestion(to Peer, id string, question mcp.InputRequest) error {
	message := outgoing{ID: id, Method: string(question.Method)}
	switch question.Method {
	case mcp.MethodElicitationCreate:
		params := *cmp.Or(question.Elicitation, new(mcp.ElicitationParams))
		if params.Mode == mcp.ElicitationModeURL && params.ElicitationID == "" {
			params.ElicitationID = rand.Text() // this era requires one, and the next has none
		}
		message.Params = params
	case mcp.MethodSamplingCreateMessage:
		message.Params = question.Sampling
	}
	return message.send(to)
}

// SendCancelled withdraws a request of the server's.
func SendCancelled(to Peer, id string) error {
	return outgoing{Method: string(mcp.MethodNotificationCancelled), Params: map[string]string{"requestId": id}}.send(to)
}
