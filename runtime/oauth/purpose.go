package oauth

// An issuer signs ID, logout and refresh tokens with the keys of its access
// tokens. RFC 9068 tells them apart by the header's typ, but most issuers do not
// follow it, so this file also reads what they put in the claims.

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// checkPurpose returns an error unless a verified token is an access token.
// audiences are those of its aud.
func (a *Authenticator) checkPurpose(t *token, audiences []string) error {
	labelled, err := t.labelledAsAccess()
	if err != nil {
		return err
	}
	c := t.claims
	_, hasEvents := c["events"].(map[string]any)
	switch {
	case hasEvents:
		return errors.New("the token has events, so it is a logout or security event token")
	case c.has("at_hash", "c_hash", "s_hash"):
		return errors.New("the token has at_hash, c_hash or s_hash, so it is an ID token")
	case labelled, c.has("scope", "scp"):
		return nil // some access tokens have a nonce too
	case c.has("nonce"):
		return errors.New("the token has a nonce and no scope, so it is an ID token")
	case isURI(a.config.Audience):
		return nil // an ID token's audience is a client id
	case c.has("azpacr", "appidacr"):
		return nil // Entra puts these only in access tokens
	case c.client() != "" && !slices.Contains(audiences, c.client()):
		return nil // an ID token is addressed to its own client
	}
	return errors.New("the token may be an ID token: it has no access token's type, no scope, and no client other than its audience")
}

// labelledAsAccess reports whether the token calls itself an access token. It is
// an error if it calls itself anything else.
func (t *token) labelledAsAccess() (bool, error) {
	labelled := false
	for _, label := range []struct {
		place string
		value any
	}{
		{"header's typ", t.header.ExtraHeaders[jose.HeaderType]},
		{"typ", t.claims["typ"]},             // Keycloak
		{"token_use", t.claims["token_use"]}, // Cognito
	} {
		if label.value == nil {
			continue
		}
		text := fmt.Sprint(label.value)
		switch strings.TrimPrefix(strings.ToLower(text), "application/") {
		case "", "jwt": // true of any kind
		case "at+jwt", "bearer", "access", "access_token":
			labelled = true
		default:
			return false, fmt.Errorf("the token's %s is %q, so it is not an access token", label.place, text)
		}
	}
	return labelled, nil
}

func isURI(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.IsAbs()
}
