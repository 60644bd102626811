package oauth_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-jose/go-jose/v4"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/oauth"
)

const template = "https://login.example/{tenantid}/v2.0"

func issuerOf(tenant string) string { return strings.Replace(template, "{tenantid}", tenant, 1) }

// limited returns a public key as Entra lists it, with the issuer that may use it.
func limited(t *testing.T, key *jose.JSONWebKey, issuer string) mt.Args {
	data, err := json.Marshal(key.Public())
	mt.Must(t, err)
	listed := mt.Args{"issuer": issuer}
	mt.Must(t, json.Unmarshal(data, &listed))
	return listed
}

func TestIssuerTemplate(t *testing.T) {
	for name, test := range map[string]struct {
		config        oauth.Config
		keys, servers string
	}{
		"template":        {oauth.Config{Issuer: template}, "common", issuerOf("a") + `","` + issuerOf("b")},
		"no discovery":    {oauth.Config{Issuer: template, KeysURL: issuerOf("organizations") + "/keys"}, "organizations", issuerOf("a") + `","` + issuerOf("b")},
		"shared endpoint": {oauth.Config{Issuer: issuerOf("organizations")}, "organizations", issuerOf("organizations")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				web, shared, onlyB := newMockWeb(t), newKey(t, "shared"), newKey(t, "b")
				web.host(issuerOf(test.keys), template, limited(t, shared, template), limited(t, onlyB, issuerOf("b")))
				test.config.Resource, test.config.Tenants = resource, []string{"a", "b"}
				b := web.serve(test.config)
				b.metadata().Do(http.MethodGet, "").Want(t, http.StatusOK, `"authorization_servers":["`+test.servers+`"]`)
				token := func(key *jose.JSONWebKey, inIssuer string, tid any) string {
					return tokenOf(t, key, issuerOf(inIssuer), mt.Args{"tid": tid})
				}

				for _, other := range []string{"c", "A", "a/../c", "a/v2.0#", "{tenantid}", "common", "organizations", ""} {
					b.wantRefused(t, token(shared, other, other), "issuer is not accepted")
					b.wantRefused(t, token(shared, other, "a"), "issuer is not accepted")
				}
				web.wantFetched()

				b.wantCaller(t, token(shared, "a", "a"), "a/ann via   []")
				b.wantCaller(t, token(shared, "b", "b"), "b/ann via   []")
				b.wantCaller(t, token(onlyB, "b", "b"), "b/ann via   []")
				web.wantFetched(issuerOf(test.keys) + "/keys")
				b.wantRefused(t, token(shared, "a", "b"), "but its issuer is the tenant")
				b.wantRefused(t, token(shared, "a", "c"), "but its issuer is the tenant")
				b.wantRefused(t, token(shared, "a", nil), "no string in its claim")
				b.wantRefused(t, token(onlyB, "a", "a"), "not a JWT that the issuer signed")

				// A caller has its own tenant's issuer.
				ann := runtime.Identity{Issuer: issuerOf("a"), Tenant: "a", Subject: "ann"}
				mt.Must(t, b.server.RevokeTools(t.Context(), ann, "whoami"))
				b.bearing(token(shared, "a", "a")).Call("whoami", nil).Want(t, http.StatusOK, "-32601")
				b.wantCaller(t, token(shared, "b", "b"), "b/ann via   []")
			})
		})
	}
}

func TestTemplateNeedsItsTenants(t *testing.T) {
	web := newMockWeb(t)
	web.host(issuerOf("common"), template)
	web.host(issuerOf("a"), template)
	web.host("https://other.example/common/v2.0", template)
	for _, test := range []struct {
		issuer  string
		tenants []string
		want    string
	}{
		{template, nil, "list those that you accept in Tenants"},
		{issuerOf("common"), nil, "list those that you accept in Tenants"},
		{template, []string{"*"}, "not a tenant's id"},
		{template, []string{"common"}, "not a tenant's id"},
		{template, []string{"contoso.onmicrosoft.com"}, "not a tenant's id"},
		{issuerOf("a"), []string{"a", "b"}, "spells the issuer"},
		{"https://other.example/common/v2.0", []string{"a"}, "spells the issuer"},
		{"https://{tenantid}.example", []string{"a"}, "Issuer must be an https URL"},
	} {
		_, err := web.authenticator(oauth.Config{Issuer: test.issuer, Resource: resource, Tenants: test.tenants})
		mt.Contains(t, fmt.Sprint(err), test.want)
	}
}

func TestTenantsOfOneIssuer(t *testing.T) {
	i := start(t, oauth.Config{TenantClaim: "org_id", Tenants: []string{"a", "b"}})
	i.wantCaller(t, i.sign(i.key.Load(), mt.Args{"org_id": "b"}), "b/ann via   []")
	i.wantRefused(t, i.sign(i.key.Load(), mt.Args{"org_id": "c", "tid": "a"}), "not one of the Tenants")
}

func TestRevocationMustBeAbleToMatchAToken(t *testing.T) {
	web := newMockWeb(t)
	for _, issuer := range []string{staff, customers, issuerURL} {
		web.host(issuer, issuer)
	}
	web.host(issuerOf("common"), template)
	server := web.serve(
		oauth.Config{Issuer: staff, Resource: resource},
		oauth.Config{Issuer: customers, Resource: resource, TenantClaim: "org"},
		oauth.Config{Issuer: issuerURL, Resource: resource, Tenants: []string{"a"}},
		oauth.Config{Issuer: template, Resource: resource, Tenants: []string{"a", "b"}},
	).server
	for _, test := range []struct{ issuer, tenant, want string }{
		{staff, "", "<nil>"},
		{customers, "any", "<nil>"},
		{issuerURL, "a", "<nil>"},
		{issuerOf("b"), "b", "<nil>"},
		{"", "", "has no issuer and no tenant, so it matches no caller"},
		{staff + "/", "", `callers have the issuer "` + staff + `" and no tenant`},
		{staff, "a", `callers have the issuer "` + staff + `" and no tenant`},
		{customers, "", `callers have the issuer "` + customers + `" and a tenant`},
		{issuerURL, "b", `callers have the issuer "` + issuerURL + `" and the tenant "a"`},
		{issuerOf("b"), "a", `callers have the issuer "` + issuerOf("b") + `" and the tenant "b"`},
	} {
		err := server.RevokeTools(t.Context(), runtime.Identity{Issuer: test.issuer, Tenant: test.tenant, Subject: "ann"}, "whoami")
		mt.Contains(t, fmt.Sprint(err), test.want)
	}
}
