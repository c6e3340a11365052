package accounts

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// ClientSecretName names the secret that holds the client secret for single sign-on, if the provider gave one.
const ClientSecretName = "SsoClientSecret"

// SSO is the settings of single sign-on by OpenID Connect.
type SSO struct {
	Issuer   string
	ClientID string `json:"ClientId"`
	// URL is where browsers reach the editor.
	URL string `json:"Url"`
	// NameClaim and GroupsClaim name claims of the ID token.
	NameClaim, GroupsClaim string
	// Scopes are asked for besides openid, email and profile.
	Scopes []string
	// The members of these groups need no account.
	Viewers, Operators, Admins []string
}

// RedirectURL is the address that has to be registered with the provider.
func (c *SSO) RedirectURL() string { return c.URL + "/api/sso/callback" }

// SSO returns the settings of single sign-on, or ErrNotFound.
func (s *Store) SSO() (*SSO, error) {
	d, err := s.read()
	if err == nil && d.SSO == nil {
		err = refuse(ErrNotFound, "single sign-on is not set up; `flowrun sso set` does that")
	}
	return d.SSO, err
}

// SetSSO checks that the provider answers, and stores the settings with their defaults. Nil turns single
// sign-on off. A change ends the sessions that began under the earlier settings.
func (s *Store) SetSSO(ctx context.Context, c *SSO) error {
	if c != nil {
		if err := c.complete(ctx); err != nil {
			return err
		}
	}
	return s.update(func(d *directory) error {
		if reflect.DeepEqual(c, d.SSO) {
			return nil
		}
		for name, a := range d.Accounts {
			if a.FromGroups {
				delete(d.Accounts, name)
			} else if a.SSO {
				a.endSessions()
			}
			if c == nil || d.SSO == nil || c.Issuer != d.SSO.Issuer || c.ClientID != d.SSO.ClientID {
				a.Subject = "" // some providers give each client its own
			}
		}
		d.SSO = c
		return nil
	})
}

func (c *SSO) complete(ctx context.Context) error {
	c.Issuer = strings.TrimSuffix(strings.TrimSpace(c.Issuer), "/.well-known/openid-configuration")
	c.ClientID = strings.TrimSpace(c.ClientID)
	c.URL = strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(c.URL), "/api/sso/callback"), "/")
	c.NameClaim, c.GroupsClaim = cmp.Or(c.NameClaim, "email"), cmp.Or(c.GroupsClaim, "groups")
	if c.ClientID == "" {
		return refuse(ErrInvalid, "single sign-on needs the client id that the provider gave you")
	}
	if err := cmp.Or(checkSecureURL("issuer", c.Issuer), checkSecureURL("editor's URL", c.URL)); err != nil {
		return err
	}
	return c.findIssuer(ctx)
}

func checkSecureURL(what, text string) error {
	u, err := url.Parse(text)
	if err == nil && u.Host != "" && u.User == nil && u.RawQuery+u.Fragment == "" {
		local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
		if u.Scheme == "https" || u.Scheme == "http" && local {
			return nil
		}
	}
	return refuse(ErrInvalid, "the %s has to be an https:// address with no user and no query; http:// will do only for localhost", what)
}

// identity is what a provider says of a person.
type identity struct {
	name, subject string
	groups        []string
}

// roleOf returns the highest role of some groups, or none.
func (c *SSO) roleOf(groups []string) (role Role) {
	for i, granted := range [][]string{c.Viewers, c.Operators, c.Admins} {
		if slices.ContainsFunc(groups, func(group string) bool { return group != "" && slices.Contains(granted, group) }) {
			role = ladder[i]
		}
	}
	return role
}

// admit lets in someone who has an account for single sign-on or, failing that, a group with a role.
func (s *Store) admit(c *SSO, who identity) (caller Caller, err error) {
	if err := checkName(who.name); err != nil {
		return caller, refuse(ErrUnknownCaller, "the provider's claim %s: %v; `flowrun sso set --name-claim` chooses another", c.NameClaim, err)
	}
	key, role := keyOf(who.name), c.roleOf(who.groups)
	caller = Caller{Name: key, Via: ViaSSO}
	err = s.update(func(d *directory) (err error) {
		a := d.Accounts[key]
		switch {
		case !reflect.DeepEqual(c, d.SSO):
			return refuse(ErrUnknownCaller, "the settings of single sign-on have just changed; sign in again")
		case a != nil && !a.SSO:
			return refuse(ErrUnknownCaller, "the account %s signs in with its password", key)
		case a != nil && a.Subject != "" && a.Subject != who.subject:
			return refuse(ErrUnknownCaller, "the provider knew someone else as %s before; an admin has to remove that account first", key)
		case role == "" && (a == nil || a.FromGroups):
			delete(d.Accounts, key)
			return nil
		case a == nil:
			if a, err = d.add(Account{Name: key, Role: role, SSO: true, FromGroups: true}); err != nil {
				return err
			}
		case a.FromGroups:
			a.setRole(role)
		}
		a.Subject, caller = who.subject, a.caller()
		return nil
	})
	if err == nil && caller.Role == "" {
		err = refuse(ErrUnknownCaller, "%s has no account here, and is in no group that has a role; ask an admin for one", key)
	}
	return caller, err
}
