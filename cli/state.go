package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
)

func (a *app) stateCommand() *cobra.Command {
	command := a.stateAction("state [FLOW]", "Show and change what flows remember", cobra.MaximumNArgs(1), a.showOverview)
	command.Long = `Show and change what flows remember: marks of the files taken, bookmarks, pending steps and host keys.

FLOW is a flow's Name or its file. These commands work while the flow is running.`
	command.AddCommand(
		a.stateAction("marks [FLOW]", "List the files that count as taken", cobra.MaximumNArgs(1), a.showMarks),
		a.stateAction("bookmarks [FLOW]", "List how far each Bookmark and ReadTable node has come", cobra.MaximumNArgs(1), a.showBookmarks),
		a.stateAction("pending [FLOW]", "List the steps that are committed and not yet done", cobra.MaximumNArgs(1), a.showPending),
		a.stateAction("aside [FLOW]", "List the files that are set aside", cobra.MaximumNArgs(1), a.showSetAside),
		a.stateAction("host-keys [FLOW]", "List the stored SSH host keys", cobra.MaximumNArgs(1), a.showHostKeys),
		a.audited("forget", a.forgetCommand()),
		a.audited("forget-bookmark", a.stateAction("forget-bookmark FLOW NODE", "Drop a node's bookmark, so that it passes every row again", cobra.ExactArgs(2), a.forgetBookmark)),
		a.audited("retry", a.stateAction("retry FLOW", "Have the next run try the steps that are backing off", cobra.ExactArgs(1), a.retry)),
		a.audited("abandon", a.abandonCommand()),
		a.audited("accept-key", a.stateAction("accept-key FLOW HOST:PORT FINGERPRINT", "Trust a server's new host key in place of the stored one", cobra.ExactArgs(3), a.acceptKey)),
		a.audited("forget-key", a.stateAction("forget-key FLOW HOST:PORT", "Drop a host key, so that the next one seen is trusted", cobra.ExactArgs(2), a.forgetKey)),
		a.audited("export", a.exportCommand()),
		a.audited("import", a.importCommand()),
	)
	a.cluster.addTo(command.PersistentFlags())
	return command
}

func (a *app) stateAction(use, short string, check cobra.PositionalArgs, action func(args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: check, ValidArgsFunction: a.completeFlowNames,
		RunE: func(_ *cobra.Command, args []string) error { return action(args) },
	}
}

type overview struct {
	Flow                          string
	Running                       bool
	Marks, PendingSteps, HostKeys int
	LastRun                       state.Run `json:",omitzero"`
}

func (a *app) showOverview(args []string) error {
	var all []overview
	err := a.visit(args, func(name string, s *state.Store) error {
		o := overview{Flow: name, Running: s.Owned()}
		marksErr := s.Taken(func(state.Receipt) { o.Marks++ })
		steps, stepsErr := batch.PendingSteps(s)
		keys, keysErr := s.HostKeys()
		runs, runsErr := s.Runs(1)
		if o.PendingSteps, o.HostKeys = len(steps), len(keys); len(runs) > 0 {
			o.LastRun, o.Running = runs[0], o.Running || runs[0].Status == state.Running
		}
		all = append(all, o)
		return cmp.Or(marksErr, stepsErr, keysErr, runsErr)
	})
	if err != nil {
		return err
	}
	showList(a, all, "No flow has run in "+a.where()+".", "FLOW,RUNNING,MARKS,PENDING STEPS,HOST KEYS,LAST RUN,STATUS", func(o overview) []any {
		running := "no"
		if o.Running {
			running = "yes"
		}
		return []any{o.Flow, running, o.Marks, o.PendingSteps, o.HostKeys, clock(o.LastRun.Start), o.LastRun.Status}
	})
	return nil
}

func (a *app) showMarks(args []string) error {
	type flowMark struct {
		Flow            string
		Node            string
		Path            batch.Path
		Size            int64
		Modified, Taken time.Time
	}
	var all []flowMark
	err := a.visit(args, func(name string, s *state.Store) error {
		return s.Taken(func(r state.Receipt) {
			all = append(all, flowMark{name, r.Node, batch.Path(r.Place.Path), r.Size, r.Modified, r.Time})
		})
	})
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b flowMark) int {
		return cmp.Or(cmp.Compare(a.Flow, b.Flow), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Path, b.Path), a.Taken.Compare(b.Taken))
	})
	showList(a, all, "No marks.", "FLOW,NODE,PATH,BYTES,MODIFIED,TAKEN", func(m flowMark) []any {
		return []any{m.Flow, m.Node, m.Path, m.Size, clock(m.Modified), clock(m.Taken)}
	})
	return nil
}

func (a *app) showPending(args []string) error {
	type flowStep struct {
		Flow string
		batch.PendingStep
	}
	pending := func(s *state.Store) ([]batch.PendingStep, error) { return batch.PendingSteps(s) }
	all, err := gather(a, args, pending, func(flow string, step batch.PendingStep) flowStep { return flowStep{flow, step} })
	if err != nil {
		return err
	}
	showList(a, all, "No pending steps.", "FLOW,COMMIT,STEP,ATTEMPTS,NOT BEFORE,LAST ERROR", func(s flowStep) []any {
		return []any{s.Flow, s.Commit, s.Summary, s.Attempts, clock(s.NotBefore), s.LastError}
	})
	return nil
}

func (a *app) showHostKeys(args []string) error {
	type flowKey struct {
		Flow string
		state.HostKey
	}
	all, err := gather(a, args, (*state.Store).HostKeys, func(flow string, key state.HostKey) flowKey { return flowKey{flow, key} })
	if err != nil {
		return err
	}
	showList(a, all, "No host keys.", "FLOW,SERVER,TYPE,FINGERPRINT,SINCE", func(k flowKey) []any {
		return []any{k.Flow, k.Address, k.Type, k.Fingerprint, clock(k.Seen)}
	})
	return nil
}
