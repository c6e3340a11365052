package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

func (a *app) runCommand() *cobra.Command {
	var once, dryRun bool
	command := &cobra.Command{
		Use:   "run FLOW...",
		Short: "Run flows until they are stopped, or once",
		Long: `Run flows on their timers until they are stopped, or once.

The first SIGINT or SIGTERM lets the current file commit, and then stops. The second rolls back at once.
SIGHUP reads the secrets anew.`,
		Args:              needFlowFiles,
		ValidArgsFunction: completeFlowFiles,
		RunE:              func(_ *cobra.Command, paths []string) error { return a.run(paths, once || dryRun, dryRun) },
	}
	command.Flags().BoolVar(&once, "once", false, "fire each Timer once, and exit")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what one run would do, and change nothing")
	return command
}

func (a *app) run(paths []string, once, dryRun bool) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	report := a.newReporter(once, dryRun)
	ctx, abort := context.WithCancel(context.Background())
	defer abort()
	var failed atomic.Bool
	var loaded []*runner.Flow
	options.Once, options.Log = once, report.flowLog()
	options.Pool, options.Starts = &state.Pool{Size: runner.IdleStores}, runner.NewStartLimiter()
	if dryRun {
		options.Sandbox = host.DryRun()
	}
	options.Opened = func(name string) *runner.Flow {
		if i := slices.IndexFunc(loaded, func(f *runner.Flow) bool { return f.Name() == name }); i >= 0 {
			return loaded[i]
		}
		return nil
	}
	options.Observe = func(event host.Event) {
		// On a timer, the next run makes up for a failed one, unless it was aborted.
		if event.Kind == host.RunEnded && event.Run.Error != "" && (once || ctx.Err() != nil) {
			failed.Store(true)
		}
		report.observe(event)
	}
	trouble := a.newRunAlerts(paths, &options)
	loaded, problems := load(paths, options)
	for _, flow := range loaded {
		if !once && !flow.Repeats() {
			problems = append(problems, flows.Problem{File: flow.File().File,
				Message: "nothing would ever start this flow; give its Timer an Interval or a Cron, or run it with --once"})
		}
	}
	problems = slices.Compact(problems) // a file's instances repeat that one
	if err := a.refuseUnlessInstances(loaded, problems); err != nil {
		trouble.refused(ctx, problems)
		return err
	}

	release := stopOnSignals(options.Log, abort, func() {
		for _, flow := range loaded {
			flow.Stop()
		}
	})
	defer release()
	if !once {
		defer reloadOnHangup(options)()
	}
	opened, unopened, err := openAll(loaded, options.Log)
	if err != nil {
		trouble.refused(ctx, unopened)
		return err
	}
	failed.Store(once && (problems.HasErrors() || len(opened) < len(loaded)))
	finishAlerts := trouble.watch(ctx, opened, append(problems, unopened...))
	var running sync.WaitGroup
	for _, flow := range opened {
		running.Go(func() {
			if once {
				flow.RunOnce(ctx)
			} else {
				log := options.Log.With("flow", flow.Name())
				if next := flow.NextRun(time.Now()); !next.IsZero() {
					log = log.With("next", next.Format("2006-01-02 15:04:05 MST"))
				}
				log.Info("started")
				flow.Serve(ctx)
			}
		})
	}
	running.Wait()
	finishAlerts()
	if err := closeAll(opened); err != nil {
		return err
	}
	if failed.Load() {
		return exitError{status: exitFailed}
	}
	return nil
}

func closeAll(opened []*runner.Flow) (err error) {
	for _, flow := range opened {
		err = errors.Join(err, flow.Close())
	}
	return err
}

// stopOnSignals calls stop at the first SIGINT or SIGTERM, and abort at the second.
// A third has its usual effect.
func stopOnSignals(log *slog.Logger, abort, stop func()) (release func()) {
	signals, released := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signalled := func() bool {
		select {
		case <-signals:
			return true
		case <-released:
			return false
		}
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		defer signal.Stop(signals)
		if !signalled() {
			return
		}
		stop()
		// A blocked stderr must not keep the second signal from its effect.
		watching.Go(func() { log.Info("stopping once the current file has committed; signal again to roll back at once") })
		if signalled() {
			abort()
		}
	})
	return func() {
		close(released)
		watching.Wait()
	}
}
