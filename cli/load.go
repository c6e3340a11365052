package cli

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/secretstore"
)

// options returns what the common flags say about loading flows.
func (a *app) options() (runner.Options, error) {
	options := runner.Options{Registry: a.registry, Options: host.Options{DataDir: a.dataDir, Params: map[string]string{}, Log: slog.New(a.logHandler())}}
	for _, param := range a.params {
		name, value, ok := strings.Cut(param, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return options, usagef("--param %q is not NAME=VALUE", param)
		}
		options.Params[name] = value
	}
	var err error
	if options.Secrets, err = expr.LoadSecrets(os.Environ(), a.secrets); err != nil {
		return options, usagef("%v", err)
	}
	options.Secrets.AddStored(secretstore.In(a.dataDir).Read, options.Log)
	return options, nil
}

// load returns the flows and instances that are free of errors, and the problems of all, alone and together.
func load(paths []string, options runner.Options) (loaded []*runner.Flow, problems flows.Problems) {
	files := map[string]string{}
	for _, path := range paths {
		all := runner.LoadAllOfFile(path, options)
		problems = append(problems, runner.Problems(all)...)
		for _, one := range all {
			if one.Flow == nil {
				continue
			}
			file := one.Flow.File().File
			if first, taken := files[one.Name]; taken {
				problems = append(problems, flows.Problem{File: file, Instance: one.Instance, Message: fmt.Sprintf(
					"the flow in %s also has the Name %q, so they would share their state; give each its own", first, one.Name)})
				continue
			}
			files[one.Name] = flows.QualifyName(file, one.Instance)
			loaded = append(loaded, one.Flow)
		}
	}
	if !problems.HasErrors() {
		problems = append(problems, unusedParams(loaded, options.Params)...)
	}
	return loaded, problems
}

// unusedParams finds mistyped parameters, which would leave a flow running on its defaults.
func unusedParams(loaded []*runner.Flow, params map[string]string) (problems flows.Problems) {
	var declared []string
	for _, flow := range loaded {
		for _, member := range flow.File().Params.Members {
			declared = append(declared, member.Key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.ContainsFunc(loaded, func(f *runner.Flow) bool { return f.UsesParam(name) }) {
			problems = append(problems, flows.Problem{File: "--param", Message: flows.Unknown("parameter", name, declared)})
		}
	}
	return problems
}

// refuse shows problems on stderr, and returns an error if any is more than a warning.
func (a *app) refuse(problems flows.Problems) error {
	log := slog.New(slog.NewJSONHandler(a.console, nil))
	for _, problem := range problems {
		switch {
		case problem.Warning && a.level > slog.LevelWarn:
		case !a.json:
			a.console.notef("%s", problem)
		case problem.Warning:
			log.Warn(problem.String())
		default:
			log.Error(problem.String())
		}
	}
	if problems.HasErrors() {
		return exitError{status: exitUsage}
	}
	return nil
}

func needFlowFiles(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("give a flow file, as in `%s orders.json`", command.CommandPath())
	}
	return nil
}

func completeFlowFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"json", "jsonc"}, cobra.ShellCompDirectiveFilterFileExt
}
