package runtime_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

type Door struct{}

// Unlock would carry the directive mcp:tool.
func (Door) Unlock(ctx *runtime.ExecutionContext) (string, error) {
	ctx.EnableTools("enter")
	return "unlocked", nil
}

// Enter would carry the directive mcp:tool hidden.
func (Door) Enter(context.Context) (string, error) { return "welcome", nil }

// NitrogenController is what `nitrogen generate` writes for those directives.
func (d Door) NitrogenController() wiring.Controller {
	return wiring.Controller{Tools: []wiring.Tool{
		{Name: "unlock", Handler: wiring.CallNoInput(d.Unlock)},
		{Name: "enter", Hidden: true, Handler: wiring.CallNoInput(d.Enter)},
	}}
}

func callOnce(srv *runtime.Server, tool string) {
	request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q}}`, tool)
	if err := srv.ServeStream(context.Background(), strings.NewReader(request), os.Stdout); err != nil {
		fmt.Println(err)
	}
}

// Each stream is a session of its own, so the second finds the door locked.
func ExampleServer_ServeStream() {
	srv, err := runtime.NewServer("door", "1.0.0", runtime.WithControllers(Door{}), runtime.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		fmt.Println(err)
		return
	}
	callOnce(srv, "unlock")
	callOnce(srv, "enter")
	// Output:
	// {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}
	// {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"unlocked"}]}}
	// {"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Tool 'enter' is not enabled for the current session state."}}
}

func ExampleWithDefaultVisibleTools() {
	_, err := runtime.NewServer("door", "1.0.0", runtime.WithControllers(Door{}), runtime.WithDefaultVisibleTools("enter"))
	fmt.Println(err)
	// Output:
	// nitrogen: WithDefaultVisibleTools: tool "enter" is declared hidden, and this option only narrows
}

func ExampleServer_RevokeTools() {
	audit := func(_ context.Context, e runtime.AuditEvent) { fmt.Println("audit:", e.Kind, e.Reason, e.Names) }
	srv, err := runtime.NewServer("door", "1.0.0", runtime.WithControllers(Door{}), runtime.WithAudit(audit))
	if err == nil {
		err = srv.RevokeTools(context.Background(), runtime.Everyone, "unlock")
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	callOnce(srv, "unlock")
	// Output:
	// audit: revocation revoke for all sessions [unlock]
	// audit: refusal revoked []
	// {"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Tool 'unlock' is not enabled for the current session state."}}
}
