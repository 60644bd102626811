// Package oauth makes a server an OAuth 2.1 resource server, as the MCP
// authorization specification describes it, for access tokens that are JWTs.
package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/internal/bearer"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// Config says whose tokens to accept.
type Config struct {
	// Issuer is the authorization server, exactly as its tokens' iss spells it.
	Issuer string
	// Resource is the URL at which clients reach this server, such as
	// "https://bank.example/mcp".
	Resource string
	// Audience is what a token's aud must hold. The default is Resource.
	Audience string
	// Scopes are those that clients are told to ask for.
	Scopes []string
	// RolesClaim is the claim that holds the roles, or a path to it with dots, such
	// as "realm_access.roles". The default is "roles".
	RolesClaim string
	// TenantClaim, if set, is the claim or path that every token must have to
	// say which tenant its subject belongs to, such as "tid".
	TenantClaim string
	// KeysURL, if set, is the issuer's JWKS, in place of discovery.
	KeysURL string
	// Client fetches the issuer's metadata and keys. The default is [http.DefaultClient].
	Client *http.Client
}

// Authenticator verifies access tokens, for [runtime.WithAuthenticator]. As an
// [http.Handler] it serves the protected-resource metadata.
type Authenticator struct {
	config      Config
	metadataURL string
	keys        *keySet
}

var scopeToken = regexp.MustCompile(`^[!#-\[\]-~]+$`)

// New finds the issuer's keys through its OpenID Connect or RFC 8414 metadata.
func New(ctx context.Context, config Config) (*Authenticator, error) {
	issuer, errIssuer := secureURL("Issuer", config.Issuer)
	resource, err := secureURL("Resource", config.Resource)
	if err = errors.Join(errIssuer, err); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(config.Scopes, func(scope string) bool { return !scopeToken.MatchString(scope) }); i >= 0 {
		return nil, fmt.Errorf("oauth: %q is not one scope", config.Scopes[i])
	}
	config.Audience = cmp.Or(config.Audience, config.Resource)
	config.RolesClaim = cmp.Or(config.RolesClaim, "roles")
	config.Client = cmp.Or(config.Client, http.DefaultClient)
	if config.KeysURL == "" {
		if config.KeysURL, err = discover(ctx, config.Client, issuer); err != nil {
			return nil, fmt.Errorf("oauth: reading the metadata of %s: %w", config.Issuer, err)
		}
	}
	if _, err := secureURL("the issuer's keys URL", config.KeysURL); err != nil {
		return nil, err
	}
	return &Authenticator{config, wellKnown(resource, metadataPath), &keySet{url: config.KeysURL, client: config.Client}}, nil
}

// secureURL allows plain HTTP only on loopback.
func secureURL(what, text string) (*url.URL, error) {
	if u, err := url.Parse(text); err == nil && u.Host != "" && u.Fragment == "" && !strings.Contains(u.Host, `"`) {
		addr, _ := netip.ParseAddr(u.Hostname()) // a name is not loopback
		if u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || addr.IsLoopback()) {
			return u, nil
		}
	}
	return nil, fmt.Errorf("oauth: %s must be an https URL with no fragment, not %q", what, text)
}

// wellKnown puts a well-known path between a URL's host and its own path.
func wellKnown(u *url.URL, path string) string {
	return u.Scheme + "://" + u.Host + path + strings.TrimSuffix(u.EscapedPath(), "/")
}

// algorithms leaves out "none" and the symmetric ones.
var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
}

// Authenticate implements [runtime.Authenticator].
func (a *Authenticator) Authenticate(r *http.Request) (*runtime.Caller, error) {
	raw := bearer.Token(r)
	if raw == "" {
		return nil, nil
	}
	check := &signatureCheck{keys: a.keys}
	verifier := oidc.NewVerifier(a.config.Issuer, check, &oidc.Config{ClientID: a.config.Audience, SupportedSigningAlgs: algorithms})
	token, err := verifier.Verify(r.Context(), raw)
	switch {
	case check.unavailable != nil:
		return nil, fmt.Errorf("%w: %w", runtime.ErrCannotVerify, check.unavailable)
	case err != nil && !check.signed:
		return nil, errors.New("the token is not a JWT that the issuer signed") // the library's words may quote it
	case err != nil:
		return nil, err
	}
	var all claims
	if err := token.Claims(&all); err != nil {
		return nil, err
	}
	return a.caller(token, all)
}

// Challenge returns the parameters of the WWW-Authenticate header of a 401.
func (a *Authenticator) Challenge() string {
	challenge := `resource_metadata="` + a.metadataURL + `"`
	if len(a.config.Scopes) > 0 {
		challenge += `, scope="` + strings.Join(a.config.Scopes, " ") + `"`
	}
	return challenge
}

// ServeHTTP serves the metadata of RFC 9728. [runtime.Server.Serve] mounts it. On
// a mux of your own, mount it at /.well-known/oauth-protected-resource followed
// by the path of the Resource.
func (a *Authenticator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*") // it is public
	header.Set("Access-Control-Allow-Headers", "Mcp-Protocol-Version")
	header.Set("Allow", "GET, HEAD, OPTIONS")
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		header.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(struct { // a client that has gone needs no answer
			Resource string   `json:"resource"`
			Servers  []string `json:"authorization_servers"`
			Scopes   []string `json:"scopes_supported,omitempty"`
			Methods  []string `json:"bearer_methods_supported"`
		}{a.config.Resource, []string{a.config.Issuer}, a.config.Scopes, []string{"header"}})
	case http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}
