package runtime

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// anyTenant, in what an authenticator's Issuers returns, is every tenant but "".
const anyTenant = "*"

// keyOf returns the key of an operator's target. It refuses an [Identity] that can
// be none of the server's callers, since acting on that would seem to succeed.
func (s *Server) keyOf(ctx context.Context, target Target) (Key, error) {
	key, err := target.target()
	if err != nil {
		return Key{}, err
	}
	// A Caller, and a pointer to an Identity, are targets too, and have this method.
	id, isIdentity := target.(interface{ checkAmong([]Identity) error })
	if !isIdentity {
		return key, nil
	}
	return key, id.checkAmong(s.issuers(ctx))
}

// issuers returns the pairs of issuer and tenant that the server's callers have,
// or nil if they may have any.
func (s *Server) issuers(ctx context.Context) []Identity {
	if s.sawNoIssuer.Load() {
		return nil
	}
	var all []Identity
	for _, a := range s.config.authenticators {
		lister, lists := a.(interface{ Issuers() []Identity })
		if !lists {
			return nil
		}
		all = append(all, lister.Issuers()...)
	}
	// A caller from ContextWithCaller passes no authenticator.
	if caller := callerFrom(ctx); caller != nil && len(all) > 0 {
		all = append(all, caller.Identity)
	}
	return all
}

// checkAmong returns an error if the identity lacks its issuer, misspells it, or
// has a tenant that its issuer's callers cannot have. An issuer that is nothing
// like the known ones passes: it may be that of a [ContextWithCaller], or of
// another server that shares the store.
func (id Identity) checkAmong(known []Identity) error {
	var meant []string
	for _, k := range known {
		sameTenant := k.Tenant == id.Tenant || k.Tenant == anyTenant && id.Tenant != ""
		if k.Issuer == id.Issuer && sameTenant {
			return nil
		}
		if id.Issuer == "" || alike(k.Issuer, id.Issuer) {
			meant = append(meant, k.describeIssuer())
		}
	}
	if len(meant) == 0 {
		return nil
	}
	slices.Sort(meant)
	return fmt.Errorf("the identity has %s, so it matches no caller; callers have %s",
		id.describeIssuer(), strings.Join(slices.Compact(meant), ", or "))
}

// alike reports whether two issuers differ at most in case and a final slash.
func alike(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, "/"), strings.TrimSuffix(b, "/"))
}

func (id Identity) describeIssuer() string {
	issuer := fmt.Sprintf("the issuer %q", id.Issuer)
	if id.Issuer == "" {
		issuer = "no issuer"
	}
	switch id.Tenant {
	case "":
		return issuer + " and no tenant"
	case anyTenant:
		return issuer + " and a tenant"
	}
	return fmt.Sprintf("%s and the tenant %q", issuer, id.Tenant)
}
