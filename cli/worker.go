package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/internal/cluster"
	"github.com/flowrun/flowrun/internal/versions"
)

func (a *app) workerCommand() *cobra.Command {
	var maxRuns int
	command := &cobra.Command{
		Use:   "worker FOLDER --temporal HOST:PORT --state URL",
		Short: "Run a folder of flows as one of a cluster",
		Long: `Run the flows in a folder as one of a cluster's workers, and follow the changes to their files.

All workers need the same flows, secrets and --param flags, and one shared folder as --data.
The first SIGINT or SIGTERM lets the current files commit, and leaves the rest to the other workers.`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.work(args[0], maxRuns) },
	}
	command.Flags().IntVar(&maxRuns, "max-runs", 32, "how many runs this worker has under way at most")
	a.cluster.addTo(command.Flags())
	return command
}

func (a *app) work(dir string, maxRuns int) error {
	if maxRuns < 1 {
		return usagef("--max-runs has to be 1 or more")
	}
	options, err := a.options()
	if err != nil {
		return err
	}
	defer reloadOnHangup(options)()
	a.summarizeRuns(&options)
	joined, err := a.join(options)
	if err != nil {
		return err
	}
	defer joined.Close()
	stopKeepingVersions := versions.Folder{FlowDir: dir, DataDir: a.dataDir}.Watch(options.Log)
	defer stopKeepingVersions()
	ctx, abort := context.WithCancel(context.Background())
	defer abort()
	stop := make(chan struct{})
	release := stopOnSignals(options.Log, abort, func() { close(stop) })
	defer release()
	return usageIf(joined.Work(ctx, dir, options, maxRuns, stop), cluster.ErrNoUsableFlow)
}
