package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/flowtest"
)

func (a *app) testCommand() *cobra.Command {
	var update bool
	var only string
	command := &cobra.Command{
		Use:   "test FLOW...",
		Short: "Run flows on sample files, and compare the outputs with expected ones",
		Long: `Run flows on sample files, and compare the outputs with expected ones.
It uses neither the network nor the data folder. The cases of orders.json lie beside it:

  orders.tests/CASE/input/      the samples; with several sources, in a folder for each one's id
  orders.tests/CASE/expected/   what the flow should do; --update writes it
  orders.tests/CASE/case.json   optional: Instance, Params, Now, Modified, and Fails for an expected error`,
		Args:              needFlowFiles,
		ValidArgsFunction: completeFlowFiles,
		RunE: func(c *cobra.Command, paths []string) error {
			ctx, stop := signal.NotifyContext(c.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			err := a.test(ctx, paths, only, update)
			if problems, ok := errors.AsType[flows.Problems](err); ok {
				return a.refuse(problems)
			}
			return err
		},
	}
	command.Flags().BoolVar(&update, "update", false, "write the outputs as the expected files")
	command.Flags().StringVar(&only, "case", "", "run only the case of this `name`")
	return command
}

func (a *app) test(ctx context.Context, paths []string, only string, update bool) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	if a.level > slog.LevelDebug {
		options.Log = nil
	}
	cases, err := findCases(paths, only, options)
	if err != nil {
		return err
	}
	var results []flowtest.Result
	var outcome error
	for _, c := range cases {
		result, err := c.Run(ctx, options, update)
		if err != nil {
			return err
		}
		if results = append(results, result); result.Status == flowtest.Failed {
			outcome = exitError{status: exitFailed}
		}
		if !a.json {
			a.showCase(result)
		}
	}
	if a.json {
		a.console.printJSON(results, "  ")
	}
	return outcome
}

// findCases checks the flows as they are written, and reads their cases. Among several flows, some may have none.
func findCases(paths []string, only string, options runner.Options) (cases []*flowtest.Case, err error) {
	options.CheckOnly = true
	if _, problems := load(paths, options); problems.HasErrors() {
		return nil, slices.DeleteFunc(problems, func(p flows.Problem) bool { return p.Warning })
	}
	var names []string
	for _, path := range paths {
		found, err := flowtest.Cases(path)
		if err != nil {
			return nil, usagef("%v", err)
		}
		for _, c := range found {
			if names = append(names, c.Name); only == "" || strings.EqualFold(only, c.Name) {
				cases = append(cases, c)
			}
		}
	}
	switch {
	case len(names) == 0:
		return nil, usagef("there is no test; put sample files in %s, and run this with --update", flowtest.FirstInput(paths[0]))
	case len(cases) == 0:
		return nil, usagef("%s", flows.Unknown("case", only, names))
	}
	return cases, nil
}

func (a *app) showCase(result flowtest.Result) {
	indented := func(indent, text string) {
		for line := range strings.Lines(text) {
			a.console.printf("%s%s", indent, strings.TrimSuffix(line, "\n"))
		}
	}
	a.console.printf("%s: %s: %s", result.Flow, result.Case, result.Status)
	indented("  ", result.Problem)
	for _, d := range result.Differences {
		if result.Status == flowtest.Updated {
			d.Kind = map[string]string{"changed": "changed", "missing": "removed", "unexpected": "added"}[d.Kind]
		}
		a.console.printf("  %s: %s", d.Path, d.Kind)
		indented("    ", d.Diff)
	}
}
