package runtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/condition"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// Server is an MCP server. It may serve several transports at once.
type Server struct {
	config config
	log    *slog.Logger

	catalog atomic.Pointer[policy.Catalog]
	// renewing keeps one renewal of the catalogue from overwriting a later one.
	renewing sync.Mutex
	// needsSessions says that a request which names no session is refused.
	needsSessions bool

	tracker  *transport.Tracker
	protocol *wire.Protocol
	sessions *sessions
	hub      *notify.Hub
	// conditions is nil if no tool has a when= method.
	conditions *condition.Memory
}

// NewServer returns a server that gives name and version to its clients. Its
// error lists everything that is wrong with the options and the controllers.
func NewServer(name, version string, options ...Option) (*Server, error) {
	cfg := config{store: NewMemoryStore(defaultMaxSessions), ttl: 24 * time.Hour, log: slog.Default()}
	var errs []error
	for _, option := range options {
		errs = append(errs, option(&cfg))
	}
	catalog, errCatalog := newCatalog(&cfg)
	protocol, errProtocol := wire.NewProtocol(wire.Config{
		Name: name, Version: version, Lists: catalog.Present(), Options: cfg.mcpOptions, Log: cfg.log,
	})
	errs = append(errs, errCatalog, cfg.checkDisclosure(), errProtocol)
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("nitrogen: %w", err)
	}
	if cfg.auditHooks == nil {
		cfg.auditHooks = []AuditHook{LogAudit(cfg.log)}
	}

	s := &Server{
		config: cfg, log: cfg.log,
		needsSessions: !cfg.withoutSessions && !cfg.handles && catalog.NeedsSessions(),
		tracker:       transport.NewTracker(),
		protocol:      protocol,
		sessions:      newSessions(cfg.store, cfg.ttl, cfg.log),
	}
	s.catalog.Store(catalog)
	var observe func(*notify.Event)
	if len(catalog.Conditional()) > 0 {
		s.conditions = new(condition.Memory)
		observe = s.conditions.Observe
	}
	s.hub = notify.NewHub(cfg.store.Watch, observe)
	s.followTransientTools()
	return s, nil
}

// Shutdown refuses new requests, waits for running calls, and then closes the
// streams. If ctx ends first, it cancels the calls and returns ctx's error.
// Sessions stay in the store. The server cannot be used again.
//
// With a mounted [Server.Handler], call it before [net/http.Server.Shutdown],
// which would wait for the streams.
func (s *Server) Shutdown(ctx context.Context) error { return s.tracker.Shutdown(ctx, s.hub.Close) }

// watch makes sure that this replica gets the store's events.
func (s *Server) watch(ctx context.Context) error {
	if s.hub.Watching() {
		return nil
	}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	return s.hub.Watch(ctx)
}
