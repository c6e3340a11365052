package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
)

func (a *app) validateCommand() *cobra.Command {
	var connect bool
	command := &cobra.Command{
		Use:               "validate FLOW...",
		Short:             "Check flows, and report every problem",
		Args:              needFlowFiles,
		ValidArgsFunction: completeFlowFiles,
		RunE:              func(c *cobra.Command, paths []string) error { return a.validate(c.Context(), paths, connect) },
	}
	command.Flags().BoolVar(&connect, "connect", false, "also log in at each location and database, look for the folders, and unlock the keys")
	return command
}

// verdict is the result of validate.
type verdict struct {
	Valid       bool
	Problems    flows.Problems
	Connections []connectionCheck `json:",omitempty"`
}

type connectionCheck struct {
	Flow string
	host.ConnectionCheck
}

func (a *app) validate(ctx context.Context, paths []string, connect bool) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	options.CheckOnly, options.Sandbox = !connect, host.DryRun()
	loaded, problems := load(paths, options)
	problems = withSharedProblems(problems, paths, options)
	result := verdict{Valid: !problems.HasErrors(), Problems: append(flows.Problems{}, problems...)}
	var outcome error
	if !result.Valid {
		outcome = exitError{status: exitUsage}
	} else if connect {
		if result.Connections, err = tryConnections(ctx, loaded); err != nil {
			return err
		}
	}
	for _, check := range result.Connections {
		if check.Error != "" {
			outcome = exitError{status: exitFailed}
		}
	}
	if a.json {
		a.console.printJSON(result, "  ")
		return outcome
	}
	for _, problem := range problems {
		a.console.printf("%s", problem)
	}
	if result.Valid {
		for _, flow := range loaded {
			a.console.printf("%s: flow %q is valid", flow.File().File, flow.Name())
		}
	}
	for _, check := range result.Connections {
		switch {
		case check.Error != "" || check.URL == "":
			a.console.printf("%s: node %q: %s", check.Flow, check.Node, cmp.Or(check.Error, check.Note))
		case check.Note != "":
			a.console.printf("%s: node %q: reached %s: %s", check.Flow, check.Node, check.URL, check.Note)
		default:
			a.console.printf("%s: node %q: reached %s", check.Flow, check.Node, check.URL)
		}
	}
	return outcome
}

func tryConnections(ctx context.Context, loaded []*runner.Flow) (checks []connectionCheck, err error) {
	for _, flow := range loaded {
		if err := flow.Open(); err != nil {
			return nil, err
		}
		for _, check := range flow.TryConnections(ctx) {
			checks = append(checks, connectionCheck{flow.Name(), check})
		}
		err = errors.Join(err, flow.Close())
	}
	return checks, err
}
