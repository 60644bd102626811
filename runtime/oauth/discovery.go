package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
)

const (
	fetchTimeout = 10 * time.Second
	maxDocument  = 1 << 20
)

// discover reads the issuer's metadata. The issuer that it names is the one asked
// for, or a template that covers that one.
func discover(ctx context.Context, client *http.Client, issuer string) (*oidc.ProviderConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	endpoint := forTenant(issuer, "common")
	var errs error
	for _, location := range []string{
		strings.TrimSuffix(endpoint, "/") + "/.well-known/openid-configuration",
		wellKnown(endpoint, "/.well-known/oauth-authorization-server"),
	} {
		var metadata oidc.ProviderConfig
		if err := getJSON(ctx, client, location, &metadata); err != nil {
			errs = errors.Join(errs, err)
			continue
		}
		if metadata.IssuerURL == issuer || isSharedEndpoint(issuer, metadata.IssuerURL) {
			return &metadata, nil
		}
		errs = errors.Join(errs, fmt.Errorf("%s spells the issuer %q", location, metadata.IssuerURL))
	}
	return nil, errs
}

func getJSON(ctx context.Context, client *http.Client, location string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Cache-Control", "no-cache")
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
