package writetable

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Staged files are in the text format of PostgreSQL's COPY, which can so take them as they are: a line
// for a row, tabs between fields, and backslashes before what would pass for either.
const (
	null    = `\N`
	special = "\\\t\n\r"
	escapes = `\tnr`
)

func appendEscaped(out, text []byte) []byte {
	start := 0
	for i, b := range text {
		if b > '\r' && b != '\\' {
			continue
		}
		if at := strings.IndexByte(special, b); at >= 0 {
			out = append(append(out, text[start:i]...), '\\', escapes[at])
			start = i + 1
		}
	}
	return append(out, text[start:]...)
}

// unescape decodes a field in place.
func unescape(field []byte) []byte {
	first := bytes.IndexByte(field, '\\')
	if first < 0 {
		return field
	}
	out := field[:first]
	for i := first; i < len(field); i++ {
		b := field[i]
		if b == '\\' && i+1 < len(field) {
			i++
			b = special[max(0, strings.IndexByte(escapes, field[i]))]
		}
		out = append(out, b)
	}
	return out
}

// rows is one part of a load on its way into a table. Names are spelt as the table has them.
type rows struct {
	staged  io.ReadSeeker
	size    int64
	count   int64
	table   string
	columns []string
	types   []storage
	keys    []string // for an upsert
	before  int64    // the rows of the same source in earlier parts; negative if that is not known

	refusesCopy bool // see table.refusesCopy
}

func (r *rows) isVerbatim() bool {
	return !slices.ContainsFunc(r.types, func(s storage) bool { return s.class != verbatim })
}

// each passes on the fields of every row, checked and still escaped. A nil field is null, as is an
// empty text for a column that holds no text.
func (r *rows) each(take func(fields [][]byte) error) error {
	lines := bufio.NewScanner(r.staged)
	lines.Buffer(make([]byte, min(r.size+1, 256<<10)), int(r.size)+1)
	fields := make([][]byte, len(r.columns))
	for row := int64(1); lines.Scan(); row++ {
		err := r.split(lines.Bytes(), fields)
		if err == nil {
			err = take(fields)
		}
		if err != nil {
			return r.inRow(row, err)
		}
	}
	return lines.Err()
}

func (r *rows) inRow(row int64, err error) error {
	if r.before < 0 {
		return err
	}
	return fmt.Errorf("row %d: %w", r.before+row, err)
}

func (r *rows) split(line []byte, fields [][]byte) error {
	for i, s := range r.types {
		field := line
		if end := bytes.IndexByte(line, '\t'); end >= 0 {
			field, line = line[:end], line[end+1:]
		}
		if string(field) == null || len(field) == 0 && s.class != verbatim {
			field = nil
		} else if problem := s.check(field); problem != "" {
			return &valueError{r.columns[i], s.name, string(field), problem}
		}
		fields[i] = field
	}
	return nil
}

// onConflict returns the clause that makes an insert an upsert, if it is to be one.
func (r *rows) onConflict() string {
	if len(r.keys) == 0 {
		return ""
	}
	var sets []string
	for _, name := range r.columns {
		if !slices.Contains(r.keys, name) {
			sets = append(sets, quote(name)+" = excluded."+quote(name))
		}
	}
	action := "NOTHING"
	if len(sets) > 0 {
		action = "UPDATE SET " + strings.Join(sets, ", ")
	}
	return " ON CONFLICT (" + quoteAll(r.keys) + ") DO " + action
}
