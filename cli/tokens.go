package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/internal/accounts"
)

func (a *app) tokensCommand() *cobra.Command {
	command := a.accountsAction("tokens", "List and change the named tokens for the server's API", 0, a.showTokens)
	var flow string
	add := a.accountsAction("add NAME ROLE", "Make a token, and print it once", 2, func(s *accounts.Store, args []string) error {
		return a.addToken(s, accounts.Token{Name: args[0], Role: accounts.Role(args[1]), Flow: flow, CreatedBy: systemUser()})
	})
	add.Long = "Make a token, and print it once.\n\nA ROLE is viewer, operator or admin; metrics, for /metrics alone; or upload, for uploads to one --flow alone."
	add.Flags().StringVar(&flow, "flow", "", "the `id` of the flow that a token with the role upload is for")
	command.AddCommand(
		a.audited("add-token", add),
		a.audited("remove-token", a.accountsAction("remove NAME", "Remove a token", 1, a.removeToken)),
		a.audited("set-serve-token", a.accountsAction("serve-token on|off", "Say whether the server's own token lets anyone in", 1, a.setServeToken)),
	)
	return command
}

func (a *app) showTokens(s *accounts.Store, _ []string) error {
	all, err := s.Tokens()
	if err != nil {
		return err
	}
	showList(a, all, "No named tokens in "+a.dataDir+".", "NAME,ROLE,FLOW,CREATED,BY", func(t accounts.Token) []any {
		return []any{t.Name, t.Role, t.Flow, clock(t.Created), t.CreatedBy}
	})
	ways, err := s.Ways()
	if ways.ServeToken && !a.json {
		a.console.printf("The server's own token is on, and is an admin's.")
	}
	return err
}

// addToken prints nothing but the token on stdout, for a script to take.
func (a *app) addToken(s *accounts.Store, t accounts.Token) error {
	issued, err := s.AddToken(t)
	switch {
	case err != nil:
		return err
	case a.json:
		a.console.printJSON(issued, "  ")
	default:
		a.console.notef("Added the token %s to the data folder %s. Copy it now, as it cannot be shown again.", issued.Name, a.dataDir)
		a.console.printf("%s", issued.Text)
	}
	return nil
}

func (a *app) removeToken(s *accounts.Store, args []string) error {
	err := s.RemoveToken(args[0])
	if err == nil {
		a.confirm(map[string]string{"Removed": args[0]}, "Removed the token %s", args[0])
	}
	return err
}

func (a *app) setServeToken(s *accounts.Store, args []string) error {
	position := strings.ToLower(args[0])
	if position != "on" && position != "off" {
		return usagef("give on or off, as in `flowrun tokens serve-token off`")
	}
	err := s.SetServeToken(position == "on")
	if err == nil {
		a.confirm(map[string]bool{"On": position == "on"}, "The server's own token is %s", position)
	}
	return err
}
