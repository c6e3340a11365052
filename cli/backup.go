package cli

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/internal/alerts"
	"github.com/flowrun/flowrun/internal/backup"
)

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup ZIP", Short: "Write all that flowrun remembers to a new file, while the flows run", Args: cobra.ExactArgs(1),
		Long: `Write all that flowrun remembers to a new file: each flow's state as of one moment, the accounts,
the audit log, the saved versions and the pauses. The flows go on running.

The file has no stored secret, flow file, original or output.`,
		Example: "  flowrun backup monday.zip",
		RunE:    func(_ *cobra.Command, args []string) error { return a.backUp(args[0]) },
	}
	a.cluster.addTo(command.Flags())
	return command
}

func (a *app) site(migrate bool) (backup.Site, error) {
	site := backup.Site{DataDir: a.dataDir}
	db, err := a.database(migrate)
	if db != nil {
		site.Shared = db
	}
	return site, err
}

func (a *app) backUp(path string) error {
	site, err := a.site(false)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return usagef("%v; give the name of a new file", err)
	}
	saved, err := site.Write(file, true)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		os.Remove(path)
		return err
	}
	whole := 0
	for _, flow := range saved {
		if flow.Error == "" {
			whole++
		} else {
			a.complain("the backup lacks " + flow.Flow + ": " + flow.Error)
			err = exitError{status: exitFailed}
		}
	}
	if whole == 0 {
		return errors.Join(errors.New("no backup was written"), os.Remove(path))
	}
	if a.json {
		a.console.printJSON(saved, "  ")
	} else {
		a.console.printf("backed up %s to %s", count(whole, "flow"), path)
	}
	return err
}

func (a *app) restoreCommand() *cobra.Command {
	var replace bool
	command := &cobra.Command{
		Use: "restore ZIP [FLOW...]", Short: "Put back the state that is missing or damaged, from a backup", Args: cobra.MinimumNArgs(1),
		Long: `Put back the state that is missing or damaged, from a file that "flowrun backup" has written.
The flows go on running: each one's state changes between two of its runs.

With no FLOW, it restores every flow, and the accounts, the audit log, the saved versions and the
pauses if the data folder lacks them.`,
		Example: "  flowrun restore monday.zip\n  flowrun restore monday.zip orders --replace",
		RunE:    func(_ *cobra.Command, args []string) error { return a.restore(args[0], args[1:], replace) },
	}
	command.Flags().BoolVar(&replace, "replace", false, "also replace state that is sound, and so forget what has happened since the backup")
	a.cluster.addTo(command.Flags())
	return command
}

func (a *app) restore(path string, names []string, replace bool) error {
	file, err := os.Open(path)
	if err != nil {
		return usagef("%v", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	opened, err := backup.Open(file, info.Size())
	if err != nil {
		return usagef("%s: %v", path, err)
	}
	site, err := a.site(true)
	if err != nil {
		return err
	}
	var result struct {
		Flows []backup.Restored
		Files []string
	}
	if len(names) == 0 {
		if result.Files, err = opened.RestoreServiceFiles(a.dataDir); err != nil {
			return err
		}
		if err = alerts.In(a.dataDir).NoteRestored(result.Files); err != nil {
			return err
		}
	}
	if result.Flows, err = opened.Restore(site, names, replace); err != nil {
		return usagef("%v", err)
	}
	for _, flow := range result.Flows {
		if flow.Error != "" {
			a.complain("cannot restore " + flow.Flow + ": " + flow.Error)
			err = exitError{status: exitFailed}
		} else if flow.Kept && len(names) > 0 {
			err = exitError{status: exitFailed}
		}
	}
	if a.json {
		a.console.printJSON(result, "  ")
	} else {
		a.showRestored(result.Flows, result.Files)
	}
	return err
}

func (a *app) showRestored(flows []backup.Restored, files []string) {
	for _, path := range files {
		a.console.printf("%s: restored", path)
	}
	for _, flow := range flows {
		if flow.Kept {
			a.console.printf("%s: not restored, since its state is sound; to go back to the backup, give --replace", flow.Flow)
		} else if flow.Error == "" {
			a.console.printf("%s: restored to %s; what it has taken since is taken again, if the source still has it", flow.Flow, flow.Saved.Local().Format(time.DateTime))
		}
	}
}
