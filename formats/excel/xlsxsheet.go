package excel

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/pins"
)

// xlsxSheet reads the rows of a worksheet part.
type xlsxSheet struct {
	*tags
	book    *workbook
	strings lookup
	line    int
	value   []byte
	ended   bool
}

func (s *xlsxSheet) next(r *row) error {
	if s.ended {
		return io.EOF
	}
	for s.tags.next() && !s.ends("sheetData") && !s.ends("worksheet") {
		if s.opens("row") {
			return s.readRow(r)
		}
	}
	s.ended = true
	if err := s.finish(s.name != nil); err != nil {
		return err
	}
	return io.EOF
}

func (s *xlsxSheet) readRow(r *row) error {
	s.line++
	for _, a := range s.Attributes {
		if string(a.Name.In(s.Text)) == "r" && index(a.Value.In(s.Text)) > 0 {
			s.line = index(a.Value.In(s.Text))
		}
	}
	r.line = s.line
	for column := 0; !s.ends("row"); {
		if !s.tags.next() {
			return s.finish(false)
		}
		if s.opens("c") {
			var err error
			if column, err = s.readCell(r, column); err != nil {
				return err
			}
			column++
		}
	}
	return nil
}

// readCell reads the cell that the current tag opens, and returns its column: the given one,
// unless the cell names another.
func (s *xlsxSheet) readCell(r *row, column int) (_ int, err error) {
	style, form := 0, byte('n')
	for _, a := range s.Attributes {
		switch value := a.Value.In(s.Text); string(a.Name.In(s.Text)) {
		case "r":
			column = columnOf(value)
		case "s":
			style = index(value)
		case "t":
			if len(value) == 1 {
				form = value[0]
			} else if len(value) > 1 { // str or inlineStr
				form = 't'
			}
		}
	}
	if column < 0 || column >= maxColumns {
		return 0, fmt.Errorf("a cell lies outside the %d columns of a sheet", maxColumns)
	}
	var formula, stored bool
	for s.value = s.value[:0]; !s.ends("c") && err == nil; {
		switch {
		case !s.tags.next():
			err = s.finish(false)
		case s.opens("v") && form != 'i':
			s.value, stored = s.appendText(s.value[:0]), true
		case s.opens("f"):
			formula = true
		case s.opens("is"):
			s.value, err = s.richText(s.value, "is")
			form, stored = 'i', true
		}
	}
	switch {
	case err != nil:
		return 0, err
	case len(s.value) > 0:
		if err := s.addValue(r, column, form, s.book.style(style).kind); err != nil {
			return 0, err
		}
		r.pad(column, s.book.style(style).mask)
	case formula && (!stored || form == 'n'):
		r.unsaved = column + 1
	}
	if formula && r.unsaved != column+1 {
		r.noteResult(s.book.stale && (len(s.value) == 0 || string(s.value) == "0"))
	}
	return column, r.check()
}

func (s *xlsxSheet) addValue(r *row, column int, form byte, kind numberKind) (err error) {
	var text []byte
	switch value := bytes.TrimSpace(s.value); form {
	case 'i':
		text = s.value
	case 's':
		text, err = s.strings.get(index(value))
	case 'b':
		r.addBoolean(column, string(value) == "1" || bytes.EqualFold(value, []byte("true")))
	case 'd':
		if !addISOTime(r, column, string(value), kind) {
			text, err = cellText(value)
		}
	case 'n':
		if t := finishedType(value); t != pins.Null && kind == plainNumber {
			r.add(column, t, value)
		} else if number, notNumber := strconv.ParseFloat(string(value), 64); notNumber == nil {
			r.addNumber(column, number, kind, s.book.from1904)
		} else {
			text, err = cellText(value)
		}
	default: // a formula's text, or an error such as #N/A
		text, err = cellText(s.value)
	}
	r.add(column, pins.Text, text)
	return err
}

// addISOTime adds a date as Strict Open XML stores it, and reports whether it is one.
func addISOTime(r *row, column int, value string, kind numberKind) bool {
	for _, layout := range []string{time.DateOnly, isoTime, isoTime + "Z07:00"} {
		t, err := time.Parse(layout, value)
		if err != nil {
			continue
		}
		t = t.Round(time.Millisecond)
		if kind != dateTime && t.Equal(t.Truncate(24*time.Hour)) {
			r.add(column, pins.Date, []byte(t.Format(time.DateOnly)))
		} else if layout == time.DateOnly {
			r.add(column, pins.DateTime, []byte(t.Format(isoTime)))
		} else {
			r.add(column, pins.DateTime, []byte(t.Format(layout)))
		}
		return true
	}
	return false
}

// readMerges returns a sheet's merged cells. They are listed after its rows, which it passes over unparsed.
func readMerges(part *zip.File) (areas []area, err error) {
	t, err := openPart(part)
	if err != nil {
		return nil, err
	}
	t.skipTo("mergeCell")
	for t.next() {
		if !t.opens("mergeCell") {
			continue
		}
		if len(areas) == maxMerges {
			return nil, errManyMerges
		}
		first, last, _ := strings.Cut(t.attribute("ref"), ":")
		last = cmp.Or(last, first)
		areas = append(areas, area{lineOf(first), lineOf(last), columnOf([]byte(first)), columnOf([]byte(last))})
	}
	return sortedAreas(areas), t.finish(true)
}

// lineOf returns the line of a reference such as AB12.
func lineOf(reference string) int {
	return index(bytes.TrimLeftFunc([]byte(reference), func(c rune) bool { return c > '9' }))
}

// index parses a small number that is not negative, and gives -1 for anything else.
func index(digits []byte) (n int) {
	if len(digits) == 0 || len(digits) > 9 {
		return -1
	}
	for _, c := range digits {
		if c < '0' || c > '9' {
			return -1
		}
		n = n*10 + int(c-'0')
	}
	return n
}

// columnOf returns the column, from 0, of a reference such as AB12.
func columnOf(reference []byte) (column int) {
	for _, c := range reference[:min(len(reference), 4)] {
		c &^= 'a' - 'A'
		if c < 'A' || c > 'Z' {
			break
		}
		column = column*26 + int(c-'A') + 1
	}
	return column - 1
}
