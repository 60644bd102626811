package try

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// probeTimeout bounds the wait for server/discover on stdio, where an older server may ignore it.
const probeTimeout = 5 * time.Second

// greeting is the result of server/discover or of initialize.
type greeting struct {
	Capabilities struct {
		Tools *struct{} `json:"tools"`
	} `json:"capabilities"`

	SupportedVersions []string `json:"supportedVersions"`
	Meta              struct {
		ServerInfo mcp.Implementation `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta"`

	ProtocolVersion string             `json:"protocolVersion"`
	ServerInfo      mcp.Implementation `json:"serverInfo"`
}

// open begins a session at 2026-07-28 if the server will, and otherwise with initialize.
func (s *session) open(ctx context.Context) error {
	if err := s.link.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	refusal := s.probe(ctx)
	ignored := s.link.web == nil && errors.Is(refusal, errSilent)
	if _, fatal := errors.AsType[fatalError](refusal); refusal == nil || ctx.Err() != nil || fatal && !ignored {
		return refusal
	}
	err := s.initialize(ctx)
	if _, refused := errors.AsType[*protocolError](err); refused && ignored {
		return s.discover(ctx) // the server was only slow to start
	}
	if errors.Is(err, transport.ErrLegacySSEServer) {
		// mcp-go hides the status of a refused initialize, so the first refusal says more.
		return refusal
	}
	return err
}

// probe is the first try of server/discover.
func (s *session) probe(ctx context.Context) error {
	if s.link.web == nil {
		ctx, cancel := withPatience(ctx, probeTimeout)
		defer cancel()
		return s.discover(ctx)
	}
	err := s.discover(ctx)
	if errors.Is(err, errNotFound) {
		return errors.New("there is no MCP endpoint at this URL (status 404); its path is often /mcp")
	}
	return err
}

func (s *session) discover(ctx context.Context) error {
	s.setVersion(mcp.ProtocolVersion20260728)
	var result greeting
	if err := s.sendBrief(ctx, request{method: "server/discover"}, &result); err != nil {
		return err
	}
	if !slices.Contains(result.SupportedVersions, s.version) {
		return fmt.Errorf("the server speaks only %q", result.SupportedVersions)
	}
	s.server = result.Meta.ServerInfo
	s.hasTools = result.Capabilities.Tools != nil
	return nil
}

func (s *session) initialize(ctx context.Context) error {
	s.setVersion("")
	params := object{"protocolVersion": mcp.LATEST_LEGACY_PROTOCOL_VERSION, "clientInfo": s.client, "capabilities": s.capabilities()}
	var result greeting
	if err := s.sendBrief(ctx, request{method: "initialize", params: params}, &result); err != nil {
		return err
	}
	if result.ProtocolVersion == "" {
		return errors.New("the reply to initialize names no protocol version")
	}
	s.setVersion(result.ProtocolVersion)
	s.server = result.ServerInfo
	s.hasTools = result.Capabilities.Tools != nil
	return s.notify(ctx, "notifications/initialized", nil)
}

func (s *session) setVersion(version string) {
	s.version = version
	if s.link.web != nil {
		s.link.web.SetProtocolVersion(version)
	}
}
