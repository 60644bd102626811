package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/nitrogen/nitrogen/runtime"
)

type claims map[string]any

func (a *Authenticator) caller(token *oidc.IDToken, c claims) (*runtime.Caller, error) {
	if c["cnf"] != nil {
		return nil, errors.New("the token is bound to a key (cnf), which a bearer request does not prove")
	}
	caller := &runtime.Caller{
		Client:  cmp.Or(c.text("client_id"), c.text("azp"), c.text("cid"), c.text("appid")),
		Roles:   c.list(a.config.RolesClaim),
		Expires: token.Expiry,
		Claims:  c,
	}
	for _, name := range []string{"scope", "scp"} {
		caller.Scopes = append(caller.Scopes, strings.Fields(strings.Join(c.list(name), " "))...)
	}
	caller.Issuer, caller.Subject = a.config.Issuer, token.Subject
	if caller.Subject == "" && caller.Client != "" {
		// Some issuers give a client-credentials token no subject.
		caller.Subject = "client:" + caller.Client
	}
	if path := a.config.TenantClaim; path != "" {
		if caller.Tenant = c.text(path); caller.Tenant == "" {
			return nil, fmt.Errorf("the token has no string in its claim %q", path)
		}
	}
	return caller, nil
}

// find follows a path. A name may itself hold dots, as one that is a URL does.
func (c claims) find(path string) any {
	if value, ok := c[path]; ok {
		return value
	}
	for i, r := range path {
		if inner, ok := c[path[:i]].(map[string]any); ok && r == '.' {
			return claims(inner).find(path[i+1:])
		}
	}
	return nil
}

func (c claims) text(path string) string {
	text, _ := c.find(path).(string)
	return text
}

// list reads an array of strings, or one string. That is not split: the role
// "not admin" must not give "admin".
func (c claims) list(path string) (texts []string) {
	items, isArray := c.find(path).([]any)
	if !isArray {
		items = []any{c.find(path)}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
