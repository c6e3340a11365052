package cli

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// refuseUnlessInstances is refuse, except that the errors of single instances keep no other instance of
// their file from running.
func (a *app) refuseUnlessInstances(loaded []*runner.Flow, problems flows.Problems) error {
	isFatal := func(p flows.Problem) bool {
		othersRun := slices.ContainsFunc(loaded, func(f *runner.Flow) bool { return f.File().File == p.File })
		return !p.Warning && (p.Instance == "" || !othersRun)
	}
	if err := a.refuse(problems); slices.ContainsFunc(problems, isFatal) {
		return err
	}
	return nil
}

// openAll opens the flows. It leaves out an instance that cannot be opened, unless no flow can. The
// problems are those to alert of, which overlapping starts from cron are not.
func openAll(loaded []*runner.Flow, log *slog.Logger) (opened []*runner.Flow, problems flows.Problems, err error) {
	var leftOut []error
	for _, flow := range loaded {
		err := flow.Open()
		if err == nil {
			opened = append(opened, flow)
			continue
		}
		if !errors.Is(err, state.ErrRunning) {
			problems = append(problems, flows.Problem{File: flow.File().File, Instance: instanceOf(flow), Message: flow.Redact(err.Error())})
		}
		if instanceOf(flow) == "" {
			return nil, problems, errors.Join(err, closeAll(opened))
		}
		leftOut = append(leftOut, err)
	}
	if len(opened) == 0 && len(leftOut) > 0 {
		return nil, problems, leftOut[0]
	}
	for _, err := range leftOut {
		log.Error("an instance cannot start", "error", err)
	}
	return opened, problems, nil
}

func instanceOf(flow *runner.Flow) string {
	if instance := flow.File().Instance; instance != nil {
		return instance.Name
	}
	return ""
}
