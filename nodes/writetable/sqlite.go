package writetable

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/flowrun/flowrun/nodes/kit/database"
)

// sqlite loads into an SQLite file.
type sqlite struct {
	*database.SQLiteConn
	standardSQL
}

func (s sqlite) Begin(ctx context.Context) error {
	// SQLite reports a lock at once, without its busy timeout, while another connection sets a new file up.
	for giveUp := time.Now().Add(database.LockTimeout); ; time.Sleep(10 * time.Millisecond) {
		err := s.tryBegin(ctx)
		if !errors.Is(err, sqlite3.BUSY) || time.Now().After(giveUp) || ctx.Err() != nil {
			return err
		}
	}
}

func (s sqlite) tryBegin(ctx context.Context) error {
	pages, err := s.Query(ctx, "PRAGMA page_count")
	if err == nil && pages[0][0] == "0" { // so that readers go on during a load; a file that exists keeps its mode
		err = s.Conn.Exec("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
	}
	if err != nil {
		return err
	}
	return s.Conn.Exec("PRAGMA synchronous = EXTRA; PRAGMA cache_size = -16384; BEGIN IMMEDIATE")
}

func (s sqlite) describe(ctx context.Context, name string) (*table, error) {
	found, err := s.Query(ctx, `SELECT t.name, c.name, upper(c.type),
			c.dflt_value IS NOT NULL OR c.hidden OR c.pk AND upper(c.type) = 'INTEGER'
		FROM sqlite_schema t, pragma_table_xinfo(t.name) c
		WHERE t.type IN ('table', 'view') AND t.name = $1 COLLATE NOCASE ORDER BY c.cid`, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	t := &table{name: found[0][0]}
	for _, row := range found {
		t.columns, t.types = append(t.columns, row[1]), append(t.types, storage{class: affinity(row[2]), name: row[2], hasDefault: row[3] == "1"})
	}
	return t, nil
}

// affinity follows SQLite's rules for a declared type, in their order.
func affinity(declared string) class {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	switch {
	case has("INT"):
		return intOrDouble
	case has("CHAR", "CLOB", "TEXT", "BLOB") || declared == "":
		return verbatim
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // as SQLite has it
		return double
	case has("NUM", "DEC"):
		return intOrDouble
	case has("BOOL"):
		return flag
	}
	return loose
}

// lockName has nothing to do, since a transaction is the only writer.
func (sqlite) lockName(context.Context, string) error { return nil }

// markIntegers has nothing to do, since an INTEGER column keeps a fraction.
func (sqlite) markIntegers(context.Context, string, []column) error { return nil }

func (s sqlite) uniqueKeys(ctx context.Context, table string) ([][]string, error) {
	return s.Query(ctx, `SELECT i.name, c.name FROM pragma_index_list($1) i, pragma_index_info(i.name) c WHERE i."unique" AND NOT i.partial
		UNION ALL SELECT '', name FROM pragma_table_info($1) WHERE pk`, table)
}

func (sqlite) typeName(k kind) string {
	switch k {
	case integerKind:
		return "INTEGER"
	case decimalKind:
		return "NUMERIC"
	case booleanKind:
		return "BOOLEAN"
	}
	return "TEXT"
}

// probe needs no statement, since SQLite's types take any value.
func (sqlite) probe(_ context.Context, r *rows) error {
	if r.isVerbatim() {
		return nil
	}
	return r.each(func([][]byte) error { return nil })
}

func (sqlite) isDataError(err error) bool {
	return errors.Is(err, sqlite3.CONSTRAINT) || errors.Is(err, sqlite3.MISMATCH) || errors.Is(err, sqlite3.TOOBIG) ||
		errors.Is(err, sqlite3.ERROR) && strings.Contains(err.Error(), "too many columns")
}
