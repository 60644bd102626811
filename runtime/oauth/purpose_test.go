package oauth_test

import (
	"net/http"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/oauth"
)

func TestOnlyAccessTokensPass(t *testing.T) {
	const clientID = "the-api"
	for _, test := range []struct {
		name, audience, typ string
		claims              mt.Args
		// refusal is empty for a token that passes.
		refusal string
	}{
		{"bare ID token", clientID, "JWT", nil, "may be an ID token"},
		{"ID token with roles", clientID, "JWT", mt.Args{"roles": []string{"admin"}}, "may be an ID token"},
		{"ID token with its azp", clientID, "JWT", mt.Args{"azp": clientID}, "may be an ID token"},
		{"ID token for two audiences", clientID, "", mt.Args{"aud": []string{"app", clientID}, "azp": "app"}, "may be an ID token"},
		{"nonce", clientID, "JWT", mt.Args{"nonce": "n", "azp": "app"}, "has a nonce"},
		{"nonce for the resource", resource, "JWT", mt.Args{"nonce": "n"}, "has a nonce"},
		{"at_hash", clientID, "JWT", mt.Args{"at_hash": "h", "scope": "x"}, "so it is an ID token"},
		{"c_hash", resource, "JWT", mt.Args{"c_hash": "h"}, "so it is an ID token"},
		{"s_hash", resource, "JWT", mt.Args{"s_hash": "h"}, "so it is an ID token"},
		{"typ ID", clientID, "JWT", mt.Args{"typ": "ID", "scope": "x"}, `typ is \"ID\"`},
		{"typ ID under an access token's header", clientID, "at+jwt", mt.Args{"typ": "ID"}, `typ is \"ID\"`},
		{"typ Refresh", resource, "JWT", mt.Args{"typ": "Refresh", "scope": "x"}, `typ is \"Refresh\"`},
		{"typ that is no string", resource, "JWT", mt.Args{"typ": []string{"Bearer"}}, "not an access token"},
		{"token_use id", clientID, "", mt.Args{"token_use": "id"}, `token_use is \"id\"`},
		{"logout+jwt", clientID, "logout+jwt", mt.Args{"scope": "x"}, `typ is \"logout+jwt\"`},
		{"id_token+jwt", resource, "id_token+jwt", nil, `typ is \"id_token+jwt\"`},
		{"secevent+jwt", resource, "application/secevent+jwt", nil, "not an access token"},
		{"logout token with no type", resource, "JWT", mt.Args{"events": mt.Args{"http://schemas.openid.net/event/backchannel-logout": mt.Args{}}}, "has events"},

		{"at+jwt", clientID, "at+jwt", nil, ""},
		{"application/at+JWT", clientID, "application/at+JWT", nil, ""},
		{"typ Bearer with a nonce", clientID, "JWT", mt.Args{"typ": "Bearer", "nonce": "n"}, ""},
		{"token_use access", clientID, "", mt.Args{"token_use": "access"}, ""},
		{"scope with a nonce", clientID, "JWT", mt.Args{"scope": "x", "nonce": "n"}, ""},
		{"scp, from the API's own client", clientID, "JWT", mt.Args{"scp": "x", "azp": clientID}, ""},
		{"another client", clientID, "JWT", mt.Args{"azp": "app"}, ""},
		{"an Entra v2 application that calls itself", clientID, "JWT", mt.Args{"azp": clientID, "azpacr": "1"}, ""},
		{"an Entra v1 application that calls itself", clientID, "JWT", mt.Args{"appid": clientID, "appidacr": "1"}, ""},
		{"bare token for the resource", resource, "JWT", nil, ""},
		{"bare token for a URI", "api://default", "", nil, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			i := start(t, oauth.Config{Audience: test.audience})
			header := mt.Args{}
			if test.typ != "" {
				header["typ"] = test.typ
			}
			token := sign(t, i.key.Load(), header, with(mt.Args{"iss": issuerURL, "aud": test.audience, "sub": "ann"}, test.claims))
			if test.refusal != "" {
				i.wantRefused(t, token, test.refusal)
				return
			}
			i.bearing(token).Call("whoami", nil).Want(t, http.StatusOK, "/ann via")
		})
	}
}
