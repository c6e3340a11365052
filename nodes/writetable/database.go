package writetable

import (
	"context"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

func connectError(at *database.Address, cause error) error {
	return fmt.Errorf("cannot write to %s, which the setting Database names: %w", at.Label(), cause)
}

func connect(ctx context.Context, at *database.Address, data batch.Place) (connection, error) {
	if at.Dialect == database.PostgreSQL {
		conn, err := database.ConnectPostgres(ctx, at)
		p := &postgres{PostgresConn: conn}
		p.own = p
		return p, err
	}
	if at.Dialect == database.MySQL {
		conn, err := database.ConnectMySQL(ctx, at, mysqlSession)
		return &mysql{conn}, err
	}
	if err := data.MkdirAll(ctx, paths.Dir(at.File)); err != nil {
		return nil, err
	}
	conn, err := database.OpenSQLite(paths.OnDisk(data, at.File), sqlite3.OPEN_CREATE)
	s := &sqlite{SQLiteConn: conn}
	s.own = s
	return s, err
}

// connection is what differs between the databases. Statements number their parameters from $1.
type connection interface {
	// Begin starts a transaction whose commit is durable.
	Begin(ctx context.Context) error
	// Query runs one statement and returns its rows as text.
	Query(ctx context.Context, sql string, args ...string) ([][]string, error)
	// describe returns the table with this name in any letter case, or nil.
	describe(ctx context.Context, name string) (*table, error)
	// lockName keeps other flows from creating a table until the transaction ends.
	lockName(ctx context.Context, name string) error
	// uniqueKeys returns a row, of the index and the column, for each column of each unique index.
	uniqueKeys(ctx context.Context, table string) ([][]string, error)
	// typeName returns the type of a new column.
	typeName(k kind) string
	// definition returns what follows a table's name in CREATE TABLE.
	definition(columns []column, keys []string) string
	// widening returns the clause of ALTER TABLE that makes an integer column a decimal.
	widening(column string) string
	// addLoad runs insertLoad, and reports false if the load's id is there already.
	addLoad(ctx context.Context, values []string) (isNew bool, err error)
	// markIntegers notes which of a table's new columns are integers by flowrun's choice, and so may widen.
	markIntegers(ctx context.Context, table string, columns []column) error
	// insert writes rows to their table.
	insert(ctx context.Context, r *rows) error
	// probe tells, inside a savepoint that is then rolled back, whether the columns take the rows' values.
	probe(ctx context.Context, r *rows) error
	// isDataError reports whether an error is a refusal of the names or values that were sent.
	isDataError(err error) bool
	Close()
}

// table is a table as the database has it.
type table struct {
	name     string
	columns  []string
	types    []storage // of each column
	uniqueOn string    // the columns, quoted, that are known to have a unique index
	// refusesCopy is set in PostgreSQL for a view, and under row-level security.
	refusesCopy bool
}

// standardSQL is the part of a connection in which SQLite and PostgreSQL agree.
type standardSQL struct{ own connection }

func (s standardSQL) definition(columns []column, keys []string) string {
	return columnList(columns, keys, func(c column) string { return s.own.typeName(c.Kind) })
}

func (s standardSQL) widening(column string) string {
	return "ALTER COLUMN " + quote(column) + " TYPE " + s.own.typeName(decimalKind)
}

func (s standardSQL) addLoad(ctx context.Context, values []string) (isNew bool, err error) {
	entered, err := s.own.Query(ctx, insertLoad(len(values))+" ON CONFLICT DO NOTHING RETURNING 1", values...)
	return len(entered) > 0, err
}

func columnList(columns []column, keys []string, typeOf func(column) string) string {
	var parts []string
	for _, c := range columns {
		parts = append(parts, quote(c.Name)+" "+typeOf(c))
	}
	if len(keys) > 0 {
		parts = append(parts, "PRIMARY KEY ("+quoteAll(keys)+")")
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func quote(name string) string { return database.Quote(name) }

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}
