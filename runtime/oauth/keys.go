package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"
)

const (
	fetchTimeout = 10 * time.Second
	maxDocument  = 1 << 20
	// keysMaxAge is how long a key that the issuer has withdrawn may still be trusted.
	keysMaxAge = 10 * time.Minute
	// fetchInterval paces the fetches that tokens with unknown keys cause.
	fetchInterval = time.Second
)

// discover returns the URL of the issuer's keys.
func discover(ctx context.Context, client *http.Client, issuer *url.URL) (_ string, errs error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	for _, location := range []string{
		strings.TrimSuffix(issuer.String(), "/") + "/.well-known/openid-configuration",
		wellKnown(issuer, "/.well-known/oauth-authorization-server"),
	} {
		var metadata oidc.ProviderConfig
		err := getJSON(ctx, client, location, &metadata)
		if err == nil && metadata.IssuerURL == issuer.String() {
			return metadata.JWKSURL, nil
		} else if err == nil {
			err = fmt.Errorf("%s spells the issuer %q", location, metadata.IssuerURL)
		}
		errs = errors.Join(errs, err)
	}
	return "", errs
}

func getJSON(ctx context.Context, client *http.Client, location string, into *oidc.ProviderConfig) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", location, response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxDocument)).Decode(into)
}

// keySet is go-oidc's, which alone would trust a key until it met an unknown
// one, and would fetch the keys again for every forged token.
type keySet struct {
	url    string
	client *http.Client

	mu      sync.Mutex
	remote  *oidc.RemoteKeySet
	expires time.Time
}

func (k *keySet) current() *oidc.RemoteKeySet {
	k.mu.Lock()
	defer k.mu.Unlock()
	if now := time.Now(); !now.Before(k.expires) {
		client := &http.Client{Timeout: fetchTimeout, Transport: paced{k.client, rate.NewLimiter(rate.Every(fetchInterval), 2)}}
		k.remote, k.expires = oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), k.url), now.Add(keysMaxAge)
	}
	return k.remote
}

// paced delays a fetch rather than skip it, so a new key works at once.
type paced struct {
	client  *http.Client
	limiter *rate.Limiter
}

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(r.Context()); err != nil {
		return nil, err
	}
	return p.client.Do(r)
}

// signatureCheck records how the check of one token went, which the verifier's
// error does not let on.
type signatureCheck struct {
	keys        *keySet
	signed      bool
	unavailable error
}

func (c *signatureCheck) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	payload, err := c.keys.current().VerifySignature(ctx, token)
	// Only a failure to fetch the keys wraps a cause.
	c.signed, c.unavailable = err == nil, errors.Unwrap(err)
	return payload, err
}
