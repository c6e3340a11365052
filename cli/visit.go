package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// flowNames returns the flow that the first argument names, by its Name or its file, or with no
// arguments all the flows in the data folder. A flow that has Instances stands for those that have run.
func (a *app) flowNames(args []string) ([]string, error) {
	known, err := a.knownFlows()
	if err != nil || len(args) == 0 {
		return known, err
	}
	name := args[0]
	if slices.Contains(known, name) {
		return []string{name}, nil
	}
	path, instance := flows.CutInstance(name)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return a.namesInFile(path, instance, known)
	}
	instances := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !strings.HasPrefix(other, name+flows.InstanceSeparator) })
	if len(instances) > 0 {
		return instances, nil
	}
	if _, err := os.Stat(state.Dir(a.dataDir, name)); err != nil && len(known) > 0 && !slices.Contains(known, name) {
		return nil, usagef("in %s: %s", a.where(), flows.Unknown("flow", name, known))
	}
	return []string{name}, nil
}

func (a *app) namesInFile(path, instance string, known []string) ([]string, error) {
	file, problems := flows.Read(path)
	if file != nil && instance != "" {
		file, problems = file.Choose(instance)
	}
	if file == nil {
		return nil, a.refuse(problems)
	} else if file.Instance != nil {
		return []string{file.Name}, nil
	}
	if haveRun := slices.DeleteFunc(file.FlowNames(), func(name string) bool { return !slices.Contains(known, name) }); len(haveRun) > 0 {
		return haveRun, nil
	}
	return file.FlowNames(), nil
}

// requireOneFlow refuses a first argument that stands for several instances, for a command that changes state.
func (a *app) requireOneFlow(args []string) error {
	names, err := a.flowNames(args)
	if len(names) > 1 {
		return usagef("%s has Instances; choose one, such as %s", args[0], names[0])
	}
	return err
}

// knownFlows returns the names of the flows that have state.
func (a *app) knownFlows() ([]string, error) {
	if db, err := a.database(false); err != nil {
		return nil, err
	} else if db != nil {
		return db.Flows()
	}
	return state.Flows(a.dataDir)
}

// where names the place of the state.
func (a *app) where() string {
	if a.cluster.given() {
		return "the cluster"
	}
	return a.dataDir
}

func (a *app) visitOne(name string) (*state.Store, error) {
	if a.db == nil {
		return state.Visit(a.dataDir, name)
	}
	return a.db.VisitKnown(name)
}

// visit calls look with the state of each flow that args name. A flow cannot start while its state
// is held, so look only gathers, and prints nothing.
func (a *app) visit(args []string, look func(flow string, s *state.Store) error) error {
	names, err := a.flowNames(args)
	if err != nil {
		return err
	}
	for _, name := range names {
		s, err := a.visitOne(name)
		if err != nil {
			return usageIf(err, state.ErrNoState)
		}
		if err := errors.Join(look(name, s), s.Close()); err != nil {
			return err
		}
	}
	return nil
}

// gather lists something of each flow that args name, and makes a row of each item.
func gather[T, R any](a *app, args []string, list func(*state.Store) ([]T, error), row func(flow string, item T) R) (rows []R, err error) {
	err = a.visit(args, func(name string, s *state.Store) error {
		items, err := list(s)
		for _, item := range items {
			rows = append(rows, row(name, item))
		}
		return err
	})
	return rows, err
}

// completeFlowNames offers the flows in the data folder, or else files.
func (a *app) completeFlowNames(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ := a.knownFlows()
	return names, cobra.ShellCompDirectiveDefault
}
