package state

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// An export is JSON Lines: a header, the records, and their number, by which a cut shows.
type (
	exportHeader struct {
		FlowrunState int
		Flow         string
	}
	exportLine struct {
		Table      Table  `json:",omitempty"`
		Key, Value []byte `json:",omitempty"`
		Records    *int   `json:",omitempty"`
	}
)

// Export writes all that a flow remembers at one moment, and returns the number of records.
func (s *Store) Export(flow string, to io.Writer) (records int, err error) {
	buffered := bufio.NewWriter(to)
	out := json.NewEncoder(buffered)
	writeErr := out.Encode(exportHeader{formatVersion, flow})
	err = s.Snapshot(func(c Change) bool {
		if c.Table != retentionTable && writeErr == nil { // each partition has its own, so Import works it out afresh
			records++
			writeErr = out.Encode(exportLine{Table: c.Table, Key: []byte(c.Key), Value: c.Value})
		}
		return writeErr == nil
	})
	if err = cmp.Or(err, writeErr); err != nil {
		return 0, err
	}
	return records, errors.Join(out.Encode(exportLine{Records: &records}), buffered.Flush())
}

// CheckNoStepPending refuses a flow whose state cannot be moved or replaced, since staged files belong to it.
func (s *Store) CheckNoStepPending() error {
	tables, err := s.Tables()
	if slices.Contains(tables, Journal) {
		return errors.New("the flow has pending steps; run it until they are done, or give them up with `flowrun state abandon`")
	}
	return err
}

// Exported is an export that has been read whole.
type Exported struct {
	Flow    string
	changes []Change
}

// Records returns how many records the export has.
func (e *Exported) Records() int { return len(e.changes) }

// ReadExport reads what [Store.Export] wrote.
func ReadExport(from io.Reader) (*Exported, error) {
	in := json.NewDecoder(from)
	var header exportHeader
	if err := in.Decode(&header); err != nil || header.FlowrunState == 0 {
		return nil, errors.New("this is no export of a flow's state; make one with `flowrun state export`")
	} else if header.FlowrunState > formatVersion {
		return nil, fmt.Errorf("this export was %w; import it with that one", ErrNewerFormat)
	}
	e := &Exported{Flow: header.Flow}
	for {
		var line exportLine
		err := in.Decode(&line)
		if line.Records != nil && *line.Records == len(e.changes) && !in.More() {
			return e, e.migrate(header.FlowrunState)
		}
		if line.Table == runsTable && err == nil {
			var r Run
			err = json.Unmarshal(line.Value, &r)
			line.Value = r.Change().Value // so that it counts as new to retention
		}
		if err != nil || line.Table == "" {
			return nil, fmt.Errorf("this export is cut short or %w at line %d; make it again", ErrDamaged, len(e.changes)+2)
		}
		e.changes = append(e.changes, Change{line.Table, string(line.Key), append([]byte{}, line.Value...)})
	}
}

// migrate brings the records of an older export up to date.
func (e *Exported) migrate(format int) error {
	if format == formatVersion {
		return nil
	}
	scratch := Memory()
	if err := errors.Join(scratch.Write(e.changes), Migrate(scratch)); err != nil {
		return err
	}
	e.changes = nil
	return scratch.Snapshot(func(c Change) bool {
		e.changes = append(e.changes, c)
		return true
	})
}

// ErrHasState is why [Store.Import] refuses a flow that has run.
var ErrHasState = errors.New("has state here already")

// Import stores an export, all or none. With replace, it drops what the flow remembers now.
func (s *Store) Import(e *Exported, replace bool) error {
	if err := s.checkReplaceable(replace); err != nil {
		return err
	}
	var changes []Change
	err := s.Snapshot(func(c Change) bool {
		changes = append(changes, Change{Table: c.Table, Key: c.Key})
		return true
	})
	if err == nil {
		err = s.Write(append(changes, e.changes...))
	}
	if err != nil {
		return err
	}
	return s.recordEndedRuns(nil)
}

func (s *Store) checkReplaceable(replace bool) error {
	if tables, _ := s.Tables(); len(tables) > 0 && !replace { // the next call has the error
		return ErrHasState
	}
	return s.CheckNoStepPending()
}
