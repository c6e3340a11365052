// Package cli is flowrun's command line. A binary with nodes of its own needs only:
//
//	func main() { cli.Main(nodes.Builtin().With(mine.Type)) }
package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/state/postgres"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1 // a run, a file or a connection failed, or the state cannot be used
	exitUsage  = 2 // a flow or the command line is wrong
)

// Main runs the command in os.Args, and ends the process with its status.
func Main(registry engine.Registry) {
	paceCollector()
	os.Exit(Run(registry, os.Args[1:], os.Stdout, os.Stderr))
}

// Run runs one command and returns its exit status. Secrets come from the process's environment,
// and commands that run flows handle its SIGINT and SIGTERM meanwhile.
func Run(registry engine.Registry, args []string, stdout, stderr io.Writer) int {
	a := &app{registry: registry, console: &console{stdout: stdout, stderr: stderr}}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteC()
	if a.db != nil {
		a.db.Close()
	}
	if err != nil && !a.started {
		// Cobra's own messages can have several lines.
		err = usagef("%s (see `%s --help`)", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
	}
	if err == nil && a.console.outErr != nil {
		err = fmt.Errorf("cannot write the result: %w", a.console.outErr)
	}
	if err == nil {
		return exitDone
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitFailed, err.Error()}
	}
	if exit.message != "" {
		a.complain(exit.message)
	}
	return exit.status
}

// exitError ends a command with a status. Its message is empty when the cause has been shown.
type exitError struct {
	status  int
	message string
}

func (e exitError) Error() string { return e.message }

func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Sprintf(format, args...)}
}

// usageIf makes err a mistake in the command line if it is of this kind.
func usageIf(err, kind error) error {
	if errors.Is(err, kind) {
		return usagef("%v", err)
	}
	return err
}

// app is what the commands share.
type app struct {
	registry engine.Registry
	console  *console
	started  bool // the command line was understood
	level    slog.Level

	dataDir, secrets, levelName string
	params                      []string
	json                        bool

	cluster clusterFlags
	db      *postgres.DB // nil until a command needs it
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "flowrun",
		Short: "Collect files from other people's servers, decode them and deliver the result, exactly once",
		Example: `  flowrun demo
  flowrun validate orders.json --connect
  flowrun run orders.json --once`,
		Version:           version().Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.start() },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.dataDir, "data", "./data", "the data `folder`; state lives in its .flowrun")
	flags.StringArrayVar(&a.params, "param", nil, "set a flow's parameter, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&a.secrets, "secrets", "", "the `path` of a .env file, or of a folder with a file for each secret")
	flags.BoolVar(&a.json, "json", false, "write results and logs as JSON")
	flags.StringVar(&a.levelName, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	// These fail only for a flag that does not exist.
	_ = root.MarkPersistentFlagDirname("data")
	_ = root.RegisterFlagCompletionFunc("log-level",
		cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, cobra.ShellCompDirectiveNoFileComp))

	root.AddCommand(a.demoCommand(), a.initCommand(), a.testCommand(), a.auditedOnceLogged("run", a.runCommand()), a.serveCommand(), a.workerCommand())
	root.AddCommand(a.validateCommand(), a.previewCommand(), a.nodesCommand(), a.schemaCommand(), a.graphCommand(), a.versionCommand())
	root.AddCommand(a.runsCommand(), a.alertsCommand(), a.stateCommand(), a.audited("backup", a.backupCommand()), a.audited("restore", a.restoreCommand()), a.secretsCommand())
	root.AddCommand(a.replayCommand(), a.setAsideCommand(), a.downloadCommand())
	root.AddCommand(a.accountsCommand(), a.tokensCommand(), a.ssoCommand(), a.auditCommand(), a.versionsCommand())
	return root
}

func (a *app) start() error {
	a.started = true
	if a.level.UnmarshalText([]byte(strings.TrimSuffix(strings.ToLower(a.levelName), "ing"))) != nil {
		return usagef("--log-level %q is no level; give debug, info, warn or error", a.levelName)
	}
	if a.dataDir == "" {
		return usagef("--data is empty; give it a folder")
	}
	return nil
}

// complain shows an error on stderr, whatever the log level.
func (a *app) complain(message string) {
	if a.json {
		slog.New(slog.NewJSONHandler(a.console, nil)).Error(message)
	} else {
		a.console.notef("flowrun: %s", message)
	}
}
