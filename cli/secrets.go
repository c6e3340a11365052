package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/internal/secretstore"
)

func (a *app) secretsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "secrets",
		Short: "List, set and remove secrets; their values are never shown",
		Long: `List the secrets: those stored in the data folder, then those of --secrets and of the environment.
The first of these that has a name wins. Running flows use a changed secret from their next run on.`,
		Args: cobra.NoArgs,
		RunE: a.withSecrets(a.listSecrets),
	}
	command.AddCommand(
		&cobra.Command{Use: "list", Short: "List the secrets, where each comes from and when it changed", Args: cobra.NoArgs, RunE: command.RunE},
		a.audited("set-secret", &cobra.Command{
			Use:     "set NAME",
			Short:   "Store a secret, typed at a hidden prompt or read from stdin",
			Example: "  flowrun secrets set SftpPassword\n  flowrun secrets set PgpKey <key.asc",
			Args:    needSecretName,
			RunE:    a.withSecrets(a.setSecret),
		}),
		a.audited("remove-secret", &cobra.Command{Use: "remove NAME", Short: "Remove a stored secret", Args: needSecretName, RunE: a.withSecrets(a.removeSecret)}))
	return command
}

// needSecretName refuses anything that may be a value before it reaches a message or the audit log.
func needSecretName(_ *cobra.Command, args []string) error {
	if len(args) != 1 || strings.Contains(args[0], "=") {
		return errors.New("give only the secret's name; a value is typed at the prompt or sent to stdin, since others can see arguments")
	}
	return secretstore.CheckName(args[0])
}

func (a *app) withSecrets(work func(secrets *expr.Secrets, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		options, err := a.options()
		if err != nil {
			return err
		}
		if err := options.Secrets.Reload(); err != nil {
			return err
		}
		return work(options.Secrets, args)
	}
}

func (a *app) listSecrets(secrets *expr.Secrets, _ []string) error {
	showList(a, secrets.List(), "No secrets.", "NAME,SOURCE,CHANGED,OVERRIDES", func(s expr.SecretInfo) []any {
		return []any{s.Name, s.Source, clock(s.Changed), strings.Join(s.Overrides, ", ")}
	})
	return nil
}

func (a *app) setSecret(secrets *expr.Secrets, args []string) error {
	value, err := a.readSecret(args[0])
	if err != nil {
		return fmt.Errorf("cannot read the value: %w", err)
	}
	if err := secretstore.In(a.dataDir).Set(args[0], value); err != nil {
		return usageIf(err, secretstore.ErrInvalid)
	}
	return a.showSecret(secrets, args[0], "Stored %s in %s. Flows use it from their next run on.")
}

func (a *app) readSecret(name string) (string, error) {
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		fmt.Fprintf(a.console.stderr, "The value of %s (not shown): ", name)
		defer fmt.Fprintln(a.console.stderr)
		value, err := term.ReadPassword(stdin)
		return string(value), err
	}
	const longestLineEnd = 2
	value, err := io.ReadAll(io.LimitReader(os.Stdin, expr.MaxSecretSize+longestLineEnd+1))
	return expr.WithoutLineEnd(strings.TrimPrefix(string(value), "\uFEFF")), err
}

func (a *app) removeSecret(secrets *expr.Secrets, args []string) error {
	if err := secretstore.In(a.dataDir).Remove(secrets.Describe(args[0])); err != nil {
		return err
	}
	return a.showSecret(secrets, args[0], "Removed %s from %s.")
}

// showSecret tells how a secret stands after a change. Format takes its name and the data folder.
func (a *app) showSecret(secrets *expr.Secrets, name, format string) error {
	err := secrets.Reload()
	now := secrets.Describe(name)
	if a.json {
		a.console.printJSON(now, "  ")
		return err
	}
	a.console.printf(format, now.Name, a.dataDir)
	if now.Source != "" && now.Source != expr.SourceStored {
		a.console.printf("Its value now comes from %s.", secretstore.Origin(now.Source))
	}
	return err
}

// reloadOnHangup has SIGHUP read the secrets anew, in place of ending the process, until release is called.
func reloadOnHangup(options runner.Options) (release func()) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			if err := options.Secrets.Reload(); err != nil {
				options.Log.Error("cannot reload all secrets", "error", err)
			} else {
				options.Log.Info("reloaded the secrets", "count", len(options.Secrets.Names()))
			}
		}
	}()
	return func() {
		signal.Stop(hangups)
		close(hangups)
	}
}
