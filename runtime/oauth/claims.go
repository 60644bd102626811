package oauth

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/nitrogen/nitrogen/runtime"
)

type claims map[string]any

func (a *Authenticator) caller(token *oidc.IDToken, c claims) (*runtime.Caller, error) {
	if c["cnf"] != nil {
		return nil, errors.New("the token is bound to a key (cnf), which a bearer request does not prove")
	}
	tenant, err := a.tenant(c)
	if err != nil {
		return nil, err
	}
	caller := &runtime.Caller{
		Identity: runtime.Identity{Issuer: c.text("iss"), Tenant: tenant, Subject: token.Subject},
		Client:   c.client(),
		Roles:    c.list(a.config.RolesClaim),
		Scopes:   a.scopes(c),
		Expires:  token.Expiry,
		Claims:   c,
	}
	if caller.Subject == "" && caller.Client != "" {
		// Some issuers give a client-credentials token no subject.
		caller.Subject = "client:" + caller.Client
	}
	return caller, nil
}

func (a *Authenticator) scopes(c claims) (scopes []string) {
	paths := []string{"scope", "scp"}
	if a.config.ScopesClaim != "" {
		paths = []string{a.config.ScopesClaim}
	}
	for _, path := range paths {
		for _, text := range c.list(path) {
			scopes = append(scopes, strings.Fields(text)...)
		}
	}
	return scopes
}

// client returns the application that the token was issued to, or "".
func (c claims) client() string {
	return cmp.Or(c.text("client_id"), c.text("azp"), c.text("cid"), c.text("appid"))
}

// has reports whether any of the claims is present.
func (c claims) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c[name] != nil })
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
