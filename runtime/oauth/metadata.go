package oauth

import (
	"encoding/json"
	"net/http"
	"strings"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// Challenge returns the parameters of the WWW-Authenticate header of a 401.
func (a *Authenticator) Challenge() string {
	challenge := `resource_metadata="` + wellKnown(a.config.Resource, metadataPath) + `"`
	if len(a.config.Scopes) > 0 {
		challenge += `, scope="` + strings.Join(a.config.Scopes, " ") + `"`
	}
	return challenge
}

// ServeHTTP serves the metadata of RFC 9728, for this issuer alone.
// [runtime.Server.MetadataHandler] serves that of all a server's issuers.
func (a *Authenticator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const methods = "GET, HEAD, OPTIONS"
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*") // it is public
	header.Set("Allow", methods)
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		header.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(struct { // a client that has gone needs no answer
			Resource string   `json:"resource"`
			Servers  []string `json:"authorization_servers"`
			Scopes   []string `json:"scopes_supported,omitempty"`
			Methods  []string `json:"bearer_methods_supported"`
		}{a.config.Resource, a.authorizationServers(), a.config.Scopes, []string{"header"}})
	case http.MethodOptions:
		// Clients send here the headers that they send to the endpoint, whatever those are.
		asked := r.Header.Values("Access-Control-Request-Headers")
		if len(asked) == 0 {
			asked = []string{"Mcp-Protocol-Version"}
		}
		header.Set("Access-Control-Allow-Headers", strings.Join(asked, ", "))
		header.Set("Access-Control-Allow-Methods", methods)
		header.Add("Vary", "Access-Control-Request-Headers")
		w.WriteHeader(http.StatusNoContent)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

// authorizationServers returns where a client can get a token.
func (a *Authenticator) authorizationServers() []string {
	if !isTemplate(a.config.Issuer) {
		return []string{a.config.Issuer}
	}
	var servers []string
	for _, tenant := range a.config.Tenants {
		servers = append(servers, forTenant(a.config.Issuer, tenant))
	}
	return servers
}
