package policy

import "slices"

// Credentials are the roles and the scopes that a request's caller has.
type Credentials struct{ Roles, Scopes []string }

// Requirement is what a tool has asked of a caller's credentials, as it is stored.
type Requirement struct {
	// Roles has lists, of each of which one is needed.
	Roles  [][]string `json:"roles,omitempty"`
	Scopes []string   `json:"scopes,omitempty"`
}

// RequirementOf returns what the tool asks of credentials that may call it. It leaves out the roles that their session had to grant.
func (t *Tool) RequirementOf(c Credentials) Requirement {
	wasGranted := func(choices []string) bool { return !hasRoles([][]string{choices}, c.Roles, nil) }
	return Requirement{Roles: slices.DeleteFunc(slices.Clone(t.Roles), wasGranted), Scopes: t.Scopes}
}

// IsMetBy reports whether the credentials have all that is needed.
func (r Requirement) IsMetBy(c Credentials) bool {
	return hasRoles(r.Roles, c.Roles, nil) && hasScopes(r.Scopes, c.Scopes)
}
