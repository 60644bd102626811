package oauth_test

import (
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/oauth"
)

func TestSpellingsOfTheAudience(t *testing.T) {
	const root = "https://bank.example"
	for _, test := range []struct {
		config            oauth.Config
		accepted, refused []string
	}{
		{
			oauth.Config{Resource: root},
			[]string{root, root + "/", "HTTPS://Bank.Example/", root + ":443/"},
			[]string{root + "//", root + "/mcp", root + "/?a", root + "/#a", root + ":8443", root + ":80", "http://bank.example", "https://ann@bank.example", root + ".org"},
		},
		{oauth.Config{Resource: root + "/"}, []string{root, root + "/"}, nil},
		{oauth.Config{Audience: root}, []string{root + "/"}, []string{resource}},
		{oauth.Config{}, []string{"https://BANK.example:443/mcp"}, []string{resource + "/", root + "/MCP", root, root + "/"}},
		{oauth.Config{Audience: "api://bank"}, []string{"api://bank"}, []string{"api://bank/", "api://BANK"}},
	} {
		i := start(t, test.config)
		for _, audience := range test.accepted {
			i.wantCaller(t, i.sign(i.key.Load(), mt.Args{"aud": audience}), "/ann via   []")
		}
		for _, audience := range test.refused {
			i.wantRefused(t, i.sign(i.key.Load(), mt.Args{"aud": audience}), "expected audience")
		}
	}
}

func TestClientIDs(t *testing.T) {
	token := func(i *issuer, changes mt.Args) string {
		return i.sign(i.key.Load(), with(mt.Args{"aud": nil, "client_id": "app", "token_use": "access"}, changes))
	}
	i := start(t, oauth.Config{ClientIDs: []string{"robot", "app"}})
	i.wantCaller(t, token(i, nil), "/ann via app  []")
	i.wantCaller(t, token(i, mt.Args{"aud": resource}), "/ann via app  []")
	i.wantRefused(t, token(i, mt.Args{"client_id": "other"}), "not one of the ClientIDs")
	i.wantRefused(t, token(i, mt.Args{"client_id": nil}), "not one of the ClientIDs")
	i.wantRefused(t, token(i, mt.Args{"client_id": "other", "aud": resource}), "not one of the ClientIDs")
	i.wantRefused(t, token(i, mt.Args{"aud": "https://other.example/mcp"}), "expected audience")
	i.wantRefused(t, token(i, mt.Args{"aud": []string{}}), "expected audience")
	i.wantRefused(t, token(i, mt.Args{"token_use": nil}), "expected audience")

	without := start(t, oauth.Config{Audience: "app"})
	without.wantRefused(t, token(without, nil), "expected audience")
}
