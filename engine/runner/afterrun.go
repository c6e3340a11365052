package runner

import "github.com/flowrun/flowrun/state"

// Ended is a run that has ended, or that could not begin.
type Ended struct {
	Flow  *Flow
	Run   state.Run
	State *state.Store
	// Called says that another flow ran this one.
	Called bool
}

// State returns the state of a flow that is open, for reading. It must not be called beside Open or Close.
func (f *Flow) State() *state.Store { return f.state }

func (f *Flow) afterRun(run state.Run) state.Run {
	if f.options.AfterRun != nil && f.options.Sandbox == nil {
		f.options.AfterRun(Ended{Flow: f, Run: run, State: f.state, Called: f.called})
	}
	return run
}
