package oauth

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime"
)

// placeholder stands for the tenant in an issuer template.
const placeholder = "{tenantid}"

// sharedEndpoints take the place of a tenant in Entra's URLs that serve many.
var sharedEndpoints = []string{"common", "organizations"}

var tenantID = regexp.MustCompile(`^[\w-]+$`)

func isTemplate(issuer string) bool { return strings.Contains(issuer, placeholder) }

func forTenant(template, tenant string) string {
	return strings.ReplaceAll(template, placeholder, tenant)
}

// isSharedEndpoint reports whether issuer is where all the tenants of a template sign in.
func isSharedEndpoint(issuer, template string) bool {
	return slices.ContainsFunc(sharedEndpoints, func(name string) bool { return forTenant(template, name) == issuer })
}

// acceptedIssuers maps each iss that a token may have to the tenant that it
// implies. Only a template implies one. It is filled in here, once, so that
// nothing in a token ever becomes part of an issuer or a URL.
func acceptedIssuers(issuer string, tenants []string) (map[string]string, error) {
	if !isTemplate(issuer) {
		return map[string]string{issuer: ""}, nil
	}
	if len(tenants) == 0 {
		return nil, fmt.Errorf("oauth: %s issues tokens for any tenant; list those that you accept in Tenants", issuer)
	}
	accepted := map[string]string{}
	for _, tenant := range tenants {
		if !tenantID.MatchString(tenant) || slices.Contains(sharedEndpoints, tenant) {
			return nil, fmt.Errorf("oauth: %q is not a tenant's id, as a token's tid has it", tenant)
		}
		accepted[forTenant(issuer, tenant)] = tenant
	}
	return accepted, nil
}

// tenant returns the tenant of a verified token, or "" if tenants are not in use.
func (a *Authenticator) tenant(c claims) (string, error) {
	path := a.config.TenantClaim
	if path == "" {
		return "", nil
	}
	tenant, implied := c.text(path), a.issuers[c.text("iss")]
	switch {
	case tenant == "":
		return "", fmt.Errorf("the token has no string in its claim %q", path)
	case implied != "" && tenant != implied:
		return "", fmt.Errorf("the token's %s is %q, but its issuer is the tenant %q", path, tenant, implied)
	case len(a.config.Tenants) > 0 && !slices.Contains(a.config.Tenants, tenant):
		return "", fmt.Errorf("the tenant %q is not one of the Tenants", tenant)
	}
	return tenant, nil
}

// Issuers returns the issuers and tenants that callers can have, as
// [runtime.Authenticator] describes.
func (a *Authenticator) Issuers() []runtime.Identity {
	var all []runtime.Identity
	for _, issuer := range slices.Sorted(maps.Keys(a.issuers)) {
		for _, tenant := range a.tenantsOf(issuer) {
			all = append(all, runtime.Identity{Issuer: issuer, Tenant: tenant})
		}
	}
	return all
}

func (a *Authenticator) tenantsOf(issuer string) []string {
	switch {
	case a.issuers[issuer] != "":
		return []string{a.issuers[issuer]}
	case len(a.config.Tenants) > 0:
		return a.config.Tenants
	case a.config.TenantClaim != "":
		return []string{"*"}
	}
	return []string{""}
}
