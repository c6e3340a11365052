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
		return &postgres{conn}, err
	}
	if err := data.MkdirAll(ctx, paths.Dir(at.File)); err != nil {
		return nil, err
	}
	conn, err := database.OpenSQLite(paths.OnDisk(data, at.File), sqlite3.OPEN_CREATE)
	return sqlite{conn}, err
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

func quote(name string) string { return database.Quote(name) }

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}
