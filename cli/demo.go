package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/internal/demo"
	"github.com/flowrun/flowrun/internal/secretstore"
	"github.com/flowrun/flowrun/state"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	var flags serveFlags
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run an example flow against an embedded SFTP server",
		Long: `Run an example flow against an embedded SFTP server, and show the result.
With --serve, files keep arriving and you watch the flow in the editor.

It leaves nothing behind, unless --data names a new or empty folder in which to keep its files.`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if !c.Flags().Changed("log-level") {
				a.level = slog.LevelWarn
			}
			if serve {
				return a.serveDemo(c.Flags().Changed("data"), flags)
			}
			return a.demo(c.Flags().Changed("data"))
		},
	}
	command.Flags().BoolVar(&serve, "serve", false, "keep running, with the editor")
	flags.addTo(command)
	return command
}

// demoResult is what the demo shows.
type demoResult struct {
	Flow                      string
	RemoteBefore, RemoteAfter []string
	Runs                      []state.Run
	Outputs                   []demo.Output
}

func (a *app) demo(keep bool) (err error) {
	log := slog.New(a.logHandler())
	ctx, abort := context.WithCancel(context.Background())
	release := stopOnSignals(log, abort, func() {}) // it is over in a moment, and then clears up
	defer release()
	dir, clearUp, err := a.demoFolder(keep)
	if err != nil {
		return err
	}
	defer clearUp()
	result, err := playDemo(ctx, dir, runner.Options{Registry: a.registry, Options: host.Options{Log: log}})
	if err != nil {
		return err
	}
	if a.json {
		a.console.printJSON(result, "  ")
		return nil
	}
	say := a.console.printf
	say("An SFTP server on this machine has these files:")
	say("  %s", strings.Join(result.RemoteBefore, "  "))
	say("")
	say("The flow flows/examples/%s collects *.csv, decodes each file and writes it as JSON Lines:", demo.Example)
	say("  %s", summary(result.Flow, result.Runs[0]))
	for _, output := range result.Outputs {
		say("")
		say("  %s", output.Path)
		for _, row := range output.Rows {
			say("    %s", row)
		}
	}
	say("")
	say("Once its output was in place, each file was renamed on the server:")
	say("  %s", strings.Join(result.RemoteAfter, "  "))
	say("")
	say("A second run takes nothing:")
	say("  %s", summary(result.Flow, result.Runs[1]))
	if keep {
		say("")
		say("The files are in %s. Give that as --data to `flowrun runs` or `flowrun state` to see more.", dir)
	}
	return nil
}

func (a *app) demoFolder(keep bool) (dir string, clearUp func(), err error) {
	if !keep {
		dir, err = os.MkdirTemp("", "flowrun-demo-")
		return dir, func() { os.RemoveAll(dir) }, err
	}
	if entries, _ := os.ReadDir(a.dataDir); len(entries) > 0 {
		err = usagef("%s is not empty, and the demo would mix its samples with what is there; give --data a new folder", a.dataDir)
	}
	return a.dataDir, func() {}, err
}

func (a *app) serveDemo(keep bool, flags serveFlags) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	dir, clearUp, err := a.demoFolder(keep)
	if err != nil {
		return err
	}
	defer clearUp()
	stage, err := demo.Start(dir)
	if err != nil {
		return err
	}
	defer stage.Close()
	site, err := stage.WriteFlows()
	if err != nil {
		return err
	}
	options.DataDir = dir
	if options.Secrets, err = expr.LoadSecrets([]string{"FLOWRUN_SECRET_SftpPassword=" + site.Password}, a.secrets); err != nil {
		return err
	}
	options.Secrets.AddStored(secretstore.In(options.DataDir).Read, options.Log)
	a.showOne(site, "", "An SFTP server on %s port %d shows %s to the user %s with the password %s (the secret SftpPassword).",
		site.Host, site.Port, site.ServerDir, site.User, site.Password)
	ctx, stop := context.WithCancel(context.Background())
	delivered := make(chan error, 1)
	go func() { delivered <- stage.Deliver(ctx) }()
	err = a.serve(site.FlowDir, options, flags)
	stop()
	return errors.Join(err, <-delivered)
}

func playDemo(ctx context.Context, dir string, options runner.Options) (result demoResult, err error) {
	stage, err := demo.Start(dir)
	if err != nil {
		return result, err
	}
	defer stage.Close()
	if result.RemoteBefore, err = stage.RemoteFiles(); err != nil {
		return result, err
	}
	flow, err := stage.Load(options)
	if err == nil {
		err = flow.Open()
	}
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, flow.Close()) }()
	result.Flow, result.Runs = flow.Name(), append(flow.RunOnce(ctx), flow.RunOnce(ctx)...)
	if err := ctx.Err(); err != nil {
		return result, errors.New("the demo was aborted")
	}
	for _, run := range result.Runs {
		if run.Error != "" {
			return result, errors.New(run.Error)
		}
	}
	if result.Outputs, err = stage.Outputs(); err != nil {
		return result, err
	}
	result.RemoteAfter, err = stage.RemoteFiles()
	return result, err
}
