package cli

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flowrun/flowrun/internal/audit"
)

const viaCommand = "command"

func (a *app) auditCommand() *cobra.Command {
	var query audit.Query
	command := &cobra.Command{
		Use: "audit [FLOW]", Short: "Show who did what, newest first", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				query.Flow = flowID(args[0])
			}
			return a.showAudit(query)
		},
	}
	command.Flags().StringVar(&query.Who, "who", "", "only what the account, token or user of this `name` did")
	command.Flags().StringVar(&query.Action, "action", "", "only this `action`, such as save, run or pause")
	command.Flags().IntVar(&query.Limit, "limit", 50, "how many entries to show")
	return command
}

func (a *app) showAudit(query audit.Query) error {
	if query.Limit < 1 {
		return usagef("--limit has to be 1 or more")
	}
	entries, more, err := audit.In(a.dataDir).Find(query)
	if err != nil {
		return err
	}
	showList(a, entries, "The audit log in "+a.dataDir+" has no such entry.", "TIME,WHO,VIA,FROM,ACTION,FLOW,OUTCOME,DETAIL", func(e audit.Entry) []any {
		return []any{clock(e.Time), e.Who, e.Via, e.From, e.Action, e.Flow, e.Outcome, e.Detail}
	})
	if more && !a.json {
		a.console.notef("There are older entries; raise --limit to see them.")
	}
	return nil
}

func flowID(nameOrPath string) string { return strings.TrimSuffix(filepath.Base(nameOrPath), ".json") }

// audited has the audit log record each use of a command that changes something, but for a
// --dry-run. The entry has the arguments and the command's own flags, so these must hold no secret.
// If the first argument in the command's Use is FLOW, that is the entry's flow.
func (a *app) audited(action string, command *cobra.Command) *cobra.Command {
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if dryRun, _ := command.Flags().GetBool("dry-run"); dryRun {
			return run(command, args)
		}
		entry := describeCommand(action, command, args)
		_ = a.record(&entry, audit.Started) // the second attempt reports a failure
		err := run(command, args)
		outcome := audit.Done
		if err != nil {
			outcome = audit.Failed
		}
		if err := a.record(&entry, outcome); err != nil {
			a.complain(err.Error())
		}
		return err
	}
	return command
}

// auditedOnceLogged is audited for a command that must not be the one to start a log, since a lone
// run from cron has no use for one.
func (a *app) auditedOnceLogged(action string, command *cobra.Command) *cobra.Command {
	plain := command.RunE
	recorded := a.audited(action, command).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if audit.In(a.dataDir).Exists() {
			return recorded(command, args)
		}
		return plain(command, args)
	}
	return command
}

// record leaves alone a folder that flowrun has never used, such as a mistyped --data.
func (a *app) record(entry *audit.Entry, outcome audit.Outcome) error {
	if _, err := os.Stat(filepath.Join(a.dataDir, ".flowrun")); err != nil {
		return nil
	}
	entry.Outcome = outcome
	return audit.In(a.dataDir).Record(entry)
}

func describeCommand(action string, command *cobra.Command, args []string) audit.Entry {
	machine, _ := os.Hostname()
	entry := audit.Entry{Who: systemUser(), Via: viaCommand, From: machine, Action: action}
	if use := strings.Fields(command.Use); len(args) > 0 && len(use) > 1 && strings.Trim(use[1], "[].") == "FLOW" {
		entry.Flow, args = flowID(args[0]), args[1:]
	}
	words := append([]string{}, args...)
	var ofCluster pflag.FlagSet // --state may hold a password
	new(clusterFlags).addTo(&ofCluster)
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && ofCluster.Lookup(flag.Name) == nil {
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	entry.Detail = strings.Join(words, " ")
	return entry
}

// systemUser names the person behind a command, also through sudo.
func systemUser() string {
	name := "user " + strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name)
}
