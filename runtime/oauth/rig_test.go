package oauth_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/oauth"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// bank is an MCP server on a network in memory.
type bank struct {
	server *runtime.Server
	guest  mt.Raw
	log    mt.Log
}

func whoami(ctx *runtime.ExecutionContext) (string, error) {
	c := ctx.Caller()
	if c == nil {
		return "guest", nil
	}
	return fmt.Sprintf("%s/%s via %s %v %v", c.Tenant, c.Subject, c.Client, strings.Join(c.Roles, "|"), c.Scopes), nil
}

func serve(t *testing.T, options ...runtime.Option) *bank {
	b := new(bank)
	tools := new(mt.Scripts).Controller(
		wiring.Tool{Name: "open", Enables: []runtime.ToolName{"secret"}},
		wiring.Tool{Name: "secret", Hidden: true},
		wiring.Tool{Name: "whoami", Handler: wiring.CallNoInput(whoami)},
	)
	var err error
	b.server, err = runtime.NewServer("test", "1",
		append(options, runtime.WithLogger(b.log.Logger()), runtime.WithSessionPerCaller(), runtime.WithControllers(tools))...)
	mt.Must(t, err)
	network, web := mt.NewNetwork(t)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- b.server.Serve(ctx, network) }()
	t.Cleanup(func() {
		stop()
		mt.Must(t, <-served)
	})
	b.guest = mt.Raw{T: t, Web: web, URL: mt.URL, Version: mt.Modern}
	return b
}

func (b *bank) bearing(token string) mt.Raw { return b.guest.With("Authorization", "bearer "+token) }

func (b *bank) wantCaller(t *testing.T, token, caller string) {
	t.Helper()
	b.bearing(token).Call("whoami", nil).Want(t, http.StatusOK, `"`+caller+`"`)
}

// wantRefused checks that this request got 401, and why.
func (b *bank) wantRefused(t *testing.T, token, reason string) {
	t.Helper()
	before := len(b.log.String())
	b.bearing(token).Call("whoami", nil).Want(t, http.StatusUnauthorized)
	mt.Contains(t, b.log.String()[before:], reason)
}

// metadata returns a client of the protected-resource metadata.
func (b *bank) metadata() mt.Raw {
	raw := b.guest
	raw.URL = "http://localhost/.well-known/oauth-protected-resource/mcp"
	return raw
}

// with returns a copy of the claims with the changes; nil removes a claim.
func with(claims, changes mt.Args) mt.Args {
	changed := maps.Clone(claims)
	maps.Copy(changed, changes)
	return changed
}

// sign returns a token that lasts an hour. It leaves out the claims that are nil.
func sign(t *testing.T, key *jose.JSONWebKey, header, claims mt.Args) string {
	t.Helper()
	claims = with(mt.Args{"exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text()}, claims)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(claims)
	mt.Must(t, err)
	options := new(jose.SignerOptions)
	for name, value := range header {
		options.WithHeader(jose.HeaderKey(name), value)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, options)
	mt.Must(t, err)
	signed, err := signer.Sign(payload)
	mt.Must(t, err)
	token, err := signed.CompactSerialize()
	mt.Must(t, err)
	return token
}

// mockWeb answers for any issuer's URLs from memory. It opens no connection.
type mockWeb struct {
	t         *testing.T
	mu        sync.Mutex
	documents map[string]any
	fetched   []string
}

func newMockWeb(t *testing.T) *mockWeb { return &mockWeb{t: t, documents: map[string]any{}} }

func (w *mockWeb) RoundTrip(r *http.Request) (*http.Response, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fetched = append(w.fetched, r.URL.String())
	response := httptest.NewRecorder()
	document, found := w.documents[r.URL.String()]
	if !found {
		response.WriteHeader(http.StatusNotFound)
	}
	err := json.NewEncoder(response).Encode(document)
	return response.Result(), err
}

// put publishes a document, or withdraws it if it is nil.
func (w *mockWeb) put(url string, document any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.documents[url] = document
	if document == nil {
		delete(w.documents, url)
	}
}

// host publishes an issuer's metadata under endpoint, and its keys at endpoint/keys.
func (w *mockWeb) host(endpoint, issuer string, keys ...any) {
	w.put(endpoint+"/.well-known/openid-configuration", mt.Args{"issuer": issuer, "jwks_uri": endpoint + "/keys"})
	w.put(endpoint+"/keys", mt.Args{"keys": keys})
}

// wantFetched checks the URLs that were asked for since the last check.
func (w *mockWeb) wantFetched(urls ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	mt.Equal(w.t, "fetched", strings.Join(w.fetched, " "), strings.Join(urls, " "))
	w.fetched = nil
}

func (w *mockWeb) authenticator(config oauth.Config) (*oauth.Authenticator, error) {
	config.Client = &http.Client{Transport: w}
	return oauth.New(w.t.Context(), config)
}

// serve starts a server that trusts the issuers, and forgets what it fetched to do so.
func (w *mockWeb) serve(configs ...oauth.Config) *bank {
	w.t.Helper()
	var options []runtime.Option
	for _, config := range configs {
		authenticator, err := w.authenticator(config)
		mt.Must(w.t, err)
		options = append(options, runtime.WithAuthenticator(authenticator))
	}
	w.fetched = nil
	return serve(w.t, options...)
}
