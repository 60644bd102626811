package runtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// drainTimeout is how long a server whose context has ended waits for running calls.
const drainTimeout = 30 * time.Second

// Server is an MCP server. It may serve several transports at once.
type Server struct {
	config
	catalog       atomic.Pointer[catalog]
	needsSessions bool
	protocol      *protocol
	streams       *hub
	contended     keyLocks
	states        stateCache
	renewing      sync.Mutex

	mu       sync.RWMutex
	draining bool
	// requests and listeners count the calls and the streams in progress.
	requests, listeners sync.WaitGroup
	// aborted ends when a shutdown stops waiting.
	aborted context.Context
	abort   context.CancelFunc
}

// NewServer returns a server that gives name and version to its clients. Its
// error lists everything that is wrong with the options and the controllers.
func NewServer(name, version string, options ...Option) (*Server, error) {
	s := &Server{config: config{
		store: NewMemoryStore(defaultMaxSessions),
		ttl:   24 * time.Hour,
		log:   slog.Default(),
	}}
	var errs []error
	for _, option := range options {
		errs = append(errs, option(&s.config))
	}
	catalog, err := newCatalog(&s.config)
	if err := errors.Join(append(errs, err, s.checkDisclosure())...); err != nil {
		return nil, fmt.Errorf("nitrogen: %w", err)
	}
	s.catalog.Store(catalog)
	if s.auditHooks == nil {
		s.auditHooks = []AuditHook{LogAudit(s.log)}
	}
	s.needsSessions = catalog.needsSessions()
	if s.protocol, err = newProtocol(s, name, version); err != nil {
		return nil, fmt.Errorf("nitrogen: %w", err)
	}
	s.streams = newHub()
	s.aborted, s.abort = context.WithCancel(context.Background())
	for _, controller := range s.controllers {
		if watch := controller.NitrogenController().Watch; watch != nil {
			context.AfterFunc(s.aborted, watch(s.renewCatalog))
			s.renewCatalog() // its tools may have changed before we watched
		}
	}
	return s, nil
}

// renewCatalog takes in the transient tools that there are now.
func (s *Server) renewCatalog() {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	was := s.catalog.Load()
	now, err := was.renewed()
	if err != nil {
		s.log.Error("tools left out", "error", err)
	}
	s.catalog.Store(now)
	s.streams.deliverHere(&event{Key: everyoneKey, was: was, now: now})
}

// Shutdown refuses new requests, waits for running calls, and then closes the
// streams. If ctx ends first, it cancels the calls and returns ctx's error.
// Sessions stay in the store. The server cannot be used again.
//
// With a mounted [Server.Handler], call it before [net/http.Server.Shutdown],
// which would wait for the streams.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	defer s.abort()

	err := wait(ctx, &s.requests)
	s.streams.close()
	if err != nil {
		return err
	}
	return wait(ctx, &s.listeners)
}

// admit counts a request in group unless the server is shutting down. The
// context that it returns also ends when a shutdown stops waiting.
func (s *Server) admit(ctx context.Context, group *sync.WaitGroup) (_ context.Context, done func(), _ *failure) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.draining {
		return nil, nil, failShuttingDown
	}
	group.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(s.aborted, cancel)
	return ctx, func() {
		unlink()
		cancel()
		group.Done()
	}, nil
}

func wait(ctx context.Context, group *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
