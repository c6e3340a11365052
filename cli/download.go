package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/state"
)

// downloadFlags says which file of the history is meant, and which of its contents.
type downloadFlags struct {
	file, run, output string
	rejected          bool
}

func (a *app) downloadCommand() *cobra.Command {
	var f downloadFlags
	command := &cobra.Command{
		Use:   "download FLOW --file TEXT",
		Short: "Write a file's kept original, an output or its rejected rows to stdout",
		Example: `  flowrun download orders --file orders-0412.csv > original.csv
  flowrun download orders --file orders-0412.csv --rejected > rejected.csv`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFlowNames,
		RunE:              func(_ *cobra.Command, args []string) error { return a.download(args, f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.file, "file", "", "the latest file of this name or, if there is none, whose URL holds this `text`")
	flags.StringVar(&f.run, "run", "", "look only in the run with this `id`")
	flags.StringVar(&f.output, "output", "", "the file's output whose name holds this `text`, in place of its original")
	flags.BoolVar(&f.rejected, "rejected", false, "the file's rejected rows, in place of its original")
	_ = command.MarkFlagRequired("file") // the flag exists
	a.cluster.addTo(flags)
	return a.audited("download", command)
}

func (a *app) download(args []string, f downloadFlags) error {
	if isTerminal(a.console.stdout) { // the terminal would act on a partner's control characters
		return usagef("send the content to a file or a pager, as in `flowrun download ... > copy.csv`")
	}
	var found []state.Receipt
	err := a.visitSingle(args, func(_ string, s *state.Store) error {
		return s.Receipts(strings.ToLower(f.run), func(r state.Receipt) bool {
			if r.Mentions(f.file) {
				found = append(found, r)
			}
			return true
		})
	})
	if found = state.Matching(found, f.file); err != nil || len(found) == 0 {
		return cmp.Or(err, errors.New("the history has no such file; `flowrun runs --file` searches it"))
	}
	content, err := f.open(a.dataDir, found[len(found)-1])
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(a.console.stdout, content)
	return err
}

func (f downloadFlags) open(dataDir string, file state.Receipt) (*os.File, error) {
	outputs := file.Outputs
	if f.rejected {
		outputs = file.DeliveredRejects()
	} else if f.output == "" {
		return file.OpenOriginal(dataDir)
	}
	i := slices.IndexFunc(outputs, func(name string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(f.output)) })
	if i < 0 {
		return nil, fmt.Errorf("%s has no such output: %s", file.Name(), fate(file))
	}
	return state.OpenOutput(dataDir, outputs[i])
}
