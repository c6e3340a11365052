package formats

import (
	"bytes"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// isLabelled reports whether a row is a label with its value, as in Account:;0001.
func (s *sample) isLabelled(row sampleRow) bool {
	endsInColon := func(cell pins.Cell) bool { return bytes.HasSuffix(bytes.TrimSpace(cell.In(s.data)), []byte(":")) }
	return endsInColon(row.cells[0]) && (row.reach < 2 || !endsInColon(row.cells[1]))
}

// findLabels looks for a header below the labels and values that a statement starts with. These may
// outnumber the rows of data, so their width says nothing about the table's.
func (s *sample) findLabels() bool {
	// A table of three columns or more ends the pairs, which then need no colons.
	at := slices.IndexFunc(s.rows, func(row sampleRow) bool {
		return !s.isLabelled(row) && row.filled > 1 && (row.reach > 2 || s.isValue(row.cells[0]))
	})
	if at > 0 && s.rows[at].filled > 2 && s.isNames(s.rows[at]) {
		header, above, below := s.rows[at], s.rows[:at], s.rows[at+1:]
		labelled := slices.ContainsFunc(above, s.isLabelled)
		wider := !slices.ContainsFunc(above, func(row sampleRow) bool { return row.reach >= header.reach })
		fits := 2*count(below, func(row sampleRow) bool { return row.reach > 2 && row.reach <= header.width() }) >= len(below)
		if fits && (labelled && wider || (labelled || s.isSetOff(at)) && (s.readsAsNames(header) || s.headsValues(header, below))) {
			s.header = at
			return true
		}
	}

	// In a narrower one, only the colons tell.
	at = slices.IndexFunc(s.rows, func(row sampleRow) bool { return !s.isLabelled(row) && row.filled > 1 })
	if at <= 0 || !s.isNames(s.rows[at]) || s.rows[at].width() < commonestReach(s.rows[at:]) {
		return false
	}
	header, above := s.rows[at], s.rows[:at]
	hasValue := func(row sampleRow) bool {
		return s.isLabelled(row) && row.filled > 1 && (header.afterGap || !s.isNames(row))
	}
	if !slices.ContainsFunc(above, hasValue) {
		return false
	}
	s.header, s.unsure = at, !s.readsAsNames(header) && !s.headsValues(header, s.rows[at+1:])
	return true
}

// tableAbove returns the index of the first title that starts a table of its own, or -1.
func (s *sample) tableAbove() int {
	isSpaced := func(row sampleRow) bool { return bytes.HasPrefix(row.cells[1].In(s.data), []byte(" ")) }
	for i := 0; i+1 < s.header; i++ {
		row, below := s.rows[i], s.rows[i+1:s.header]
		isOther := func(other sampleRow) bool {
			return other.filled < 2 || other.reach > row.reach || s.isLabelled(other) || s.isRemark(other) ||
				isSpaced(other) && !isSpaced(s.rows[s.header]) // a sentence with commas
		}
		if end := slices.IndexFunc(below, isOther); end >= 0 {
			below = below[:end]
		}
		if isOther(row) || len(below) == 0 {
			continue
		}
		// Two columns may also be labels and values without colons.
		second := sampleRow{cells: row.cells[1:]}
		if below[0].reach > 2 || s.isValue(below[0].cells[0]) || s.isNames(row) && (s.readsAsNames(second) || len(below) > 1 && s.headsValues(row, below)) {
			return i
		}
	}
	return -1
}
