package cluster

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/flowrun/flowrun/state"
)

const (
	workflowName = "flowrun.Flow"
	activityName = "flowrun.Run"

	// A frozen worker can swallow one task for each poll that it has open, so these add up to the time
	// that a failover takes at worst.
	heartbeatTimeout = 6 * time.Second
	taskTimeout      = 4 * time.Second
	// A run has no limit, since PollFiles may go on for ever, but Temporal wants one.
	longestRun = 10 * 365 * 24 * time.Hour
)

// These three types are all that Temporal's history holds of a flow. So they have names and counts,
// and never a setting, a path or the text of an error.
type (
	// request asks for a run of each trigger in turn.
	request struct {
		Flow       string // the id of the file or instance
		Triggers   []string
		Partitions int  `json:",omitempty"`
		Scheduled  bool `json:",omitempty"`
	}
	// job is one run.
	job struct {
		Flow, Trigger string
		Partition     state.Partition `json:",omitzero"`
		Scheduled     bool            `json:",omitempty"`
		Due           time.Time       `json:",omitzero"` // of a scheduled one
	}
	outcome struct {
		Run                string       `json:",omitempty"` // empty if there was none to do
		Status             state.Status `json:",omitempty"`
		Files, Bytes, Rows int64
		Cancelled          bool `json:",omitempty"`
	}
)

// runFlow is the workflow. A run that fails is not retried, as on a single machine; one that loses
// its worker, or cannot begin yet, is.
func runFlow(ctx workflow.Context, o request) (outcomes []outcome, err error) {
	ctx, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestRun, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, BackoffCoefficient: 1.5, MaximumInterval: 2 * time.Second},
	}))
	defer cancel()
	due, _ := workflow.GetTypedSearchAttributes(ctx).GetTime(temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime"))
	for _, trigger := range o.Triggers {
		runs := workflow.NewWaitGroup(ctx)
		for number := min(o.Partitions, 1); number <= o.Partitions && ctx.Err() == nil; number++ {
			runs.Go(ctx, func(ctx workflow.Context) {
				var result outcome
				runErr := workflow.ExecuteActivity(ctx, activityName, job{o.Flow, trigger, state.Partition{Number: number, Of: o.Partitions}, o.Scheduled, due}).Get(ctx, &result)
				outcomes = append(outcomes, result)
				switch {
				case result.Cancelled:
					cancel() // for the partitions that still wait for a worker
				case result.Status == state.Failed:
					err = temporal.NewApplicationError(fmt.Sprintf("the run failed; see `flowrun runs %s`", result.Run), "RunFailed")
				case runErr != nil && !temporal.IsCanceledError(runErr):
					err = runErr
				}
			})
		}
		runs.Wait(ctx)
	}
	return outcomes, err
}
