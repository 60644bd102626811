package runtime_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
)

type next = func(context.Context) error

func TestMiddleware(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var order []string
		inner := func(ctx context.Context, next next) error { return next(ctx) }
		c := r.start(runtime.WithMiddleware(
			func(ctx context.Context, call runtime.Call, next next) error {
				value, _ := note.Get(runtime.FromContext(ctx))
				order = append(order, fmt.Sprint(call.Tool, " ", call.Session != "", " ", value, " ", string(call.Arguments)))
				return next(ctx)
			},
			func(ctx context.Context, _ runtime.Call, next next) error { return inner(ctx, next) },
		)).connect()
		c.WantRefused("secret")
		c.WantError("act", mt.Args{"bad": 1}, "bad")
		c.Call("act", r.Do(func(ctx execution) { note.Set(ctx, "kept") }))
		c.Call("public", nil)
		mt.Equal(t, "seen", strings.Join(order, "; "), `act true  {"script":1}; public true kept `)

		for want, test := range map[string]struct {
			handler error
			inner   func(context.Context, next) error
		}{
			"did not run the handler": {nil, func(context.Context, next) error { return nil }},
			"only once":               {nil, func(ctx context.Context, next next) error { return cmp.Or(next(ctx), next(ctx)) }},
			"vetoed":                  {nil, func(ctx context.Context, next next) error { return errors.Join(next(ctx), errors.New("vetoed")) }},
			"boom":                    {errBoom, func(ctx context.Context, next next) error { _ = next(ctx); return nil }},
			"internal error":          {nil, func(context.Context, next) error { panic("x") }},
		} {
			inner = test.inner
			c.WantError("unlock", r.Run(func(execution) error { return test.handler }), want)
			c.WantRefused("secret")
		}
	})
}

func TestMaskedErrors(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		c := r.start(runtime.WithMaskedErrors()).connect()
		fails := func(err error) string {
			return c.WantError("act", r.Run(func(execution) error { return err }), "").Text
		}
		mt.Equal(t, "masked", fails(errors.New("dsn=secret")), "Tool 'act' failed with an internal error.")
		mt.Contains(t, r.log.String(), "dsn=secret")
		mt.Equal(t, "public", fails(fmt.Errorf("dsn=secret: %w", runtime.Errorf("no account %d", 7))), "no account 7")
		c.WantError("act", mt.Args{"bad": 1}, "bad: is not a known argument")
	})
}

func TestNumberBeyondFloat64IsAToolError(t *testing.T) {
	eachWay(t, func(_ *testing.T, r *rig) {
		r.connect().WantError("act", `{"script":1e999999}`, "script: is a number with more than")
	})
}

func TestArgumentsThatMCPGoDoesNotSeeCannotBeSmuggled(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Legacy).Initialize()
		r.Do(func(execution) { t.Error("the handler ran") })
		for _, params := range []string{
			`"name":"act","arguments":{},"arguments":{"script":1}`, `"name":"act","Arguments":{"script":1}`,
			`"name":"public","NAME":"act","arguments":{"script":1}`, `"name":"act"},"params":{"arguments":{"script":1}`,
		} {
			raw.Do(http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+params+`}}`).Want(t, http.StatusOK, "-32600")
		}
	})
}
