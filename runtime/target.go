package runtime

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// SessionRef names a session to an operator. It comes from an [AuditEvent],
// [ExecutionContext.Session] or [Server.FindSession]. It is a hash, with which
// no client can use the session, so it is safe to log.
type SessionRef string

// Target is whom an operator acts on: a [SessionRef], an [Identity] with all its
// present and future sessions, or [Everyone]. [Server.Refresh] also takes a [Role].
type Target interface {
	target() (Key, error)
}

// Everyone is every session and caller, on every server that shares the store.
const Everyone everyone = true

type everyone bool

// Role is every client whose credentials or session hold a role.
type Role string

func (Role) target() (Key, error) { return Key{}, errors.New("a Role can only be refreshed") }

// AllTools stands for every tool, future ones too, in a revocation or its lifting.
const AllTools ToolName = "*"

// ErrNoSuchSession is the error for a session that has ended or never began.
var ErrNoSuchSession = errors.New("there is no such session")

func (everyone) target() (Key, error) { return everyoneKey, nil }

func (id Identity) target() (Key, error) {
	if id.Subject == "" {
		return Key{}, errors.New("the identity has no subject")
	}
	return id.key(), nil
}

var refPattern = regexp.MustCompile(`^([\w-]{32})(?:\.([\w-]{32}))?$`)

func (ref SessionRef) target() (Key, error) {
	parts := refPattern.FindStringSubmatch(string(ref))
	if parts == nil {
		return Key{}, errors.New("that is not a SessionRef; FindSession gives the one for a session id")
	}
	return Key{Session: parts[1], Caller: parts[2]}, nil
}

func (k Key) ref() SessionRef {
	if k.Session == "" || k.Caller == "" {
		return SessionRef(k.Session)
	}
	return SessionRef(k.Session + "." + k.Caller)
}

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
	return key, id.checkAmong(s.Issuers(ctx))
}

// Issuers returns the pairs of issuer and tenant that the server's callers have, as
// [Authenticator] describes them, or nil if they may have any.
func (s *Server) Issuers(ctx context.Context) []Identity {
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
