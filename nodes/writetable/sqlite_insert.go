package writetable

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

const (
	// valuesPerStatement is enough to make a statement's own cost small. More would only fill the CPU's cache.
	valuesPerStatement = 256
	// leastGroupedRows is the number of rows from which a long statement is worth preparing.
	leastGroupedRows = 1000
)

func (s sqlite) insert(ctx context.Context, r *rows) error {
	s.Conn.SetInterrupt(ctx)
	size, err := s.groupSize(ctx, r)
	if err != nil {
		return err
	}
	done, err := s.insertGroups(r, 0, size)
	if size > 1 && (s.isDataError(err) || errors.As(err, new(*valueError))) {
		// Nothing of that group is in the table, so its rows can be tried one by one to find the first bad one.
		if _, err = r.staged.Seek(0, io.SeekStart); err == nil {
			_, err = s.insertGroups(r, done, 1)
		}
	}
	if err != nil {
		return err
	}
	// A deferred foreign key would otherwise fail the commit, when the file no longer can.
	broken, _, err := s.Conn.Status(sqlite3.DBSTATUS_DEFERRED_FKS, false)
	if broken > 0 {
		return fmt.Errorf("%w: a foreign key refers to no row", sqlite3.CONSTRAINT)
	}
	return err
}

// groupSize returns how many rows one statement may insert. That is one where more could change the
// outcome: foreign keys are checked at a statement's end, and a conflict clause, a trigger or a virtual
// table can keep a part of a statement that fails.
func (s sqlite) groupSize(ctx context.Context, r *rows) (int64, error) {
	if r.count < leastGroupedRows {
		return 1, nil
	}
	obstacles, err := s.Query(ctx, `SELECT 1 FROM sqlite_schema WHERE tbl_name = $1 COLLATE NOCASE
		AND (type IN ('trigger', 'view') OR sql LIKE '%REFERENCES%' OR sql LIKE '%CONFLICT%' OR sql LIKE 'CREATE VIRTUAL%')
		UNION ALL SELECT 1 FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
		WHERE $2 AND t.type = 'table' AND k."table" = $1 COLLATE NOCASE`, r.table, strconv.Itoa(len(r.keys)))
	if len(obstacles) > 0 {
		return 1, err
	}
	// SQLite keeps a copy of the values that are bound, so long rows go in smaller groups.
	return max(1, min(int64(valuesPerStatement/len(r.columns)), statementBytes*r.count/r.size)), err
}

// insertGroups inserts the rows after those that are done, so many with each statement, and returns how many are done then.
func (s sqlite) insertGroups(r *rows, done, size int64) (int64, error) {
	var statement *sqlite3.Stmt
	defer func() { statement.Close() }()
	var read, prepared int64
	err := r.each(func(fields [][]byte) (err error) {
		if read++; read <= done {
			return nil
		}
		if wanted := min(size, r.count-done); wanted != prepared { // the first group, or a shorter last one
			statement.Close()
			if statement, _, err = s.Conn.Prepare(sqliteInsert(r, wanted)); err != nil {
				return err
			}
			prepared = wanted
		}
		first := int(read-done-1)*len(fields) + 1
		for i, field := range fields {
			if err := bind(statement, first+i, r.types[i].class, field); err != nil {
				return err
			}
		}
		if read-done == prepared {
			if err = statement.Exec(); err == nil {
				done = read
			}
		}
		return err
	})
	return done, err
}

func sqliteInsert(r *rows, count int64) string {
	row := ", (?" + strings.Repeat(", ?", len(r.columns)-1) + ")"
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES%s%s", quote(r.table), quoteAll(r.columns), strings.Repeat(row, int(count))[1:], r.onConflict())
}

func bind(statement *sqlite3.Stmt, parameter int, to class, field []byte) error {
	switch {
	case field == nil:
		return statement.BindNull(parameter)
	case to == flag:
		truth, _ := strconv.ParseBool(string(field)) // it has been checked
		return statement.BindBool(parameter, truth)
	case to == intOrDouble || to == double:
		field = bytes.TrimSpace(field)
		if bytes.IndexByte(field, '.') < 0 {
			if whole, err := strconv.ParseInt(string(field), 10, 64); err == nil {
				return statement.BindInt64(parameter, whole)
			}
		}
		number, _ := strconv.ParseFloat(string(field), 64) // likewise
		return statement.BindFloat(parameter, number)
	}
	return statement.BindRawText(parameter, unescape(field))
}
