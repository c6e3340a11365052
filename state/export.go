package state

import (
	"bufio"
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

// Export writes all that a flow remembers, and returns the number of records. No run may be under way.
func (s *Store) Export(flow string, to io.Writer) (records int, err error) {
	tables, err := s.tablesIfNoStepPending()
	if err != nil {
		return 0, err
	}
	buffered := bufio.NewWriter(to)
	out := json.NewEncoder(buffered)
	err = out.Encode(exportHeader{formatVersion, flow})
	for _, table := range tables {
		if table == retentionTable { // each partition has its own, so Import works it out afresh
			continue
		}
		scanErr := s.Scan(table, "", func(key string, value []byte) bool {
			records++
			err = errors.Join(err, out.Encode(exportLine{Table: table, Key: []byte(key), Value: value}))
			return err == nil
		})
		if err = errors.Join(err, scanErr); err != nil {
			return 0, err
		}
	}
	return records, errors.Join(err, out.Encode(exportLine{Records: &records}), buffered.Flush())
}

// tablesIfNoStepPending refuses a flow with pending steps, whose staged files cannot move with them.
func (s *Store) tablesIfNoStepPending() ([]Table, error) {
	tables, err := s.Tables()
	if slices.Contains(tables, Journal) {
		return nil, errors.New("the flow has pending steps; run it until they are done, or give them up with `flowrun state abandon`")
	}
	return tables, err
}

// Exported is an export that has been read whole.
type Exported struct {
	Flow    string
	changes []Change
}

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
	tables, err := scratch.Tables()
	for _, table := range tables {
		err = errors.Join(err, scratch.Scan(table, "", func(key string, value []byte) bool {
			e.changes = append(e.changes, Change{table, key, value})
			return true
		}))
	}
	return err
}

// ErrHasState is why [Store.Import] refuses a flow that has run.
var ErrHasState = errors.New("has state here already")

// Import stores an export, all or none, and returns the number of records. With replace, it drops
// what the flow remembers now.
func (s *Store) Import(e *Exported, replace bool) (records int, err error) {
	tables, err := s.tablesIfNoStepPending()
	if len(tables) > 0 && !replace {
		return 0, ErrHasState
	}
	var changes []Change
	for _, table := range tables {
		err = errors.Join(err, s.Scan(table, "", func(key string, _ []byte) bool {
			changes = append(changes, Change{Table: table, Key: key})
			return true
		}))
	}
	if err == nil {
		err = s.Write(append(changes, e.changes...))
	}
	if err != nil {
		return 0, err
	}
	return len(e.changes), s.recordEndedRuns(nil)
}
