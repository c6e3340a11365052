package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/flowrun/flowrun/internal/accounts"
)

// accountsAction makes a command that works on the data folder's accounts.
func (a *app) accountsAction(use, short string, nArgs int, action func(*accounts.Store, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(nArgs), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			return usageIf(action(accounts.In(a.dataDir), args), accounts.ErrInvalid)
		},
	}
}

// confirm says what a command has changed, and in which data folder, since a server sees only its own.
func (a *app) confirm(result any, format string, args ...any) {
	dataDir, _ := filepath.Abs(a.dataDir) // it has just been used
	a.showOne(result, "  ", "%s (data folder %s)", fmt.Sprintf(format, args...), dataDir)
}

func (a *app) accountsCommand() *cobra.Command {
	command := a.accountsAction("accounts", "List and change the people who may sign in to the server", 0, a.showAccounts)
	command.Long = `List and change the people who may sign in to the server that has this --data.

A ROLE is viewer, operator (also runs, pauses and replays) or admin (also edits flows, secrets and accounts).
A password is asked for on a terminal, and is otherwise the first line of stdin. Changes count at once.`
	var sso bool
	add := a.accountsAction("add NAME ROLE", "Add an account", 2, func(s *accounts.Store, args []string) error {
		return a.addAccount(s, accounts.NewAccount{Name: args[0], Role: accounts.Role(args[1]), SSO: sso})
	})
	add.Flags().BoolVar(&sso, "sso", false, "sign in by single sign-on, with NAME as the email address, and have no password")
	command.AddCommand(
		a.audited("add-account", add),
		a.audited("change-account", a.accountsAction("role NAME ROLE", "Give an account another role; a lower one ends its sessions", 2, a.setRole)),
		a.audited("change-password", a.accountsAction("password NAME", "Give an account a new password, and end its sessions", 1, a.setPassword)),
		a.audited("remove-account", a.accountsAction("remove NAME", "Remove an account, and end its sessions", 1, a.removeAccount)),
	)
	return command
}

func (a *app) showAccounts(s *accounts.Store, _ []string) error {
	all, err := s.Accounts()
	if err != nil {
		return err
	}
	showList(a, all, "No accounts in "+a.dataDir+".", "NAME,ROLE,SIGNS IN BY,CREATED", func(account accounts.Account) []any {
		way := "password"
		if account.FromGroups {
			way = "single sign-on, with a group's role"
		} else if account.SSO {
			way = "single sign-on"
		}
		return []any{account.Name, account.Role, way, clock(account.Created)}
	})
	return nil
}

func (a *app) addAccount(s *accounts.Store, n accounts.NewAccount) (err error) {
	if !n.SSO {
		if n.Password, err = askPassword(); err != nil {
			return err
		}
	}
	added, err := s.Add(n)
	if err != nil {
		return err
	}
	a.confirm(added, "Added %s as %s", added.Name, added.Role)
	if ways, _ := s.Ways(); ways.ServeToken && added.Role == accounts.Admin && !a.json {
		a.console.notef("The server's own token still lets anyone in as an admin. Once nothing needs it: flowrun tokens serve-token off")
	}
	return nil
}

func (a *app) setRole(s *accounts.Store, args []string) error {
	changed, err := s.Change(args[0], accounts.Change{Role: new(accounts.Role(args[1]))})
	if err == nil {
		a.confirm(changed, "%s is now %s", changed.Name, changed.Role)
	}
	return err
}

func (a *app) setPassword(s *accounts.Store, args []string) error {
	password, err := askPassword()
	if err != nil {
		return err
	}
	changed, err := s.Change(args[0], accounts.Change{Password: &password})
	if err == nil {
		a.confirm(changed, "%s has a new password", changed.Name)
	}
	return err
}

func (a *app) removeAccount(s *accounts.Store, args []string) error {
	err := s.Remove(args[0])
	if err == nil {
		a.confirm(map[string]string{"Removed": args[0]}, "Removed %s", args[0])
	}
	return err
}

// askPassword keeps a password out of the shell's history and the list of processes.
func askPassword() (string, error) {
	stdin := int(os.Stdin.Fd())
	if !term.IsTerminal(stdin) {
		line, err := bufio.NewReader(io.LimitReader(os.Stdin, 4<<10)).ReadString('\n')
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\ufeff"), err
	}
	var typed [2]string
	for i, prompt := range []string{"Password: ", "The same again: "} {
		fmt.Fprint(os.Stderr, prompt)
		line, err := term.ReadPassword(stdin)
		fmt.Fprintln(os.Stderr)
		if err != nil {
			return "", err
		}
		typed[i] = string(line)
	}
	if typed[0] != typed[1] {
		return "", usagef("the two passwords differ; try again")
	}
	return typed[0], nil
}
