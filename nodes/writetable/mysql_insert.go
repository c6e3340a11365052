package writetable

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/pins"
)

// statementBytes is the size at which an INSERT is sent. It is well below every default of max_allowed_packet.
const statementBytes = 512 << 10

// errOutOfRange is the number of the error that onDuplicateKey provokes.
const errOutOfRange = 1690

// insert sends INSERT statements of many rows each. LOAD DATA LOCAL is off in most servers, and turns
// bad values and duplicate keys into warnings.
func (m *mysql) insert(ctx context.Context, r *rows) error { return m.insertInto(ctx, r, r.table) }

func (m *mysql) insertInto(ctx context.Context, r *rows, table string) error {
	head, tail := "INSERT INTO "+quote(table)+" ("+quoteAll(r.columns)+") VALUES ", onDuplicateKey(r)
	var values []byte // of the rows that are not yet sent, each after a comma
	var starts []int
	var sent int64
	var refusal error
	send := func() error {
		err := m.Exec(ctx, head+string(values[1:])+tail)
		if m.isDataError(err) { // the statement has been taken back, so its rows can be tried one by one
			bounds := append(starts, len(values))
			for i := range starts {
				if err := m.Exec(ctx, head+string(values[bounds[i]+1:bounds[i+1]])+tail); err != nil {
					return r.inRow(sent+int64(i)+1, explainClash(err))
				}
			}
		}
		values, starts, sent = values[:0], starts[:0], sent+int64(len(starts))
		return err
	}
	err := r.each(func(fields [][]byte) (err error) {
		starts = append(starts, len(values))
		if values, err = appendRow(append(values, ','), r, fields); err != nil || len(values) < statementBytes {
			return err
		}
		refusal = send()
		return refusal
	})
	switch {
	case refusal != nil: // it has its own row's number
		return refusal
	case err != nil || len(starts) == 0:
		return err
	}
	return send()
}

// appendRow appends a row as literals. The escapes of staged files are also those of MySQL's strings.
func appendRow(out []byte, r *rows, fields [][]byte) ([]byte, error) {
	separator := byte('(')
	for i, field := range fields {
		out, separator = append(out, separator), ','
		switch class := r.types[i].class; {
		case field == nil:
			out = append(out, "NULL"...)
			continue
		case class == flag:
			truth, _ := strconv.ParseBool(string(field)) // it has been checked
			out = strconv.AppendBool(out, truth)
			continue
		case class == fixedPoint || class == single || class == double:
			field = bytes.TrimSpace(field)
		case class == instant && hasZone(field[dateLength:]):
			moment, _, ok := pins.ParseTime(bytes.Replace(field, []byte(" "), []byte("T"), 1))
			if !ok {
				return nil, &valueError{r.columns[i], r.types[i].name, string(field), "is not spelt like 2026-12-31T08:00:00+01:00; give the column a Type and Format in the decoder's Columns"}
			}
			field = moment.UTC().AppendFormat(nil, time.DateTime+".999999")
		}
		if bytes.IndexByte(field, '\'') >= 0 {
			field = bytes.ReplaceAll(field, []byte("'"), []byte("''"))
		}
		out = append(append(append(out, '\''), field...), '\'')
	}
	return append(out, ')'), nil
}

// onDuplicateKey returns the clause that makes an insert an upsert, if it is to be one. The server applies it
// to a clash in any unique index, and would then overwrite a row with another key. SQL has no way to raise an
// error in an expression, so an overflow stands in for one.
func onDuplicateKey(r *rows) string {
	if len(r.keys) == 0 {
		return ""
	}
	var sameKey []string
	for _, key := range r.keys {
		sameKey = append(sameKey, fmt.Sprintf("%[1]s <=> VALUES(%[1]s)", quote(key)))
	}
	clause := fmt.Sprintf(" ON DUPLICATE KEY UPDATE %[1]s = IF(EXP(IF(%[2]s, 0, 1000)), %[1]s, NULL)", quote(r.keys[0]), strings.Join(sameKey, " AND "))
	for _, name := range r.columns {
		if !slices.Contains(r.keys, name) {
			clause += fmt.Sprintf(", %[1]s = VALUES(%[1]s)", quote(name))
		}
	}
	return clause
}

// clashError is a row that onDuplicateKey has refused.
type clashError struct{ error }

func (clashError) Error() string {
	return "a row with another key already has its value in a unique column"
}

func (e clashError) Unwrap() error { return e.error }

func explainClash(err error) error {
	if database.MySQLError(err) == errOutOfRange && strings.Contains(err.Error(), "exp(if(") {
		return clashError{err}
	}
	return err
}

// probe tries the rows on a temporary table, which unlike others is made without a commit.
func (m *mysql) probe(ctx context.Context, r *rows) error {
	if !slices.ContainsFunc(r.types, func(s storage) bool { return s.name != m.typeName(textKind) }) {
		return nil
	}
	const temporary = "flowrun_probe"
	var columns []string
	for i, name := range r.columns {
		columns = append(columns, quote(name)+" "+r.types[i].name+" NULL")
	}
	if err := m.Exec(ctx, "CREATE TEMPORARY TABLE "+temporary+" ("+strings.Join(columns, ", ")+") CHARACTER SET utf8mb4"); err != nil {
		return err
	}
	withoutKeys := *r
	withoutKeys.keys = nil
	return errors.Join(m.insertInto(ctx, &withoutKeys, temporary), m.Exec(ctx, "DROP TEMPORARY TABLE "+temporary))
}
