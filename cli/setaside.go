package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/alerts"
	"github.com/flowrun/flowrun/state"
)

func (a *app) setAsideCommand() *cobra.Command {
	var request state.AsideRequest
	command := &cobra.Command{
		Use:   "set-aside FLOW",
		Short: "Have a flow pass over a file that blocks it, and keep the original",
		Long: `Have a flow pass over the files that failed last, so that its next run goes on to the later ones.

Such a file stays at its source. Its original is kept for "flowrun replay", and a file of its name
with other content is taken as usual. FLOW is a flow's Name or its file. It works while the flow is running.`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFlowNames,
		RunE:              func(_ *cobra.Command, args []string) error { return a.setAside(args, request) },
	}
	flags := command.Flags()
	flags.StringVar(&request.File, "file", "", "the failing files of this name or, if there are none, those whose URL holds this `text`")
	flags.BoolVar(&request.Undo, "undo", false, "have the source try the files that are set aside again")
	flags.BoolVar(&request.Confirmed, "yes", false, "go on without asking, even if a table is then replaced with the rest of a delivery")
	a.cluster.addTo(flags)
	return a.audited("set-aside", command)
}

// visitSingle is visit for a command that must not reach all of a file's Instances at once.
func (a *app) visitSingle(args []string, look func(flow string, s *state.Store) error) error {
	if names, err := a.flowNames(args); err != nil {
		return err
	} else if len(names) > 1 {
		return errChooseInstance(args[0])
	}
	return a.visit(args, look)
}

func errChooseInstance(flow string) error {
	return usagef("the flow has Instances; choose one, as in %s", flows.QualifyName(flow, "NAME"))
}

func (a *app) setAside(args []string, request state.AsideRequest) error {
	var files []state.Receipt
	change := func(flow string, s *state.Store) (err error) {
		if files, err = s.SetAside(a.dataDir, request); err == nil {
			_ = alerts.In(a.dataDir).NoteSetAside(flow, files) // the next run does so too
		}
		return err
	}
	err := a.visitSingle(args, change)
	if errors.Is(err, state.ErrIsPart) {
		if request.Confirmed = a.askYesNo(err.Error() + ". Set it aside all the same?"); !request.Confirmed {
			return fmt.Errorf("%w; have it sent again, or accept that with --yes", err)
		}
		err = a.visitSingle(args, change)
	}
	if err != nil {
		return err
	} else if a.json {
		a.console.printJSON(files, "  ")
		return nil
	}
	for _, file := range files {
		switch {
		case request.Undo:
			a.console.printf("%s: the next run tries it again", file.URL)
		case file.Original == "":
			a.console.printf("%s: set aside; the next run keeps its original, and goes on to the later files", file.URL)
		default:
			a.console.printf("%s: set aside, and kept as %s; the next run goes on to the later files", file.URL, file.OriginalIn(a.dataDir))
		}
	}
	return nil
}

func (a *app) showSetAside(args []string) error {
	var all []flowFile
	err := a.visit(args, func(name string, s *state.Store) error {
		files, err := s.SetAsideFiles()
		for _, file := range files {
			all = append(all, flowFile{name, file})
		}
		return err
	})
	if err == nil {
		showList(a, all, "No file is set aside.", "FLOW,FAILED,FILE,BYTES,ERROR", func(f flowFile) []any {
			return []any{f.Flow, clock(f.Time), f.URL, f.Size, f.Error}
		})
	}
	return err
}
