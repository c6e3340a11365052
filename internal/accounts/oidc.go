package accounts

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const providerTimeout = 15 * time.Second

// findIssuer checks that the provider answers, and takes over its spelling of a final slash.
func (c *SSO) findIssuer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	_, err := oidc.NewProvider(ctx, c.Issuer)
	if other, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok && strings.TrimSuffix(other.Discovered, "/") == strings.TrimSuffix(c.Issuer, "/") {
		c.Issuer, err = other.Discovered, nil
	}
	if err != nil {
		return refuse(ErrInvalid, "%s does not answer as an OpenID Connect issuer: %.300v; check the address", c.Issuer, err)
	}
	return nil
}

// client asks the provider anew for each sign-in. They are rare, and no start has to wait for it.
func (c *SSO) client(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider, err := oidc.NewProvider(ctx, c.Issuer)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot reach the provider of single sign-on: %.300w; try again later", err)
	}
	return provider, &oauth2.Config{ClientID: c.ClientID, Endpoint: provider.Endpoint(), RedirectURL: c.RedirectURL(),
		Scopes: append([]string{oidc.ScopeOpenID, "email", "profile"}, c.Scopes...)}, nil
}

// The state and the nonce follow from the PKCE verifier, which only the browser keeps. So any server
// of a cluster can finish a sign-in that another began.
func stateOf(verifier string) string { return digest("state " + verifier) }
func nonceOf(verifier string) string { return digest("nonce " + verifier) }

// StartSSO returns the provider's page to send a browser to, and a verifier that the browser has to bring back.
func (s *Store) StartSSO(ctx context.Context) (page, verifier string, err error) {
	c, err := s.SSO()
	if err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	_, client, err := c.client(ctx)
	if err != nil {
		return "", "", err
	}
	verifier = oauth2.GenerateVerifier()
	return client.AuthCodeURL(stateOf(verifier), oidc.Nonce(nonceOf(verifier)), oauth2.S256ChallengeOption(verifier)), verifier, nil
}

// FinishSSO returns the caller for whom the provider has sent a browser back with this query. Even with
// an error, the result has a Name if the provider has vouched for one.
func (s *Store) FinishSSO(ctx context.Context, query url.Values, verifier, clientSecret string) (Caller, error) {
	c, err := s.SSO()
	switch {
	case err != nil:
		return Caller{}, err
	case verifier == "" || query.Get("state") != stateOf(verifier):
		return Caller{}, refuse(ErrUnknownCaller, "this sign-in did not begin in this browser, or took too long; begin again at %s/api/sso/start", c.URL)
	case query.Has("error"):
		return Caller{}, refuse(ErrUnknownCaller, "the provider refused the sign-in: %s %s", query.Get("error"), query.Get("error_description"))
	}
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	provider, client, err := c.client(ctx)
	if err != nil {
		return Caller{}, err
	}
	client.ClientSecret = clientSecret
	answer, err := client.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		cause := "it does not answer"
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may repeat the request, with the secret
			cause = refused.Response.Status + " " + refused.ErrorCode
		}
		return Caller{}, refuse(ErrUnknownCaller, "the provider did not confirm the sign-in (%s); try again, and then check the client id and the secret %s", cause, ClientSecretName)
	}
	raw, _ := answer.Extra("id_token").(string)
	token, err := provider.VerifierContext(ctx, &oidc.Config{ClientID: c.ClientID}).Verify(ctx, raw)
	if err == nil && (token.Nonce != nonceOf(verifier) || token.Subject == "") {
		err = errors.New("it is not for this sign-in")
	}
	if err != nil {
		return Caller{}, refuse(ErrUnknownCaller, "the provider's ID token is not valid: %v", err)
	}
	who, err := c.identify(token)
	if err != nil {
		return Caller{}, err
	}
	return s.admit(c, who)
}

func (c *SSO) identify(token *oidc.IDToken) (identity, error) {
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return identity{}, err
	}
	who := identity{subject: token.Subject}
	who.name, _ = claims[c.NameClaim].(string)
	// At some providers anyone can type any address. Some send the verdict as text.
	if c.NameClaim == "email" && fmt.Sprint(claims["email_verified"]) != "true" {
		return who, refuse(ErrUnknownCaller, "the provider does not say that your email address is verified; verify it there, or have an admin choose another claim with `flowrun sso set --name-claim`")
	}
	groups, isList := claims[c.GroupsClaim].([]any)
	if !isList {
		groups = []any{claims[c.GroupsClaim]}
	}
	for _, group := range groups {
		name, _ := group.(string)
		who.groups = append(who.groups, name)
	}
	return who, nil
}
