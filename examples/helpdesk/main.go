// Command helpdesk is a support desk that agents use through MCP. Its agent reads what
// strangers have written, and can send mail and money. The guards in desk.go bound what
// that text can make it do.
package main

//go:generate go tool nitrogen generate

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/nitrogen/nitrogen/runtime"
)

func main() {
	httpAddr := flag.String("http", "", "serve HTTP at `ADDR`/mcp, such as 127.0.0.1:8080, instead of stdio")
	flag.Parse()
	if err := run(*httpAddr); err != nil {
		slog.Error("helpdesk failed", "error", err)
		os.Exit(1)
	}
}

func run(httpAddr string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	srv, err := newServer(newOffice())
	if err != nil {
		return err
	}
	if httpAddr != "" {
		return srv.ListenAndServe(ctx, httpAddr)
	}
	return srv.ServeStdio(ctx)
}

func newServer(o *office) (*runtime.Server, error) {
	return runtime.NewServer("helpdesk", "1.0.0", runtime.WithControllers(&Desk{o}), runtime.WithSessionHeader("X-Session-Id"))
}
