package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Sandbox replaces parts of a flow's surroundings, and those of the flows that it runs. A field that
// is zero replaces nothing. [DryRun], [TestRun] and [FlowTest] are its presets.
type Sandbox struct {
	// State returns the state of a flow, which stays open.
	State func(flow string) state.Backend
	// DropCommits discards every commit, and every other write to the state.
	DropCommits bool

	// Drivers replaces the drivers of all stores but the data folder.
	Drivers func(store.Drivers) store.Drivers
	// Relocate changes each location before it is opened.
	Relocate func(store.Location) store.Location

	// Now stops the clock: it is the start of every run, and what now() gives.
	Now      time.Time
	NewRunID func() string

	// Edit changes each flow file before it is loaded.
	Edit func(*flows.Flow)
	// Sampling says how a source is to take its files.
	Sampling func(SourcePath) Sampling
	// Skip is asked about each type of node that has no output, and so exists only to act. True leaves it out.
	Skip func(nodeType string) bool
	// Tap sees each value that leaves an outlet or that a node shows, with the current source file or nil.
	Tap func(node, pin string, value pins.Value, from *pins.FileInfo)
}

// Sampling is how a source takes its files in a sandbox. The zero value takes them all, for real.
type Sampling struct {
	// ListOnly has the source say what it would take, and read nothing.
	ListOnly bool
	// Limit, unless nil, returns the first few of the files that the source has chosen.
	Limit func([]store.Entry) []store.Entry
	// Fill, unless nil, puts samples into the source's folder. The engine calls it when that is opened.
	Fill func(*store.Store) error
	// Download, unless nil, returns the sample for a source that would fetch one file from outside any store.
	Download func() (*pins.FileInfo, error)
	// DataDir, unless empty, is the real data folder, for a node that reads what earlier runs or the user have put there.
	DataDir string
	// References, unless empty, is a folder whose files stand in for those of their names that a node would consult.
	References string
	// Database, unless nil, returns the SQL script that builds a stand-in for the databases that are read. It may be empty.
	Database func() string
}

// SourcePath names a source: by the ids of the nodes that ran its flow, outermost first, and then by
// its own. A flow's only source adds no id.
type SourcePath []string

// DryRun reads real listings and the flow's real state, and has sources say what they would take.
func DryRun() *Sandbox {
	return &Sandbox{DropCommits: true, Sampling: func(SourcePath) Sampling { return Sampling{ListOnly: true} }}
}

// TestRun sends a few real files along the wires, and calls no writer. The data folder must be a scratch folder.
func TestRun(saved state.Backend, limit func([]store.Entry) []store.Entry) *Sandbox {
	return &Sandbox{
		State: func(string) state.Backend { return saved }, DropCommits: true, Drivers: readOnlyDrivers,
		Sampling: func(SourcePath) Sampling { return Sampling{Limit: limit} },
		Skip:     func(string) bool { return true },
	}
}

// FlowTest runs a flow to its end, repeatably: on a stopped clock, with empty state, and with drivers
// that stand in for every server. The data folder must be a scratch folder.
func FlowTest(now time.Time, standIns store.Drivers) *Sandbox {
	states, runs := map[string]state.Backend{}, 0
	return &Sandbox{
		State: func(flow string) state.Backend {
			if states[flow] == nil {
				states[flow] = state.Memory()
			}
			return states[flow]
		},
		Drivers: func(store.Drivers) store.Drivers { return standIns },
		Now:     now,
		NewRunID: func() string {
			runs++
			return fmt.Sprintf("00000000-0000-7000-8000-%012d", runs)
		},
	}
}

func readOnlyDrivers(drivers store.Drivers) store.Drivers {
	wrapped := store.Drivers{}
	for protocol, newDriver := range drivers {
		wrapped[protocol] = func(l store.Location, env store.Env) (store.Driver, error) {
			if l.SequentialReads {
				return nil, errors.New("SequentialReads says that this server hands out each file only once, so a test run would use its files up; try the flow on a copy of one")
			}
			driver, err := newDriver(l, env)
			return readOnly{driver}, err
		}
	}
	return wrapped
}

// readOnly is a driver that changes nothing. It also hides the optional ways of doing so.
type readOnly struct{ store.Driver }

var errReadOnly = errors.New("a test run changes nothing")

func (readOnly) Write(context.Context, string, io.Reader, int64) error { return errReadOnly }
func (readOnly) Rename(context.Context, string, string, bool) error    { return errReadOnly }
func (readOnly) Remove(context.Context, string) error                  { return errReadOnly }
func (readOnly) Mkdir(context.Context, string) error                   { return errReadOnly }

func (r readOnly) RealPath(ctx context.Context, dir string) (string, error) {
	if resolver, ok := r.Driver.(store.Resolver); ok {
		return resolver.RealPath(ctx, dir)
	}
	return dir, nil
}
