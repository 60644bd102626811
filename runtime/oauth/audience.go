package oauth

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// checkAudience returns an error unless a verified token is meant for this server.
func (a *Authenticator) checkAudience(c claims, audiences []string) error {
	if clients := a.config.ClientIDs; len(clients) > 0 {
		if !slices.Contains(clients, c.client()) {
			return fmt.Errorf("the client %q is not one of the ClientIDs", c.client())
		}
		if !c.has("aud") && c.text("token_use") == "access" {
			return nil
		}
	}
	want := canonical(a.config.Audience)
	for _, audience := range audiences {
		if canonical(audience) == want {
			return nil
		}
	}
	return fmt.Errorf("expected audience %q, got %q", a.config.Audience, audiences)
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// canonical gives one spelling to the HTTP URLs that RFC 3986 makes equivalent
// by their scheme, host, default port or empty path. Clients rewrite those
// before they ask for a token. Any other audience stays as it is.
func canonical(audience string) string {
	u, err := url.Parse(audience)
	if err != nil || defaultPorts[u.Scheme] == "" {
		return audience
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme])
	if u.Path == "/" {
		u.Path = ""
	}
	return u.String()
}
