package excel

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// row is the cells of a row that hold something.
type row struct {
	line    int    // from 1
	data    []byte // the cells' text, with commas between
	cells   []pins.Cell
	columns []int // of each cell, from 0
	unsaved int   // the column, from 1, of a formula that has no stored value

	merges                  []area         // that start in it
	shown                   map[int]string // by column, the numbers that are shown with leading zeros
	placeholder, calculated bool           // see noteResult
}

func (r *row) reset() {
	clear(r.shown)
	*r = row{data: r.data[:0], cells: r.cells[:0], columns: r.columns[:0], shown: r.shown}
}

// hasValue reports whether the cell at index i holds more than spaces.
func (r *row) hasValue(i int) bool { return len(bytes.TrimSpace(r.cells[i].In(r.data))) > 0 }

func (r *row) isBlank() bool {
	for i := range r.cells {
		if r.hasValue(i) {
			return false
		}
	}
	return r.unsaved == 0
}

// check applies the limits. Parsers call it after each cell.
func (r *row) check() error {
	if len(r.data) > formats.MaxRecordBytes || len(r.cells) > maxColumns {
		return refusal("the row has more than 16 MiB of text or 16,384 cells; split it")
	}
	return nil
}

// begin returns where the next cell's text starts.
func (r *row) begin() int {
	if len(r.cells) > 0 {
		r.data = append(r.data, ',')
	}
	return len(r.data)
}

// end makes a cell of the data from start on.
func (r *row) end(column, start int, t pins.Type) {
	cell := pins.Span(t, start, len(r.data))
	if t != pins.Text || encode.IsPlain(r.data[start:]) {
		cell = cell.AsPlain()
	}
	r.cells, r.columns = append(r.cells, cell), append(r.columns, column)
}

// add adds a cell, unless its text is empty: a sheet shows no difference between that and no cell.
func (r *row) add(column int, t pins.Type, text []byte) {
	if len(text) > 0 {
		start := r.begin()
		r.data = append(r.data, text...)
		r.end(column, start, t)
	}
}

func (r *row) addBoolean(column int, value bool) {
	r.add(column, pins.Boolean, []byte(strconv.FormatBool(value)))
}

// addNumber adds a stored number as what its style says that it is.
func (r *row) addNumber(column int, value float64, kind numberKind, from1904 bool) {
	start, t := r.begin(), pins.Null
	if kind != plainNumber {
		r.data, t = appendTime(r.data, value, kind, from1904)
	}
	if t == pins.Null {
		r.data, t = appendNumber(r.data, value)
	}
	r.end(column, start, t)
}

// exactDigits is how many digits Excel keeps of a number. Any beyond are noise of the binary form.
const exactDigits = 15

func appendNumber(out []byte, value float64) ([]byte, pins.Type) {
	switch size := math.Abs(value); {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return append(out, "#NUM!"...), pins.Text
	case size <= 1<<53 && value == math.Trunc(value):
		return strconv.AppendInt(out, int64(value), 10), pins.Integer
	case size < 1e-20 || size >= 1e21:
		return strconv.AppendFloat(out, value, 'g', exactDigits, 64), pins.Decimal
	}
	start := len(out)
	out = strconv.AppendFloat(out, value, 'f', -1, 64)
	if len(out)-start > exactDigits {
		rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(out[:start], value, 'e', exactDigits-1, 64)[start:]), 64)
		out = strconv.AppendFloat(out[:start], rounded, 'f', -1, 64)
	}
	if bytes.IndexByte(out[start:], '.') < 0 {
		return out, pins.Integer
	}
	return out, pins.Decimal
}

// finishedType returns the type of a number whose text needs no change, and otherwise Null.
func finishedType(text []byte) pins.Type {
	t, digits := formats.PlainNumber(text), bytes.TrimPrefix(text, []byte("-"))
	if string(text) == "-0" || t == pins.Decimal && (digits[len(digits)-1] == '0' || len(digits) > exactDigits+1) {
		return pins.Null
	}
	return t
}

const (
	dayMillis  = 86_400_000
	lastSerial = 2_958_465 // 9999-12-31
	isoTime    = "2006-01-02T15:04:05.999"

	// Days from each epoch's day 0 to 1970.
	epoch1900, epoch1904 = 25569, 24107
)

// appendTime appends a count of days as a date or a time, or returns Null if it is neither.
func appendTime(out []byte, days float64, kind numberKind, from1904 bool) ([]byte, pins.Type) {
	if !(math.Abs(days) < lastSerial+1) {
		return out, pins.Null
	}
	millis := int64(math.Round(days * dayMillis))
	dayless := days >= 0 && days < 1 && !from1904 // there is no 0 January 1900
	switch {
	case kind == duration, kind == timeOfDay && days < 366, dayless && millis > 0:
		return appendClock(out, millis), pins.Text
	case from1904:
		millis -= epoch1904 * dayMillis
	case dayless, days >= 60 && days < 61: // nor the 29 February 1900 that Excel counts
		return out, pins.Null
	case days > 0 && days < 60:
		millis -= (epoch1900 - 1) * dayMillis
	default:
		millis -= epoch1900 * dayMillis
	}
	switch t := time.UnixMilli(millis).UTC(); {
	case t.Year() < 1 || t.Year() > 9999:
		return out, pins.Null
	case kind == date && millis%dayMillis == 0:
		return t.AppendFormat(out, time.DateOnly), pins.Date
	default:
		return t.AppendFormat(out, isoTime), pins.DateTime
	}
}

// appendClock appends hours, which may be more than 24, minutes and seconds.
func appendClock(out []byte, millis int64) []byte {
	if millis < 0 {
		out, millis = append(out, '-'), -millis
	}
	return time.UnixMilli(millis).UTC().AppendFormat(fmt.Appendf(out, "%02d:", millis/3_600_000), "04:05.999")
}
