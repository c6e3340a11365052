package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/internal/accounts"
)

func (a *app) ssoCommand() *cobra.Command {
	command := a.accountsAction("sso", "Show and set up single sign-on by OpenID Connect", 0, a.showSSO)
	var c accounts.SSO
	set := a.accountsAction("set --issuer URL --client-id ID --url URL", "Set up single sign-on, in place of any earlier settings", 0,
		func(s *accounts.Store, _ []string) error {
			if err := s.SetSSO(context.Background(), &c); err != nil {
				return err
			}
			return a.showSSO(s, nil)
		})
	set.Long = set.Short + ".\n\nThe client secret goes in the server's secret " + accounts.ClientSecretName + `.
Those get in who have an account from "flowrun accounts add EMAIL ROLE --sso", or are in one of the groups.`
	flags := set.Flags()
	flags.StringVar(&c.Issuer, "issuer", "", "the provider's issuer `URL`")
	flags.StringVar(&c.ClientID, "client-id", "", "the `id` that the provider gave this client")
	flags.StringVar(&c.URL, "url", "", "the `URL` at which browsers reach the editor")
	flags.StringVar(&c.NameClaim, "name-claim", "email", "the `claim` that names a person; they must not be able to choose it")
	flags.StringVar(&c.GroupsClaim, "groups-claim", "groups", "the `claim` that lists a person's groups")
	flags.StringArrayVar(&c.Scopes, "scope", nil, "a `scope` to ask for besides openid, email and profile; may be repeated")
	flags.StringArrayVar(&c.Viewers, "viewers", nil, "a `group` whose members are viewers; may be repeated")
	flags.StringArrayVar(&c.Operators, "operators", nil, "a `group` whose members are operators; may be repeated")
	flags.StringArrayVar(&c.Admins, "admins", nil, "a `group` whose members are admins; may be repeated")
	command.AddCommand(a.audited("set-sso", set), a.audited("remove-sso", a.accountsAction("off", "Turn single sign-on off, and end its sessions", 0, a.removeSSO)))
	return command
}

func (a *app) showSSO(s *accounts.Store, _ []string) error {
	c, err := s.SSO()
	if err != nil {
		return err
	}
	if a.json {
		a.console.printJSON(map[string]any{"Settings": c, "RedirectUrl": c.RedirectURL()}, "  ")
		return nil
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	showList(a, [][]any{
		{"Issuer", c.Issuer}, {"Client id", c.ClientID}, {"Redirect URL to register", c.RedirectURL()}, {"Link that signs in", c.URL + "/api/sso/start"},
		{"Name claim", c.NameClaim}, {"Groups claim", c.GroupsClaim}, {"Further scopes", list(c.Scopes)},
		{"Viewers", list(c.Viewers)}, {"Operators", list(c.Operators)}, {"Admins", list(c.Admins)},
	}, "", "SETTING,VALUE", func(row []any) []any { return row })
	return nil
}

func (a *app) removeSSO(s *accounts.Store, _ []string) error {
	err := s.SetSSO(context.Background(), nil)
	if err == nil {
		a.confirm(map[string]bool{"On": false}, "Single sign-on is off")
	}
	return err
}
