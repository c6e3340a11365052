package excel

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flowrun/flowrun/pins"
)

// spreadsheetMLReader parses an Excel 2003 XML spreadsheet.
type spreadsheetMLReader struct {
	*tags
	spool    *spool
	styles   map[string]style // by id
	row      row
	line     int // the last one read
	text     []byte
	occupied occupancy
}

func (s *spreadsheetMLReader) read() (err error) {
	var name, styleID string
	var hidden bool
	s.styles = map[string]style{}
	for err == nil && s.next() && !s.ends("Workbook") {
		switch {
		case s.opens("Style"):
			styleID = s.attribute("ID")
		case s.opens("NumberFormat") && len(s.styles) < maxStyles:
			s.styles[styleID] = namedStyle(s.attribute("Format"))
		case s.opens("Worksheet"):
			name, hidden, s.line, s.occupied = s.attribute("Name"), false, 0, nil
		case s.opens("Visible"):
			hidden = strings.HasSuffix(string(s.appendText(nil)), "Hidden")
		case s.opens("Row"):
			err = s.readRow()
		}
		if err == nil && s.ends("Worksheet") {
			err = s.spool.endSheet(name, hidden)
		}
	}
	if err != nil {
		return err
	}
	return s.finish(s.ends("Workbook"))
}

// namedStyle reads a format, which may go by a name such as Short Date.
func namedStyle(format string) style {
	switch {
	case format == "General Date":
		return style{kind: dateTime}
	case strings.HasSuffix(format, " Time"):
		return style{kind: timeOfDay}
	}
	return styleOf(format)
}

func (s *spreadsheetMLReader) readRow() error {
	r := &s.row
	r.reset()
	r.line = max(s.line+1, s.count("Index"))
	s.line = r.line + max(index([]byte(s.attribute("Span"))), 0)
	for column := 0; !s.ends("Row"); {
		if !s.next() {
			return s.finish(false)
		}
		if !s.opens("Cell") {
			continue
		}
		column = max(s.occupied.free(column, r.line), s.count("Index")-1)
		columns, lines := 1+max(index([]byte(s.attribute("MergeAcross"))), 0), 1+max(index([]byte(s.attribute("MergeDown"))), 0)
		r.span(column, columns, lines)
		if lines > 1 {
			s.occupied.take(column, columns, r.line+lines-1)
		}
		if err := s.readCell(column); err != nil {
			return err
		}
		column += columns
	}
	return s.spool.add(r)
}

func (s *spreadsheetMLReader) readCell(column int) error {
	format, isFormula, kind := s.styles[s.attribute("StyleID")], s.attribute("Formula") != "", ""
	for s.text = s.text[:0]; !s.ends("Cell"); {
		switch {
		case !s.next():
			return s.finish(false)
		case s.opens("Comment"):
			s.skipElement()
		case s.opens("Data"):
			kind = s.attribute("Type")
			for more := true; more && !s.ends("Data"); { // rich text has tags in it
				more = s.advance(&s.text)
			}
		}
	}
	if !utf8.Valid(s.text) {
		return errNotUTF8
	}
	r, value := &s.row, strings.TrimSpace(string(s.text))
	switch {
	case isFormula && value == "" && kind != "String":
		r.unsaved = column + 1
	case value == "":
	case kind == "Number" && r.addWrittenNumber(column, value):
		r.pad(column, format.mask)
	case kind == "Boolean":
		r.addBoolean(column, value == "1" || strings.EqualFold(value, "true"))
	case kind == "DateTime" && (addClock(r, column, value, format.kind) || addISOTime(r, column, value, format.kind)):
	default:
		r.add(column, pins.Text, s.text)
	}
	return r.check()
}

// addClock adds a time or a duration, which is stored as a moment after day 0, and reports whether the value is one.
func addClock(r *row, column int, value string, kind numberKind) bool {
	t, err := time.Parse(isoTime, value)
	dayZero := time.Date(1899, 12, 31, 0, 0, 0, 0, time.UTC)
	if err != nil || t.Before(dayZero) || t.Year() > 1900 || t.Year() == 1900 && kind != duration && kind != timeOfDay {
		return false
	}
	r.add(column, pins.Text, appendClock(nil, t.Sub(dayZero).Milliseconds()))
	return true
}
