package transport

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Serve serves routes until ctx ends or the tracker has been shut down. It then
// calls shutdown, which has 30 seconds, and closes the connections.
func (h *HTTP) Serve(ctx context.Context, listener net.Listener, routes http.Handler, shutdown func(context.Context) error) error {
	web := &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(h.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	case <-h.Tracker.Stopped().Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DrainTimeout)
	defer cancel()
	err = errors.Join(err, shutdown(ctx))

	// The replies are written; this lets net/http flush them. It would wait five
	// seconds for a connection that has sent nothing, so its error is no fault.
	ctx, cancel = context.WithTimeout(ctx, time.Second)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		err = errors.Join(err, web.Close())
	}
	return err
}
