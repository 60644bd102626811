package oauth_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-jose/go-jose/v4"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/oauth"
)

const (
	staff     = "https://staff.example"
	customers = "https://customers.example"
)

func tokenOf(t *testing.T, key *jose.JSONWebKey, issuer string, changes mt.Args) string {
	t.Helper()
	return sign(t, key, nil, with(mt.Args{"iss": issuer, "aud": resource, "sub": "ann"}, changes))
}

func TestIssuerIsChosenBeforeAnyKeyIsFetched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web, staffKey, customerKey := newMockWeb(t), newKey(t, "same"), newKey(t, "same")
		web.host(staff, staff, staffKey.Public())
		web.host(customers, customers, customerKey.Public())
		b := web.serve(oauth.Config{Issuer: staff, Resource: resource}, oauth.Config{Issuer: customers, Resource: resource})

		for range 5 {
			b.wantCaller(t, tokenOf(t, customerKey, customers, nil), "/ann via   []")
		}
		web.wantFetched(customers + "/keys")
		b.wantRefused(t, tokenOf(t, customerKey, "https://third.example", nil), `issuer is not accepted: \"https://third.example\"`)
		b.wantRefused(t, tokenOf(t, customerKey, "", mt.Args{"iss": nil}), "issuer is not accepted")
		web.wantFetched()

		b.wantRefused(t, tokenOf(t, customerKey, staff, nil), "not a JWT that the issuer signed")
		web.wantFetched(staff + "/keys")

		// The same subject at each issuer is two callers.
		b.bearing(tokenOf(t, staffKey, staff, nil)).Call("open", nil).Want(t, http.StatusOK, "done")
		b.bearing(tokenOf(t, customerKey, customers, nil)).Call("secret", nil).Want(t, http.StatusOK, "-32601")
	})
}

func TestIssuerThatIsDownAffectsOnlyItsOwnTokens(t *testing.T) {
	web, key := newMockWeb(t), newKey(t, "k")
	web.host(staff, staff)
	web.host(customers, customers, key.Public())
	b := web.serve(oauth.Config{Issuer: staff, Resource: resource}, oauth.Config{Issuer: customers, Resource: resource})
	web.put(staff+"/keys", nil)

	b.bearing(tokenOf(t, key, staff, nil)).Call("whoami", nil).Want(t, http.StatusServiceUnavailable)
	b.wantCaller(t, tokenOf(t, key, customers, nil), "/ann via   []")
	b.wantRefused(t, tokenOf(t, key, customers, mt.Args{"aud": "other"}), `reason="authentication: expected audience`)
}

func TestTokenCannotChooseItsKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const elsewhere = "https://elsewhere.example"
		web, own := newMockWeb(t), newKey(t, "k")
		web.host(staff, staff, newKey(t, "k").Public())
		web.host(elsewhere, elsewhere, own.Public())
		b := web.serve(oauth.Config{Issuer: staff, Resource: resource})
		for _, header := range []mt.Args{{"jku": elsewhere + "/keys"}, {"x5u": elsewhere + "/keys"}, {"jwk": own.Public()}} {
			b.wantRefused(t, sign(t, own, header, mt.Args{"iss": staff, "aud": resource, "sub": "ann"}), "not a JWT that the issuer signed")
			web.wantFetched(staff + "/keys")
		}
	})
}

func TestUnreadableKeyDoesNotSpoilTheOthers(t *testing.T) {
	web, key, future := newMockWeb(t), newKey(t, "k"), mt.Args{"kty": "future", "kid": "f"}
	web.host(staff, staff, future, key.Public())
	web.host(customers, customers, future)
	b := web.serve(oauth.Config{Issuer: staff, Resource: resource}, oauth.Config{Issuer: customers, Resource: resource})
	b.wantCaller(t, tokenOf(t, key, staff, nil), "/ann via   []")
	b.bearing(tokenOf(t, key, customers, nil)).Call("whoami", nil).Want(t, http.StatusServiceUnavailable)
}

