package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

// Replay takes kept originals through the flow, after any run that is under way. Nothing changes unless the
// plan for all the files is free of problems, and of risks that are not confirmed. The end of ctx lets the
// current file commit, and stops the replay.
func (f *Flow) Replay(ctx context.Context, request host.ReplayRequest) (*host.Replay, error) {
	if err := f.lockUnless(ctx, nil); err != nil {
		return nil, err
	}
	defer f.running.Unlock()
	if f.state == nil {
		return nil, errors.New("the flow has just been stopped or edited; try again")
	}
	saved, start := f.state, host.Start{Stop: ctx.Done()}
	if f.options.Shared != nil && !request.DryRun { // one lease, so that no run comes between the plan and its last file
		lease, err := f.awaitLease(context.WithoutCancel(ctx), ctx.Done())
		if err != nil {
			return nil, err
		}
		defer lease.Close()
		saved, start.Lease = state.New(lease), lease
	}
	files, err := f.PlanReplay(ctx, saved, request)
	if err != nil {
		return nil, err
	}
	replay := &host.Replay{Outcome: host.ReplayDone, Files: files}
	switch {
	case slices.ContainsFunc(files, func(file *host.ReplayFile) bool { return file.Problem != "" }):
		replay.Outcome = host.ReplayImpossible
	case request.DryRun:
		replay.Outcome = host.ReplayPlanned
	case !request.Confirmed && slices.ContainsFunc(files, (*host.ReplayFile).IsRisky):
		replay.Outcome = host.ReplayUnconfirmed
	}
	// The files of each earlier run get a run of their own, so that outputs which gather a run come out as they did.
	for len(files) > 0 && replay.Outcome == host.ReplayDone {
		n := 1
		for n < len(files) && files[n].First.Run == files[0].First.Run {
			n++
		}
		start.Replay, files = files[:n], files[n:]
		run := f.fire(context.WithoutCancel(ctx), start)
		if replay.Runs = append(replay.Runs, run); run.Status != state.Succeeded {
			replay.Outcome = host.ReplayIncomplete
		}
		if err := noteResults(saved, run, start.Replay); err != nil {
			return nil, fmt.Errorf("%w; `flowrun runs` shows what has been replayed", err)
		}
	}
	return replay, nil
}

func noteResults(saved *state.Store, run state.Run, files []*host.ReplayFile) error {
	results := map[state.ReceiptRef]*state.Receipt{}
	err := saved.Receipts(run.ID, func(r state.Receipt) bool {
		results[r.Replays] = &r
		return true
	})
	for _, file := range files {
		file.Result = results[file.First.Ref()]
	}
	return err
}

// AskForReplay is [Flow.Replay] in the process that has the flow. If there is none, it fails with [state.ErrNoOwner].
func AskForReplay(ctx context.Context, dataDir, flow string, request host.ReplayRequest) (replay *host.Replay, err error) {
	encoded, err := json.Marshal(request)
	if err == nil {
		encoded, err = state.Ask(ctx, dataDir, flow, encoded)
	}
	if err == nil {
		err = json.Unmarshal(encoded, &replay)
	}
	return replay, err
}

// answerRequests lets commands have this process replay the flow's files.
func (f *Flow) answerRequests(owned *state.LazyStore) {
	// Without the socket, the flow runs all the same, and such a command finds it running.
	_ = owned.Answer(func(ctx context.Context, encoded []byte) ([]byte, error) {
		var request host.ReplayRequest
		if err := json.Unmarshal(encoded, &request); err != nil {
			return nil, err
		}
		if err := f.CheckCurrent(); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(f.stopping, cancel)()
		replay, err := f.Replay(ctx, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(replay)
	})
}

// CheckCurrent refuses a flow whose file has been edited, since a replay is meant to apply that edit.
func (f *Flow) CheckCurrent() error {
	for _, now := range LoadAllOfFile(f.File().File, f.options) {
		if now.Flow != nil && now.Name == f.Name() && now.Flow.File().SameLogic(f.File()) {
			return nil
		}
	}
	return fmt.Errorf("the running flow is older than the last change to %s, so a replay would use the old settings; check it with `flowrun validate`, "+
		"and then start `flowrun run` again, or give `flowrun serve` a moment", f.File().File)
}
