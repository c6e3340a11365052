package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

func (a *app) replayCommand() *cobra.Command {
	var request host.ReplayRequest
	var since, until string
	command := &cobra.Command{
		Use:   "replay FLOW (--file TEXT | --since DATE | --until DATE | --run RUN-ID)",
		Short: "Take kept originals through the flow as it is now",
		Long: `Take the kept originals of files through the flow as it is now. The source is not visited.

FLOW is a flow's file. While "flowrun run" or "flowrun serve" has the flow, that process does the
work, with its own parameters and secrets, and the flow's Name will do too.

It first says what each file has delivered, and what the replay will do. If that may double data,
or put old data in the place of newer, it asks.`,
		Example: `  flowrun replay orders.json --file orders-0412.csv --dry-run
  flowrun replay orders.json --since 2026-04-12 --until 2026-04-14`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeFlowFiles,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := request.SetDates(since, until); err != nil {
				return usagef("%v", err)
			}
			if request.File+request.Run+strings.TrimSpace(since+until) == "" {
				return usagef("say which files to replay, with --file, --since, --until or --run")
			}
			request.Run = strings.ToLower(request.Run)
			return a.replay(args[0], request)
		},
	}
	flags := command.Flags()
	flags.StringVar(&request.File, "file", "", "the files of this name or, if there are none, those whose URL or entries hold this `text`")
	flags.StringVar(&since, "since", "", "the files first taken from this local `date` or time on")
	flags.StringVar(&until, "until", "", "the files first taken up to the end of this `date`, or before this time")
	flags.StringVar(&request.Run, "run", "", "the files of the run with this `id`")
	flags.BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and change nothing")
	flags.BoolVar(&request.Confirmed, "yes", false, "go on without asking, even if data may be doubled or overwritten with older")
	a.cluster.addTo(flags)
	return a.audited("replay", command)
}

func (a *app) replay(flow string, request host.ReplayRequest) error {
	replay, err := a.requestReplay(flow, request)
	if err != nil {
		return err
	}
	a.showPlan(replay)
	if replay.Outcome == host.ReplayUnconfirmed && a.askYesNo("Replay all the same?") {
		request.Confirmed = true
		if replay, err = a.requestReplay(flow, request); err != nil {
			return err
		}
	}
	a.showResult(replay)
	switch replay.Outcome {
	case host.ReplayImpossible:
		return errors.New("nothing was changed: " + replay.Objection())
	case host.ReplayUnconfirmed:
		return errors.New("nothing was changed: " + replay.Objection() + ". To accept that, add --yes")
	case host.ReplayIncomplete:
		return errors.New("the replay has not finished: " + cmp.Or(replay.Runs[len(replay.Runs)-1].Error, "it was stopped"))
	}
	return nil
}

// requestReplay asks the process that has the flow, or else has the flow itself for the time of the replay.
func (a *app) requestReplay(flow string, request host.ReplayRequest) (*host.Replay, error) {
	names, err := a.flowNames([]string{flow})
	if err != nil {
		return nil, err
	} else if len(names) > 1 {
		return nil, errChooseInstance(flow)
	}
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(ctx, release) // a second signal has its usual effect
	if a.db == nil {
		if replay, err := runner.AskForReplay(ctx, a.dataDir, names[0], request); !errors.Is(err, state.ErrNoOwner) {
			return replay, err
		}
	}
	opened, err := a.openForReplay(flow)
	if err != nil {
		return nil, err
	}
	replay, err := opened.Replay(ctx, request)
	return replay, errors.Join(err, opened.Close())
}

func (a *app) openForReplay(flow string) (*runner.Flow, error) {
	options, err := a.options()
	if err != nil {
		return nil, err
	}
	file, _ := flows.CutInstance(flow)
	if info, err := os.Stat(file); err != nil || info.IsDir() {
		return nil, usagef("no process on this machine has the flow %s; give its file, as in `flowrun replay orders.json`", flow)
	}
	if a.db != nil {
		options.Shared = a.db
	}
	loaded, problems := load([]string{flow}, options)
	if err := a.refuse(problems); err != nil {
		return nil, err
	} else if len(loaded) > 1 {
		return nil, errChooseInstance(flow)
	}
	if known, err := a.knownFlows(); err != nil {
		return nil, err
	} else if !slices.Contains(known, loaded[0].Name()) { // opening would create its state
		return nil, usagef("the flow %s has never run in %s; give --data the folder that it runs in", loaded[0].Name(), a.where())
	}
	return loaded[0], loaded[0].Open()
}

func (a *app) showPlan(replay *host.Replay) {
	if a.json {
		return
	}
	for _, file := range replay.Files {
		a.console.printf("%s, taken %s", file.First.URL, clock(file.First.Time))
		for _, pass := range file.Passes {
			a.console.printf("  delivered %s, %s: %s", clock(pass.Time), count(pass.Rows, "row"), fate(pass))
		}
		if len(file.Passes) == 0 {
			a.console.printf("  %s", fate(file.First))
		}
		if file.Problem != "" {
			a.console.printf("! %s", file.Problem)
		}
		for _, effect := range file.Effects {
			a.console.printf("%s %s %s", map[bool]string{false: " ", true: "!"}[effect.Risk], effect.Node, effect.Text)
		}
	}
}

func (a *app) showResult(replay *host.Replay) {
	if a.json {
		a.console.printJSON(replay, "  ")
		return
	}
	replayed := 0
	for _, file := range replay.Files {
		if file.Result == nil || !file.Result.Committed() {
			continue
		}
		replayed++
		a.console.printf("%s, %s: %s", file.First.Name(), count(file.Result.Rows, "row"), fate(*file.Result))
		if left := file.LeftAlone(); len(left) > 0 {
			a.console.printf("  still as delivered before: %s", strings.Join(left, ", "))
		}
	}
	if len(replay.Runs) > 0 {
		a.console.printf("replayed %d of %s", replayed, count(len(replay.Files), "file"))
	} else if replay.Outcome == host.ReplayPlanned {
		a.console.printf("dry run: %s would be replayed; nothing was changed", count(len(replay.Files), "file"))
	}
}
