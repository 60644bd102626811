// Command banking is a small bank that agents use through MCP. Each session
// sees only the tools that it may use now.
package main

//go:generate go tool nitrogen generate

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nitrogen/nitrogen/runtime"
)

var (
	httpAddr  = flag.String("http", "", "serve HTTP at `ADDR`/mcp, such as 127.0.0.1:8080, instead of stdio")
	printCode = flag.Bool("code", false, "print a user's current one-time code and exit")
	codeUser  = flag.String("user", "demo", "the `NAME` whose code -code prints")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		slog.Error("banking failed", "error", err)
		os.Exit(1)
	}
}

func run() error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	}
	if *printCode {
		code, err := currentCode(*codeUser, time.Now())
		if err == nil {
			fmt.Println(code)
		}
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	db := new(memoryDatabase)
	srv, err := runtime.NewServer("bank", "1.0.0",
		runtime.WithControllers(Public{}, &Auth{&Directory{db}}, &Accounts{db}),
		runtime.WithSessionHeader("X-Session-Id"),
	)
	if err != nil {
		return err
	}
	if *httpAddr != "" {
		return srv.ListenAndServe(ctx, *httpAddr)
	}
	return srv.ServeStdio(ctx)
}
