package try

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
)

// link carries messages to a server and back.
type link struct {
	transport.BidirectionalInterface
	// web is the same transport if it is HTTP, and otherwise nil.
	web *transport.StreamableHTTP
}

// dial makes the link. lost is called with the cause if a server on stdio ends.
func dial(cfg Config, screen *screen, lost func(error)) (link, error) {
	if cfg.URL == "" {
		server, err := startChild(cfg, screen, lost)
		if err != nil {
			return link{}, err
		}
		stdio := transport.NewIO(server, server, nil)
		transport.WithCommandLogger(slog.New(slog.DiscardHandler))(stdio)
		return link{BidirectionalInterface: stdio}, nil
	}
	headers := map[string]string{}
	for name, values := range cfg.Header {
		separator := ", "
		if name == "Cookie" {
			separator = "; "
		}
		headers[name] = strings.Join(values, separator)
	}
	web, err := transport.NewStreamableHTTP(cfg.URL,
		transport.WithHTTPHeaders(headers),
		transport.WithStreamableHTTPHost(cfg.Header.Get("Host")),
		transport.WithContinuousListening(), //nolint:staticcheck // some servers of the initialize era ask their questions on that stream
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)),
	)
	return link{web, web}, err
}

func (l link) close() {
	_ = l.Close() // the session is over, whatever the server makes of its end
}

// explain rewords a transport's error for the person, and marks it if the session cannot go on.
func explain(err error) error {
	if fatal, ok := errors.AsType[fatalError](err); ok {
		return fatal
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fatalError{fmt.Errorf("cannot reach the server: %w", failure.Err)}
	}
	switch {
	case errors.Is(err, transport.ErrSessionTerminated):
		return fatalError{errNotFound}
	case errors.Is(err, transport.ErrAuthorizationRequired):
		return errors.New("the server wants valid credentials (status 401); pass them with -H 'Authorization: Bearer TOKEN'")
	}
	return err
}
