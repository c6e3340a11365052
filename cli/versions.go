package cli

import (
	"crypto/rand"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/internal/versions"
)

func (a *app) versionsCommand() *cobra.Command {
	command := a.versionsAction("versions FLOW", "List the kept versions of a flow's file, compare them, and go back to one", a.showVersions)
	command.Long = command.Short + ".\n\nFLOW is the file's path, as in flows/orders.json. Its versions outlive it."
	command.AddCommand(
		a.versionsAction("diff FLOW NUMBER", "Show what has changed since a version, without its passwords", a.diffVersion),
		a.audited("restore-version", a.versionsAction("restore FLOW NUMBER", "Write a version back to the flow's file", a.restoreVersion)),
	)
	return command
}

func (a *app) versionsAction(use, short string, action func(folder versions.Folder, name string, number int) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")), ValidArgsFunction: completeFlowFiles,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if !strings.HasPrefix(filepath.Ext(args[0]), ".json") {
				return usagef("give the path of the flow's file, as in flows/%s.json", filepath.Base(args[0]))
			}
			var number int
			if len(args) > 1 {
				if number, err = strconv.Atoi(args[1]); err != nil {
					return usagef("%q is no version's number; `flowrun versions %s` lists them", args[1], args[0])
				}
			}
			return action(versions.Folder{FlowDir: filepath.Dir(args[0]), DataDir: a.dataDir}, filepath.Base(args[0]), number)
		},
	}
}

func (a *app) showVersions(folder versions.Folder, name string, _ int) error {
	all, err := folder.List(name)
	if err == nil {
		showList(a, all, "", "NUMBER,TIME,WHO,VIA", func(v versions.Version) []any { return []any{v.Number, clock(v.Time), v.Who, v.Via} })
	}
	return err
}

func (a *app) diffVersion(folder versions.Folder, name string, number int) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	all, err := folder.List(name)
	if err != nil {
		return err
	}
	diff, err := folder.Diff(document.NewVault(options, rand.Text()).Open, name, number, all[0].Number)
	if err != nil {
		return err
	}
	if a.json {
		a.console.printJSON(map[string]string{"Diff": diff}, "  ")
		return nil
	}
	if diff == "" {
		diff = "Nothing differs, but perhaps comments and spelling."
	}
	for line := range strings.Lines(diff) {
		a.console.printf("%s", strings.TrimSuffix(line, "\n"))
	}
	return nil
}

func (a *app) restoreVersion(folder versions.Folder, name string, number int) error {
	err := folder.Restore(name, number, versions.Author{Who: systemUser(), Via: viaCommand})
	if err == nil {
		a.confirm(map[string]int{"Restored": number}, "%s is now as in version %d", filepath.Join(folder.FlowDir, name), number)
	}
	return err
}