func TestMetadataNamesEveryIssuer(t *testing.T) {
	web := newMockWeb(t)
	web.host(staff, staff)
	web.host(customers, customers)
	b := web.serve(
		oauth.Config{Issuer: staff, Resource: resource, Scopes: []string{"read", "audit"}},
		oauth.Config{Issuer: customers, Resource: resource, Scopes: []string{"read", "pay"}},
		oauth.Config{Issuer: customers, Resource: resource, Audience: "older"},
	)
	response := b.metadata().Do(http.MethodGet, "")
	response.Want(t, http.StatusOK, `"resource":"`+resource+`"`, `"authorization_servers":["`+staff+`","`+customers+`"]`,
		`"scopes_supported":["read","audit","pay"]`, `"bearer_methods_supported":["header"]`)
	mt.Equal(t, "type", response.Header.Get("Content-Type"), "application/json")
	mt.Equal(t, "origin", response.Header.Get("Access-Control-Allow-Origin"), "*")
	mt.Equal(t, "warnings", strings.Count(b.log.String(), "same resource"), 0)
	mt.Contains(t, b.guest.Call("whoami", nil).Header.Get("WWW-Authenticate"), `scope="read audit"`)
	b.metadata().Do(http.MethodPost, "").Want(t, http.StatusMethodNotAllowed)

	own := httptest.NewRecorder()
	b.server.MetadataHandler().ServeHTTP(own, httptest.NewRequest(http.MethodGet, "/", nil))
	mt.Equal(t, "on a mux of one's own", own.Body.String(), response.Body)

	serve(t).metadata().Do(http.MethodGet, "").Want(t, http.StatusNotFound)
}

func TestIssuersOfDifferentResourcesAreReported(t *testing.T) {
	web := newMockWeb(t)
	web.host(staff, staff)
	web.host(customers, customers)
	b := web.serve(oauth.Config{Issuer: staff, Resource: resource}, oauth.Config{Issuer: customers, Resource: "https://other.example"})
	for range 2 {
		b.metadata().Do(http.MethodGet, "").Want(t, http.StatusOK, `"resource":"`+resource+`"`, customers)
	}
	mt.Equal(t, "warnings", strings.Count(b.log.String(), "do not describe the same resource"), 1)
}

// documented is an authenticator of one's own that serves a document.
type documented string

func (documented) Authenticate(*http.Request) (*runtime.Caller, error) { return nil, nil }

func (d documented) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(d)))
	_, _ = fmt.Fprint(w, d)
}

func TestMetadataOfOnesOwnAuthenticatorIsKept(t *testing.T) {
	web := newMockWeb(t)
	web.host(customers, customers)
	tokens, err := web.authenticator(oauth.Config{Issuer: customers, Resource: resource})
	mt.Must(t, err)
	own, err := json.Marshal(mt.Args{"resource": resource, "resource_name": "Bank", "authorization_servers": []string{staff}})
	mt.Must(t, err)
	for document, want := range map[documented]string{
		documented(own): `{"authorization_servers":["` + staff + `","` + customers + `"],"resource":"` + resource + `","resource_name":"Bank"}`,
		"not JSON":      "not JSON",
	} {
		serve(t, runtime.WithAuthenticator(document, tokens)).metadata().Do(http.MethodGet, "").Want(t, http.StatusOK, want)
	}
}

func TestPreflightForTheMetadata(t *testing.T) {
	web := newMockWeb(t)
	web.host(staff, staff)
	web.host(customers, customers)
	first, second := oauth.Config{Issuer: staff, Resource: resource}, oauth.Config{Issuer: customers, Resource: resource}
	const asked = "authorization,mcp-protocol-version,mcp-session-id,x-conversation"
	for _, b := range []*bank{web.serve(first), web.serve(first, second)} {
		browser := b.metadata().With("Origin", "https://app.example")
		response := browser.With("Access-Control-Request-Method", "GET").With("Access-Control-Request-Headers", asked).Do(http.MethodOptions, "")
		response.Want(t, http.StatusNoContent)
		mt.Equal(t, "headers", response.Header.Get("Access-Control-Allow-Headers"), asked)
		mt.Equal(t, "origin", response.Header.Get("Access-Control-Allow-Origin"), "*")
		mt.Equal(t, "credentials", response.Header.Get("Access-Control-Allow-Credentials"), "")
		mt.Equal(t, "vary", response.Header.Get("Vary"), "Access-Control-Request-Headers")
		browser.With("Mcp-Session-Id", "s").Do(http.MethodGet, "").Want(t, http.StatusOK, staff)
	}
}
