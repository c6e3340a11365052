package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/state"
)

const lastRun = "last"

type flowRun struct {
	Flow string
	state.Run
}

type flowFile struct {
	Flow string
	state.Receipt
}

func (a *app) runsCommand() *cobra.Command {
	var limit int
	var text string
	command := &cobra.Command{
		Use:   "runs [FLOW] [RUN-ID]",
		Short: "Show the history of runs, down to the file",
		Long: `Show the latest runs, or the files of one run. It works while the flow is running.

FLOW is a flow's Name or its file; without it, all flows in the data folder count.
RUN-ID is an id from the list, or "last" after a FLOW.`,
		Example: `  flowrun runs
  flowrun runs partner-orders last
  flowrun runs --file orders-0412`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeFlowNames,
		RunE: func(c *cobra.Command, args []string) error {
			var id string
			if len(args) == 2 || len(args) == 1 && a.isRunID(args[0]) {
				args, id = args[:len(args)-1], strings.ToLower(args[len(args)-1])
			}
			switch {
			case id != "":
				return a.showRun(args, id, text)
			case c.Flags().Changed("file"):
				return a.findFiles(args, text)
			}
			return a.listRuns(args, limit)
		},
	}
	command.Flags().IntVar(&limit, "limit", 20, "how many runs to list; 0 for all")
	command.Flags().StringVar(&text, "file", "", "find the files whose URL, entries or outputs hold this `text`, in any letter case")
	a.cluster.addTo(command.Flags())
	return command
}

func (a *app) isRunID(arg string) bool {
	names, _ := a.knownFlows() // a fault shows when the flows are visited
	return uuid.Validate(arg) == nil && !slices.Contains(names, arg)
}

func (a *app) listRuns(flow []string, limit int) error {
	latest := func(s *state.Store) ([]state.Run, error) { return s.Runs(limit) }
	all, err := gather(a, flow, latest, func(name string, run state.Run) flowRun { return flowRun{name, run} })
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b flowRun) int { return b.Start.Compare(a.Start) })
	if limit > 0 {
		all = all[:min(limit, len(all))]
	}
	showList(a, all, "No runs in "+a.where()+".", "RUN,FLOW,START,TOOK,STATUS,FILES,FAILED,SKIPPED,SIZE,ROWS,ERROR", func(r flowRun) []any {
		return []any{r.ID, r.Flow, clock(r.Start), took(r.Run), r.Status, r.Files, r.FailedFiles, r.Skipped, size(r.Bytes), r.Rows, repeated(r.Error, r.Repeats, r.First)}
	})
	return nil
}

func (a *app) showRun(flow []string, id, text string) error {
	var found struct {
		Flow  string
		Run   state.Run
		Files []state.Receipt
	}
	err := a.visit(flow, func(name string, s *state.Store) error {
		runs, err := s.Runs(0)
		i := slices.IndexFunc(runs, func(r state.Run) bool { return r.ID == id || id == lastRun })
		if err != nil || i < 0 || runs[i].Start.Before(found.Run.Start) {
			return err
		}
		found.Flow, found.Run, found.Files = name, runs[i], []state.Receipt{}
		return filesWith(s, runs[i].ID, text, func(f state.Receipt) { found.Files = append(found.Files, f) })
	})
	switch {
	case err != nil:
		return err
	case found.Flow == "":
		return usagef("the history has no run %s; `flowrun runs` lists those that it has", id)
	case a.json:
		a.console.printJSON(found, "  ")
		return nil
	}
	a.console.printf("run %s, started %s by %s", found.Run.ID, clock(found.Run.Start), found.Run.Trigger)
	if run := found.Run; run.Partition > 0 {
		a.console.printf("partition %d, on the worker %s", run.Partition, run.Worker)
	} else if run.Worker != "" {
		a.console.printf("on the worker %s", run.Worker)
	}
	a.console.printf("%s", summary(found.Flow, found.Run))
	if run := found.Run; run.Error != "" && !slices.ContainsFunc(found.Files, func(f state.Receipt) bool { return f.Error == run.Error }) {
		a.console.printf("%s", run.Error)
	}
	a.console.printf("")
	showList(a, found.Files, "No files.", "FILE,NODE,BYTES,ROWS,RESULT", func(f state.Receipt) []any {
		return []any{f.URL, f.Node, f.Size, f.Rows, fate(f)}
	})
	return nil
}

func (a *app) findFiles(flow []string, text string) error {
	var found []flowFile
	err := a.visit(flow, func(name string, s *state.Store) error {
		return filesWith(s, "", text, func(f state.Receipt) { found = append(found, flowFile{name, f}) })
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(found, func(a, b flowFile) int { return b.Time.Compare(a.Time) })
	showList(a, found, "The history has no such file.", "TIME,FLOW,RUN,FILE,BYTES,ROWS,RESULT", func(f flowFile) []any {
		return []any{clock(f.Time), f.Flow, f.Run, f.URL, f.Size, f.Rows, fate(f.Receipt)}
	})
	return nil
}

// filesWith visits the files of a run, or of all runs, whose URL, entries or outputs hold text.
func filesWith(s *state.Store, run, text string, visit func(state.Receipt)) error {
	text = strings.ToLower(text)
	holds := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	return s.Receipts(run, func(f state.Receipt) bool {
		if holds(f.URL) || holds(f.Name()) || slices.ContainsFunc(slices.Concat(f.Entries, f.Outputs, f.Pending, f.GivenUp), holds) {
			visit(f)
		}
		return true
	})
}

// fate says what has become of a file.
func fate(f state.Receipt) string {
	if f.IsReplay() {
		f.Replays = state.ReceiptRef{}
		return "replayed: " + fate(f)
	} else if f.SetAside {
		return "set aside: " + f.Error
	} else if f.Error != "" {
		return "failed: " + repeated(f.Error, f.Repeats, f.First)
	}
	parts := []string{cmp.Or(strings.Join(f.Outputs, ", "), "taken")}
	add := func(happened bool, text string) {
		if happened {
			parts = append(parts, text)
		}
	}
	if f.Skipped {
		parts[0] = "skipped as a duplicate, although its content differs"
		add(f.Original != "", "kept as "+f.Original)
	} else if len(f.Outputs) == 0 && len(f.Pending)+len(f.GivenUp) > 0 {
		parts[0] = "not delivered"
	}
	add(len(f.Pending) > 0, "pending: "+strings.Join(f.Pending, ", "))
	add(len(f.GivenUp) > 0, "given up: "+strings.Join(f.GivenUp, ", "))
	add(f.Rejected > 0, count(f.Rejected, "row")+" rejected")
	add(f.Removal == state.Removed && f.MovedTo == "", "source removed")
	add(f.MovedTo != "", "archived as "+f.MovedTo)
	add(f.Removal == state.RemovalPending || f.Removal == state.RemovalGivenUp, "removal of the source "+string(f.Removal))
	return strings.Join(parts, "; ")
}

// repeated puts before an error how often it has come.
func repeated(message string, repeats int, first time.Time) string {
	if repeats == 0 {
		return message
	}
	return fmt.Sprintf("%d times since %s: %s", repeats+1, clock(first), message)
}
