package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// session is mcp-go's view of the client of one request. mcp-go itself keeps
// nothing from one request to the next, since any replica may get the next.
type session struct {
	log *slog.Logger
	// request and tools are nil in the session that a session hook is given, which
	// has described instead.
	request   *Request
	tools     Tools
	described *Session
	// sent, if set, is told of each notification that has been passed on.
	sent func(method string)

	// Few requests have notifications from mcp-go, so these are made on first use.
	opening       sync.Once
	notifications chan mcp.JSONRPCNotification
	forwarding    sync.WaitGroup
}

func (s *session) describe() Session {
	if s.tools == nil {
		return *s.described
	}
	return s.tools.Session()
}

func (s *session) SessionID() string { return s.describe().ID }
func (*session) Initialized() bool   { return true }

// mcp-go calls these on the way to a reply. The runtime stores what must be kept.
func (*session) Initialize()                                  {}
func (*session) SetLogLevel(mcp.LoggingLevel)                 {}
func (*session) SetClientInfo(mcp.Implementation)             {}
func (*session) SetClientCapabilities(mcp.ClientCapabilities) {}

func (s *session) GetLogLevel() mcp.LoggingLevel {
	return cmp.Or(mcp.LoggingLevel(s.describe().LogLevel), mcp.LoggingLevelError)
}

func (s *session) GetClientInfo() mcp.Implementation { return s.handshake().ClientInfo }

func (s *session) GetClientCapabilities() mcp.ClientCapabilities { return s.handshake().Capabilities }

// maxHandshakeBytes bounds what is kept of a client's initialize.
const maxHandshakeBytes = 4 << 10

// encodeHandshake leaves out what can be large, such as icons, if the whole does not fit.
func encodeHandshake(params mcp.InitializeParams) []byte {
	data, err := json.Marshal(params)
	if err == nil && len(data) <= maxHandshakeBytes {
		return data
	}
	brief := mcp.InitializeParams{
		ClientInfo: mcp.Implementation{Name: Clip(params.ClientInfo.Name), Version: Clip(params.ClientInfo.Version)},
	}
	data, _ = json.Marshal(brief) // strings always encode
	return data
}

// IsHandshake tells what encodeHandshake makes from a session's record.
func IsHandshake(stored []byte) bool {
	var members struct{ ClientInfo json.RawMessage }
	return json.Unmarshal(stored, &members) == nil && members.ClientInfo != nil
}

func (s *session) handshake() mcp.InitializeParams { return ClientInfo(s.request, s.describe()) }

// notificationBacklog is how many notifications may wait. mcp-go refuses any more.
const notificationBacklog = 100

func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification {
	s.opening.Do(func() {
		if s.request == nil {
			return // mcp-go tells the sender that the nil channel is blocked
		}
		backlog := notificationBacklog
		if s.request.Listens() {
			backlog = 4 // it is held for as long as the stream, and carries only the acknowledgement
		}
		s.notifications = make(chan mcp.JSONRPCNotification, backlog)
		s.forwarding.Go(s.forward)
	})
	return s.notifications
}

// forward passes notifications on until it gets an empty one.
func (s *session) forward() {
	for n := <-s.notifications; n.JSONRPC != ""; n = <-s.notifications {
		if err := s.send(n); err != nil {
			s.log.Warn("notification not sent", "method", n.Method, "error", err)
		}
		if s.sent != nil {
			s.sent(n.Method)
		}
	}
}

func (s *session) send(n mcp.JSONRPCNotification) error {
	message, err := json.Marshal(n)
	if err != nil || s.request.Peer == nil {
		return err
	}
	return s.request.Peer.Send(message)
}

// finish waits until what was sent has been passed on. The channel stays open,
// since a handler's goroutine may still send to it.
func (s *session) finish() {
	s.opening.Do(func() {})
	if s.notifications != nil {
		s.notifications <- mcp.JSONRPCNotification{}
		s.forwarding.Wait()
	}
}

// A handler that was written for mcp-go asks its client through its session.

// Asker puts one question to the client of a running handler.
type Asker func(ctx context.Context, question mcp.InputRequest) (mcp.InputResponse, error)

type askerKey struct{}

// WithAsker returns a context in which mcp-go's RequestElicitation and the like go to the asker.
func WithAsker(ctx context.Context, asker Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, asker)
}

func ask(ctx context.Context, question mcp.InputRequest) (mcp.InputResponse, error) {
	asker, isSet := ctx.Value(askerKey{}).(Asker)
	if !isSet {
		return mcp.InputResponse{}, errors.New("only a mounted tool's handler can ask through mcp-go; use runtime.Ask")
	}
	answer, err := asker(ctx, question)
	if err != nil {
		return answer, err
	}
	// It is decoded afresh, into the types that mcp-go would have given.
	encoded, err := json.Marshal(answer)
	var decoded mcp.InputResponse
	err = errors.Join(err, decoded.UnmarshalJSON(encoded), decoded.DecodeFor(question.Method))
	return decoded, err
}

func (*session) RequestElicitation(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	answer, err := ask(ctx, mcp.NewElicitationInputRequest(request.Params))
	return answer.Elicitation, err
}

func (*session) RequestSampling(ctx context.Context, request mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	answer, err := ask(ctx, mcp.NewSamplingInputRequest(request.CreateMessageParams))
	return answer.Sampling, err
}

func (*session) ListRoots(ctx context.Context, _ mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	answer, err := ask(ctx, mcp.NewRootsInputRequest())
	return answer.Roots, err
}
