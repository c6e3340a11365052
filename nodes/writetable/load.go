package writetable

import (
	"context"
	"fmt"
	"os"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// load is the step that puts one batch's rows into one table.
type load struct {
	ID       string
	Run      string
	Ref      string // of the database
	Database string // for people
	Table    string
	Mode     Mode
	Update   SchemaUpdate
	Keys     []string `json:",omitempty"`
	Columns  []column
	// File has the parts' rows, one part after the other. It is empty when there are no rows.
	File  batch.Path `json:",omitempty"`
	Parts []part
	// Supersedes are the rows that a replay deletes before it adds its own.
	Supersedes []earlierRows `json:",omitempty"`
	// Files is for the table of loads; see restored.go.
	Files string `json:",omitempty"`

	// These serve the load's first trial, and are not journalled.
	headers  []*header
	snapshot bool // its node's Mode is Replace, also if an earlier load has emptied the table
}

type column struct {
	Name string
	Kind kind
	// Decimals is set for numbers that need not be whole.
	Decimals bool `json:",omitempty"`
}

func (l *load) columnNames() []string {
	names := make([]string, len(l.Columns))
	for i, c := range l.Columns {
		names[i] = c.Name
	}
	return names
}

// part is a stretch of rows that have the same source and columns.
type part struct {
	Source      string
	Columns     []int // positions in the load's Columns
	Rows, Bytes int64
	// Loaded says that the table has these rows already.
	Loaded bool `json:",omitempty"`

	file string // its fingerprint
}

func (*load) Kind() string     { return "load/1" }
func (l *load) Place() string  { return l.Ref }
func (l *load) Staged() string { return string(l.File) }
func (l *load) Output() string { return l.Database + "#" + l.Table }

func (l *load) String() string {
	rows, _ := l.size()
	return fmt.Sprintf("load %d rows into the table %s of %s", rows, quote(l.Table), l.Database)
}

// size returns the number of rows to load, and the length of the staged file.
func (l *load) size() (rows, bytes int64) {
	for _, p := range l.Parts {
		bytes += p.Bytes
		if !p.Loaded {
			rows += p.Rows
		}
	}
	return rows, bytes
}

func (l *load) Do(ctx context.Context, attempt *batch.Attempt) error {
	return l.DoAll(ctx, attempt, []batch.Step{l})
}

// DoAll implements batch.Joint: the loads of a group of commits share one transaction.
func (l *load) DoAll(ctx context.Context, attempt *batch.Attempt, steps []batch.Step) error {
	service, err := attempt.Service(l.Ref)
	if err != nil {
		return err
	}
	s := service.(*session)
	loads := make([]*load, len(steps))
	for i, step := range steps {
		loads[i] = step.(*load)
	}
	if err := s.publish(ctx, loads); err != nil {
		return fmt.Errorf("%w; put that right, or give the load up with flowrun state abandon", err)
	}
	for _, done := range loads {
		done.discard(s.data)
	}
	return nil
}

// discard removes the staged file. If that fails, the next run does it.
func (l *load) discard(data batch.Place) {
	if l.File != "" {
		os.Remove(paths.OnDisk(data, string(l.File)))
	}
}
