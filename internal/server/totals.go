package server

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/flowrun/flowrun/state"
)

func (x *exchange) chosenRange() (state.Range, error) {
	for _, over := range state.Ranges() {
		if over.Name == cmp.Or(x.query("range"), "day") {
			return over, nil
		}
	}
	return state.Range{}, failf(http.StatusBadRequest, "range has to be hour, day, week or month")
}

func (s *Server) totals(x *exchange) error {
	chosen, err := s.chosenFlows(x)
	over, rangeErr := x.chosenRange()
	if err = cmp.Or(err, rangeErr); err != nil {
		return err
	}
	steps, last := make([]state.Total, over.Steps), time.Now().UTC().Truncate(over.Step)
	for i := range steps {
		steps[i].Start = last.Add(time.Duration(i+1-over.Steps) * over.Step)
	}
	for _, f := range chosen {
		if index := f.History().Index; index != nil {
			index.AddTotals(over, steps)
		}
	}
	return x.reply(map[string]any{"StepSeconds": int(over.Step.Seconds()), "Buckets": steps})
}

// listFailures asks only the indexes, so that it opens no flow's store.
func (s *Server) listFailures(x *exchange) error {
	chosen, err := s.chosenFlows(x)
	over, rangeErr := x.chosenRange()
	if err = cmp.Or(err, rangeErr); err != nil {
		return err
	}
	type failedRun struct {
		Flow string
		Run  state.Run
	}
	var all []failedRun
	since := time.Now().Add(-time.Duration(over.Steps) * over.Step)
	for _, f := range chosen {
		index := f.History().Index
		if index == nil {
			continue
		}
		for _, run := range index.Failures() {
			if run.Start.After(since) || run.End.After(since) {
				all = append(all, failedRun{f.ID, run})
			}
		}
	}
	slices.SortFunc(all, func(a, b failedRun) int { return b.Run.Start.Compare(a.Run.Start) })
	return x.reply(all)
}
