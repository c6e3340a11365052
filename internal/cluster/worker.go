package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state"
)

// missingFlowTimeout is how long a run goes from worker to worker when their folders lack its flow.
const missingFlowTimeout = 30 * time.Second

// Work runs the flows of a folder, at most maxRuns at once, until stop closes. Each current file then
// commits, and other workers carry on with the rest. When ctx ends, the runs roll back.
func (c *Cluster) Work(ctx context.Context, dir string, options runner.Options, maxRuns int, stop <-chan struct{}) error {
	options.Shared = c
	flows, err := scheduler.Open(ctx, dir, options, nil)
	if err != nil {
		return err
	}
	fatal := make(chan error, 1)
	// A workflow is a few events long, so replaying it is cheaper than waiting for a dead worker that has it cached.
	worker.SetStickyWorkflowCacheSize(0)
	w := worker.New(c.temporal, c.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: maxRuns, MaxConcurrentActivityTaskPollers: 1, MaxConcurrentWorkflowTaskPollers: 2,
		DisableEagerActivities: true, MaxHeartbeatThrottleInterval: heartbeatTimeout / 3, DeadlockDetectionTimeout: taskTimeout,
		WorkerStopTimeout: longestRun, OnFatalError: func(err error) { fatal <- err },
	})
	w.RegisterWorkflowWithOptions(runFlow, workflow.RegisterOptions{Name: workflowName})
	stalled := newStalledRuns(maxRuns)
	w.RegisterActivityWithOptions(func(ctx context.Context, j job) (outcome, error) { return c.run(ctx, flows, stalled, j) }, activity.RegisterOptions{Name: activityName})

	schedules := &schedules{Cluster: c, flows: flows}
	if err = requireUsableFlow(flows, dir); err == nil {
		err = schedules.checkQueueIsOurs(ctx, dir)
	}
	if err == nil {
		err = w.Start()
	}
	if err != nil {
		return errors.Join(err, flows.Close())
	}
	c.log.Info("working", "worker", c.Holder, "flows", len(flows.Flows()), "queue", c.queue)
	syncing, stopSyncing := context.WithCancel(ctx)
	var ending sync.WaitGroup
	ending.Go(func() { schedules.sync(syncing) })
	select {
	case <-stop:
	case err = <-fatal:
	}
	stopSyncing()
	ending.Wait() // first, since the schedules would be removed with the flows of a scheduler that is closing
	ending.Go(w.Stop)
	err = errors.Join(err, flows.Close())
	ending.Wait()
	return err
}

// ErrNoUsableFlow is why a worker does not start when every flow in its folder has errors.
var ErrNoUsableFlow = errors.New("can run on this worker")

func requireUsableFlow(flows *scheduler.Scheduler, dir string) error {
	all := flows.Flows()
	if len(all) == 0 || slices.ContainsFunc(all, func(f *scheduler.Flow) bool { _, usable := f.Plan(); return usable }) {
		return nil
	}
	return fmt.Errorf("no flow in %s %w; put the errors above right", dir, ErrNoUsableFlow)
}

// run is the activity. Its errors are fixed texts, and have Temporal hand the job out again.
func (c *Cluster) run(ctx context.Context, flows *scheduler.Scheduler, stalled stalledRuns, j job) (outcome, error) {
	var run state.Run
	var cancelled bool
	f, err := flows.Flow(j.Flow)
	if err == nil {
		plan, _ := f.Plan()
		if j.Scheduled && (plan.Paused || c.isObsolete(j, plan, activity.GetInfo(ctx).Attempt)) {
			return outcome{}, nil
		}
		c.noteLateStart(j)
		cancel, requestStop := context.WithCancel(context.Background())
		defer requestStop()
		go heartbeat(ctx, requestStop)
		err = stalled.admit(f, func() (err error) {
			run, cancelled, err = f.Work(cancel, j.Trigger, j.Partition)
			return err
		})
		if cancelled {
			c.noteStop(j.Flow)
		}
	}
	retry := func(why string) (outcome, error) {
		return outcome{}, temporal.NewApplicationErrorWithOptions(why, "Again", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
	}
	switch info := activity.GetInfo(ctx); {
	case err == nil:
		return outcome{run.ID, run.Status, run.Files, run.Bytes, run.Rows, cancelled}, nil
	case errors.Is(err, scheduler.ErrBusy), errors.Is(err, state.ErrRunning):
		return retry("the flow or the worker is busy")
	case !errors.Is(err, scheduler.ErrNotFound):
		c.log.Warn("leaving a run for another attempt", "file", j.Flow, "error", err)
		return retry("the worker cannot use the flow's state; its log says why")
	case info.StartedTime.Sub(info.ScheduledTime) < missingFlowTimeout:
		return retry("the worker's folder has no usable flow of this name")
	}
	c.log.Warn("giving up a run that came due, since its flow has been removed or cannot run here", "file", j.Flow)
	return outcome{}, temporal.NewApplicationErrorWithOptions("the worker's folder has no usable flow of this name", "NoFlow",
		temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign})
}

// heartbeat calls stop if someone cancels the workflow. It lets a run go on while Temporal is
// merely out of reach, since the lease keeps a second attempt from beginning.
func heartbeat(ctx context.Context, stop func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			activity.RecordHeartbeat(ctx)
		case <-ctx.Done():
			if temporal.IsCanceledError(context.Cause(ctx)) {
				stop()
			}
			return
		}
	}
}
