package oauth

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

// algorithms leaves out "none" and the symmetric ones.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// errNotSigned stands in for the library's errors, which may quote the token.
var errNotSigned = errors.New("the token is not a JWT that the issuer signed")

// token is a JWT. Until its signature is checked, it is only what a client says.
type token struct {
	raw    string
	signed *jose.JSONWebSignature
	header jose.Header
	claims claims
}

func parseToken(raw string) (*token, error) {
	signed, err := jose.ParseSignedCompact(raw, algorithms)
	if err != nil {
		return nil, errNotSigned
	}
	t := &token{raw: raw, signed: signed, header: signed.Signatures[0].Header}
	if json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &t.claims) != nil {
		return nil, errNotSigned
	}
	return t, nil
}

// signedByOneOf tries only the given keys, never one that the token carries or points to.
func (t *token) signedByOneOf(keys []key, tenant string) bool {
	for _, k := range keys {
		if t.header.KeyID != "" && t.header.KeyID != k.public.KeyID {
			continue
		}
		if tenant != "" && k.issuer != "" && forTenant(k.issuer, tenant) != t.claims.text("iss") {
			continue
		}
		if _, err := t.signed.Verify(&k.public); err == nil {
			return true
		}
	}
	return false
}

// registered has go-oidc read the registered claims of a token whose signature
// is good, and check its exp and nbf.
func (t *token) registered(ctx context.Context) (*oidc.IDToken, error) {
	config := &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: []string{t.header.Algorithm}}
	payload := verifiedPayload(t.signed.UnsafePayloadWithoutVerification())
	return oidc.NewVerifier(t.claims.text("iss"), payload, config).Verify(ctx, t.raw)
}

// verifiedPayload is the [oidc.KeySet] of a token that has been verified already.
type verifiedPayload []byte

func (p verifiedPayload) VerifySignature(context.Context, string) ([]byte, error) { return p, nil }
