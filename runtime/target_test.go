package runtime_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/apikey"
)

var withoutIssuer = runtime.Identity{Subject: "ann"}

func TestIdentityThatMatchesNobodyIsAnError(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.way = modernHeader
		server, ctx := r.start(r.withKeys()).server, t.Context()
		for _, target := range []runtime.Target{withoutIssuer, &withoutIssuer, &runtime.Caller{Identity: withoutIssuer}} {
			for _, err := range []error{
				server.RevokeTools(ctx, target, "public"),
				server.RestoreTools(ctx, target, "public"),
				server.Refresh(ctx, target),
				server.ResourceUpdated(ctx, target, "x://any"),
			} {
				mt.Contains(t, fmt.Sprint(err), "has no issuer", `callers have the issuer "apikey" and no tenant, or the issuer "apikey" and the tenant "other"`)
			}
		}
		for _, wrong := range []runtime.Identity{{Issuer: "APIKey", Subject: "ann"}, {Issuer: apikey.Issuer, Tenant: "typo", Subject: "ann"}} {
			mt.Contains(t, fmt.Sprint(server.RevokeTools(ctx, wrong, "public")), "matches no caller")
		}
		c := r.as("ann", "s")
		c.Call("public", nil)

		mt.Must(t, server.RevokeTools(ctx, runtime.Identity{Issuer: "another server's", Subject: "ann"}, "public"))
		mt.Must(t, server.RevokeTools(ctx, ann, "public"))
		c.WantRefused("public")
	})
}

// issuerless is an authenticator of one's own, whose one caller has no issuer.
type issuerless struct{}

func (issuerless) Authenticate(*http.Request) (*runtime.Caller, error) {
	return &runtime.Caller{Identity: withoutIssuer}, nil
}

func TestCallersWithoutAnIssuerCanBeRevoked(t *testing.T) {
	asAnn := func(ctx context.Context) context.Context {
		return runtime.ContextWithCaller(ctx, &runtime.Caller{Identity: withoutIssuer})
	}
	overStdio := func(r *rig) *mt.Client {
		return mt.Pipe(r.t, func(ctx context.Context, in io.Reader, out io.Writer) error {
			return r.server.ServeStream(asAnn(ctx), in, out)
		}, mt.Legacy)
	}
	for name, test := range map[string]func(*rig) (*mt.Client, context.Context){
		"no authenticator": func(r *rig) (*mt.Client, context.Context) {
			return overStdio(r.start()), r.t.Context()
		},
		"one's own authenticator beside keys": func(r *rig) (*mt.Client, context.Context) {
			return r.start(r.withKeys(), runtime.WithAuthenticator(issuerless{})).join(mt.Modern, "s"), r.t.Context()
		},
		"the context's caller beside keys": func(r *rig) (*mt.Client, context.Context) {
			return overStdio(r.start(r.withKeys())), asAnn(r.t.Context())
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				r.way = modernHeader
				c, ctx := test(r)
				c.Call("public", nil)
				mt.Must(t, r.server.RevokeTools(ctx, withoutIssuer, "public"))
				c.WantRefused("public")
				c.Call("act", r.Run(func(ctx execution) error { return r.server.RestoreTools(ctx, ctx.Caller().Identity, "public") }))
				c.Call("public", nil)
			})
		})
	}
}

func TestCallerWithoutAnIssuerCanBeRevokedOnceItHasBeenServed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		local := runtime.Caller{Identity: runtime.Identity{Subject: "local"}}
		served := func() string {
			var output mt.Log
			mt.Must(t, r.server.ServeStream(runtime.ContextWithCaller(t.Context(), &local), strings.NewReader(callLine(1, "public", nil)), &output))
			return output.String()
		}
		r.start(r.withKeys())
		mt.Contains(t, fmt.Sprint(r.server.RevokeTools(t.Context(), local.Identity, "public")), "matches no caller")
		mt.Contains(t, served(), "done")
		mt.Must(t, r.server.RevokeTools(t.Context(), local.Identity, "public"))
		mt.Contains(t, served(), "not enabled")
	})
}
