package wire

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// Config is what a [Protocol] needs to know of its server.
type Config struct {
	Name, Version string
	// Lists are those that the server has.
	Lists policy.Lists
	// Extensions are those that the server speaks itself.
	Extensions []string
	// Options are the user's, for mcp-go's server.
	Options []server.ServerOption
	Log     *slog.Logger
}

// Protocol answers the requests of one server.
type Protocol struct {
	log        *slog.Logger
	encoder    encoder
	extensions []string
	// observed says that the user has hooks, tracing or logging inside mcp-go.
	// Every message must then go that way.
	observed bool

	core      *server.MCPServer
	http      *server.StreamableHTTPServer
	userHooks *server.Hooks
	// inCore is a context in which server.ServerFromContext gives core.
	inCore context.Context
}

// viewsExtension is the name of MCP Apps among capabilities.
const viewsExtension = "io.modelcontextprotocol/ui"

// ExtensionsOf returns the extensions that a catalogue's tools need.
func ExtensionsOf(catalog *policy.Catalog) (extensions []string) {
	if catalog.Builtin(AwaitTool) != nil {
		extensions = append(extensions, TasksExtension)
	}
	if catalog.HasSkills() {
		extensions = append(extensions, skillsExtension)
	}
	if catalog.HasViews() {
		extensions = append(extensions, viewsExtension)
	}
	return extensions
}

// NewProtocol sets up both ways. Its error names each option that cannot work.
func NewProtocol(config Config) (*Protocol, error) {
	observed, err := vetOptions(config.Options)
	if err != nil {
		return nil, err
	}
	options := slices.Concat(config.Options, capabilities(config.Lists))
	p := &Protocol{
		log: config.Log, observed: observed, extensions: config.Extensions, core: server.NewMCPServer(config.Name, config.Version, options...),
	}
	p.userHooks = p.core.GetHooks()

	probed := p.core
	if observed {
		// The user's tracer and logger must not see a request that no client sent.
		probed = server.NewMCPServer(config.Name, config.Version, append(options, server.WithTracer(nil), server.WithLogger(nil))...)
	}
	if err := p.probe(probed); err != nil {
		return nil, err
	}
	return p, p.attach(config.Lists)
}

func capabilities(lists policy.Lists) []server.ServerOption {
	options := []server.ServerOption{server.WithToolCapabilities(true), server.WithLogging()}
	options = append(options, server.WithLegacyServerInitiatedRequests()) //nolint:staticcheck // it lets ask.go turn such a request into a round
	if lists&policy.PromptList != 0 {
		options = append(options, server.WithPromptCapabilities(true), server.WithCompletions())
	}
	if lists&policy.ResourceList != 0 {
		options = append(options, server.WithResourceCapabilities(true, true), server.WithCompletions())
	}
	return options
}

// probe sends mcp-go an initialize, to learn two things that it has no getter for:
// how it describes the server, and how it puts itself in a handler's context.
func (p *Protocol) probe(core *server.MCPServer) error {
	hooks := new(server.Hooks)
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		p.inCore = ctx
		p.encoder.serverInfo = result.ServerInfo
	})
	server.WithHooks(hooks)(core)
	core.HandleMessage(context.Background(), []byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}`))
	if p.inCore == nil {
		return errors.New("mcp-go did not answer initialize; this version of it cannot be used")
	}
	meta, err := json.Marshal(map[string]mcp.Implementation{mcp.MetaKeyServerInfo: p.encoder.serverInfo})
	p.encoder.meta = meta
	return err
}

// Answer returns the reply to a request that is within the limits. It takes one
// of the two ways, and never both.
func (p *Protocol) Answer(ctx context.Context, r *Request, service Service) Reply {
	if r.Method == mcp.MethodNotificationCancelled && r.ID == "" {
		// The transports act on these. With no session id, mcp-go would match on the
		// request id alone, and cancel another client's call.
		return Accepted
	}
	if r.Modern && r.badLogLevel && r.ID != "" {
		return InvalidParams("The log level in _meta is not one of the protocol's.").Reply(r.ID)
	}
	if r.IsAboutTask() && slices.Contains(p.extensions, TasksExtension) && r.hasSoundEnvelope() {
		return p.answerAboutTask(ctx, r, service)
	}
	if r.isAboutSkills() && slices.Contains(p.extensions, skillsExtension) && r.hasSoundEnvelope() {
		return p.answerAboutSkills(ctx, r, service)
	}
	if !p.observed {
		if in, ok := r.wellFormed(); ok {
			return p.answerDirectly(ctx, r, in, service)
		}
	}
	return p.answerThroughMCPGo(ctx, r, service)
}

// handshakeExtensions returns those of the server's extensions that work before 2026-07-28.
func (p *Protocol) handshakeExtensions() []string {
	return slices.DeleteFunc(slices.Clone(p.extensions), func(name string) bool { return name != viewsExtension && name != skillsExtension })
}

// advertise adds extensions to any of the user's.
func advertise(can *mcp.ServerCapabilities, extensions []string) {
	if len(extensions) == 0 {
		return
	}
	all := map[string]any{}
	for _, name := range extensions {
		all[name] = struct{}{}
		if name == skillsExtension {
			all[name] = skillsSettings{DirectoryRead: true}
		}
	}
	maps.Copy(all, can.Extensions)
	can.Extensions = all
}

// KeepsHandshakes reports whether code of the user's may ask mcp-go about a client
// of the initialize era. The runtime must then keep [Session.Handshake].
func (p *Protocol) KeepsHandshakes() bool { return p.observed }

// SessionBegan runs the user's hooks for a protocol session that has begun.
func (p *Protocol) SessionBegan(ctx context.Context, s Session) {
	p.userHooks.RegisterSession(ctx, &session{described: &s, log: p.log})
}

// SessionEnded runs the user's hooks for a protocol session that its client has ended.
func (p *Protocol) SessionEnded(ctx context.Context, s Session) {
	p.userHooks.UnregisterSession(ctx, &session{described: &s, log: p.log})
}
