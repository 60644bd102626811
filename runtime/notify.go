package runtime

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"
)

func notification(method string, params map[string]any) mcp.JSONRPCNotification {
	n := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	n.Method, n.Params.AdditionalFields = method, params
	return n
}

// tagged marks a notification as one of a subscriptions/listen, if there is one.
func tagged(n mcp.JSONRPCNotification, subscription mcp.RequestId) mcp.JSONRPCNotification {
	if !subscription.IsNil() {
		n.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: subscription}
	}
	return n
}

// sendListChanged sends one notification for each of the lists.
func sendListChanged(to sender, changed lists, subscription mcp.RequestId) (err error) {
	for _, k := range kinds[:kindTemplate] {
		if changed&k.list != 0 {
			method := "notifications/" + k.member + "/list_changed"
			var message mcp.JSONRPCMessage = struct {
				JSONRPC string `json:"jsonrpc"`
				Method  string `json:"method"`
			}{mcp.JSONRPC_VERSION, method}
			if !subscription.IsNil() {
				message = tagged(notification(method, nil), subscription)
			}
			err = errors.Join(err, to.send(message))
		}
	}
	return err
}

// sender is a way to a client.
type sender interface {
	send(mcp.JSONRPCMessage) error
}

// announce tells of changes that no commit has: those of a call that opened the
// gate or asked, and then did not run or could not be stored.
func (s *Server) announce(ctx context.Context, r *request, changed lists) {
	if changed == 0 {
		return
	}
	r.checkPeer()
	if err := s.publish(ctx, r.changeEvent(changed, r.session.ID)); err != nil {
		s.log.Error("streams not told of a change", "error", err)
	}
	s.tellPeer(r, changed)
}

// checkPeer forgets an HTTP client that has gone, so that its other streams get
// the notification instead.
func (r *request) checkPeer() {
	if r.peer != nil && r.local == nil {
		select {
		case <-r.peer.gone():
			r.peer = nil
		default:
		}
	}
}

func (s *Server) tellPeer(r *request, changed lists) {
	if r.carriesNotifications() {
		if err := sendListChanged(r.peer, changed, mcp.RequestId{}); err != nil {
			s.log.Error("notification not sent", "error", err)
		}
	}
}

func (r *request) changeEvent(changed lists, sessionID string) event {
	e := event{Key: r.key, Changed: changed, SessionID: sessionID}
	if r.carriesNotifications() {
		e.Told = r.client
	}
	return e
}
