package database

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/flowrun/flowrun/pins"
)

// maxValueBytes keeps a block below [pins.MaxBlockBytes], together with its other values.
const maxValueBytes = 256 << 20

// set stores a value as a server prints it. One that its column's type has no form for, such as NaN
// or the date infinity, stays text.
func (r *result) set(column int, t pins.Type, text []byte) error {
	if r.Size()+len(text) > maxValueBytes {
		return fmt.Errorf("a row has more than 256 MiB; leave out the column %s", r.columnName(column))
	}
	ok := true
	switch t {
	case pins.Decimal:
		ok = len(text) > 0 && text[len(text)-1] >= '0' && text[len(text)-1] <= '9'
	case pins.Date, pins.DateTime:
		var buffer [48]byte
		moment := isoTime(buffer[:0], text)
		if _, _, ok = pins.ParseTime(moment); ok {
			r.Set(column, t, moment)
			return nil
		}
	case pins.JSON:
		var compact bytes.Buffer
		if ok = json.Compact(&compact, text) == nil; ok {
			text = compact.Bytes()
		}
	case pins.Text:
		if !utf8.Valid(text) {
			return fmt.Errorf("the column %s holds text that is not UTF-8; correct the row, or select the column as binary data", r.columnName(column))
		}
	}
	if !ok {
		t = pins.Text
	}
	r.Set(column, t, text)
	return nil
}

// setBinary stores bytes in PostgreSQL's form: \x and hexadecimal digits.
func (r *result) setBinary(column int, content []byte) error {
	return r.set(column, pins.Text, hex.AppendEncode([]byte(`\x`), content))
}

func (r *result) columnName(column int) string { return Quote(r.Records().Schema.Columns[column].Name) }

// isoTime appends a time such as "2026-01-31 08:00:00+00" as "2026-01-31T08:00:00Z".
func isoTime(out, text []byte) []byte {
	const dateLength = len("2006-01-02")
	text, isUTC := bytes.CutSuffix(text, []byte("+00"))
	out = append(out, text...)
	if len(out) > dateLength && out[dateLength] == ' ' {
		out[dateLength] = 'T'
	}
	if isUTC {
		out = append(out, 'Z')
	}
	return out
}
