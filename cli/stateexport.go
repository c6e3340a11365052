package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/state"
)

func (a *app) exportCommand() *cobra.Command {
	command := a.stateAction("export FLOW PATH", "Write a flow's marks, history, bookmarks and host keys to a new file", cobra.ExactArgs(2), a.export)
	command.Long = `Write all that a flow remembers to a new file, for "flowrun state import".

Stop the flow for good first: what it takes after the export would be taken again after the import.`
	return command
}

func (a *app) export(args []string) error {
	return a.editBetweenRuns(args, func(name string, s *state.Store) (int, string, error) {
		if s.Owned() {
			return 0, "", fmt.Errorf("flow %q is running, so an export would soon be out of date; stop it first", name)
		}
		if a.db != nil {
			s = a.db.Visit(name) // which has the history of all partitions
		}
		if err := s.CheckNoStepPending(); err != nil {
			return 0, "", err
		}
		file, err := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return 0, "", usagef("%v; give the name of a new file", err)
		}
		n, err := s.Export(name, file)
		if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
			os.Remove(args[1])
		}
		return n, "exported " + count(n, "record") + " to " + args[1], err
	})
}

func (a *app) importCommand() *cobra.Command {
	var replace bool
	command := &cobra.Command{
		Use: "import PATH", Short: "Read a flow's state from an export, before the flow first runs here", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.importState(args[0], replace) },
	}
	command.Flags().BoolVar(&replace, "replace", false, "drop what the flow remembers here")
	return command
}

func (a *app) importState(path string, replace bool) error {
	file, err := os.Open(path)
	if err != nil {
		return usagef("%v", err)
	}
	defer file.Close()
	exported, err := state.ReadExport(file)
	if err != nil {
		return usagef("%s: %v", path, err)
	}
	db, err := a.database(true)
	if db != nil {
		err = db.Import(exported, replace)
	} else if err == nil {
		err = state.Restore(a.dataDir, exported, replace)
	}
	if errors.Is(err, state.ErrHasState) {
		return fmt.Errorf("flow %q %w; to drop that, and with it the marks of the files taken here, give --replace", exported.Flow, err)
	} else if err == nil {
		a.showEdit(edited{exported.Flow, exported.Records(), "imported " + count(exported.Records(), "record")})
	}
	return err
}

// lease keeps a cluster's workers from running a flow until its state is closed.
func (a *app) lease(flow string) (*state.Store, error) {
	lease, err := a.db.Take(context.Background(), flow, state.Partition{})
	if err != nil {
		return nil, err
	}
	return state.New(lease), nil
}
