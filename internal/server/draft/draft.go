// Package draft answers the editor's questions about a flow that is not saved. It changes nothing.
package draft

import (
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/state"
)

// Draft is a flow as the editor has it, with its secrets put back.
type Draft struct {
	// Path is where its file is or would be.
	Path    string
	Content []byte
	// Refused is the problems of the markers that were not honoured.
	Refused []document.Problem
	// State is that of the saved flow, and is only read.
	State   *state.Store
	Options runner.Options
}

// Validation is what the engine makes of a draft.
type Validation struct {
	Problems  []document.Problem
	Nodes     map[string]host.NodeShape
	Batches   []host.BatchShape
	NextRuns  map[string][]time.Time
	Schedules map[string]schedule
}

const shownRuns = 5

// Validate checks the draft with all its instances. The shapes are those of the chosen one.
func (d Draft) Validate() (v Validation) {
	d.Options.CheckOnly = true
	flow, problems := runner.Inspect(d.Path, d.Content, d.Options)
	if flow != nil {
		v.Nodes, v.Batches = flow.Shape()
		v.NextRuns = flow.Forecast(time.Now().Truncate(time.Second), shownRuns)
		v.Schedules = schedules(flow, problems)
	}
	if flow != nil && d.Options.Instance != "" {
		problems = runner.Problems(runner.LoadAll(d.Path, d.Content, d.Options))
	}
	v.Problems = d.place(problems)
	return v
}

func (d Draft) place(problems flows.Problems) []document.Problem {
	placed := document.Place(d.Content, problems)
	for i := range placed {
		placed[i].Line, placed[i].Column = 0, 0 // no one sees this text
	}
	return append(placed, d.Refused...)
}
