package wire

// The direct way. It accepts only messages that mcp-go would, and leaves the rest
// to mcp-go, which says what is wrong with them. A differential test in package
// runtime holds the two ways to the same answers.

import (
	"context"
	"encoding/json"
	"mime"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// wellFormed reports whether the request is a tools/list or a tools/call with
// nothing wrong or unusual about it. For a call it returns the invocation.
func (r *Request) wellFormed() (in Invocation, ok bool) {
	if r.irregular || r.size.BeyondFloat() || !r.hasKnownEra() || r.Header != nil && !r.hasHeadersInOrder() {
		return in, false
	}
	if r.Method == mcp.MethodToolsList {
		return in, true
	}
	in = Invocation{Kind: policy.KindTool, Name: r.Name, Arguments: r.Arguments, Meta: r.decodeMeta}
	in.RequestState = r.RequestState
	if r.task != nil && json.Unmarshal(r.task, new(mcp.TaskParams)) != nil {
		return in, false
	}
	if r.inputResponses != nil {
		var responses mcp.InputResponses
		if json.Unmarshal(r.inputResponses, &responses) != nil {
			return in, false
		}
		in.InputResponses = responses
	}
	return in, r.Calls() && r.Name != ""
}

func (r *Request) hasKnownEra() bool {
	if r.Modern {
		return r.capable && mcp.IsValidProtocolVersion(r.version)
	}
	return r.version == "" || mcp.IsValidProtocolVersion(r.version) && !isModern(r.version)
}

func (r *Request) hasHeadersInOrder() bool {
	if !isJSON(HeaderValue(r.Header, "Content-Type")) || !HasKnownVersion(r.Header) {
		return false
	}
	if !r.Modern {
		return true
	}
	name := func() (string, bool) { return r.Name, true }
	return HeaderValue(r.Header, versionHeader) == r.version && HeaderValue(r.Header, lastEventIDHeader) == "" &&
		mcp.ValidateStandardHeadersFunc(r.Header.Get, r.version, r.Method, name) == nil
}

func isJSON(contentType string) bool {
	if contentType == "application/json" {
		return true
	}
	mediaType, _, err := mime.ParseMediaType(contentType)
	return err == nil && mediaType == "application/json"
}

// decodeMeta returns the _meta of a well-formed request, or nil if it has none.
func (r *Request) decodeMeta() *mcp.Meta {
	r.decoding.Do(func() {
		if r.meta != nil {
			r.decodedMeta = new(mcp.Meta)
			_ = r.decodedMeta.UnmarshalJSON(r.meta) // wellFormed has ruled out what fails
		}
	})
	return r.decodedMeta
}

func (p *Protocol) answerDirectly(ctx context.Context, r *Request, in Invocation, tools Tools) Reply {
	direct := &directContext{Context: ctx, protocol: p, session: session{request: r, tools: tools, log: p.log}}
	defer direct.session.finish()
	if !r.Calls() {
		return p.encoder.list(r, tools.List(direct, policy.KindTool))
	}
	outcome := tools.Invoke(direct, in)
	if outcome.Failure != nil {
		return outcome.Failure.Reply(r.ID)
	}
	if outcome.Task != nil {
		return p.encoder.result(r, outcome.Task)
	}
	return p.encoder.call(r, outcome.Result)
}

// directContext gives a handler what mcp-go would have put in its context: the
// server, the session and the request's era. Few handlers look, so those are made
// on first use.
type directContext struct {
	context.Context
	protocol *Protocol
	session  session

	making sync.Once
	values context.Context
}

func (c *directContext) Value(key any) any {
	if !isKeyOfMCPGo(key) {
		return c.Context.Value(key)
	}
	c.making.Do(func() {
		c.values = c.protocol.core.WithContext(c.protocol.inCore, &c.session)
		c.values = server.WithRequestProtocolInfo(c.values, c.session.request.protocolInfo())
	})
	return c.values.Value(key)
}

func (r *Request) protocolInfo() *server.RequestProtocolInfo {
	info := &server.RequestProtocolInfo{Modern: r.Modern, ProtocolVersion: r.version}
	if r.Modern {
		meta := r.decodeMeta()
		info.ClientInfo = meta.ClientInfo()
		info.ClientCapabilities = meta.ClientCapabilities()
		info.LogLevel = meta.LogLevel()
	}
	return info
}

// mcpGoKeys are the context keys of those three values. They are private to
// mcp-go, so they are learned by watching its getters ask for them.
var mcpGoKeys = func() []any {
	spy := &keySpy{Context: context.Background()}
	server.ServerFromContext(spy)
	server.ClientSessionFromContext(spy)
	server.RequestProtocolInfoFromContext(spy)
	return spy.keys
}()

func isKeyOfMCPGo(key any) bool { return slices.Contains(mcpGoKeys, key) }

type keySpy struct {
	context.Context
	keys []any
}

func (s *keySpy) Value(key any) any {
	s.keys = append(s.keys, key)
	return nil
}
