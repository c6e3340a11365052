package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
)

// blockBytes is the size at which a block of a result is passed on.
const blockBytes = 256 << 10

// Reader runs queries that cannot change the database.
type Reader struct {
	conn    readConn
	dialect Dialect
	label   string
	log     *slog.Logger
	// standIn, in a flow test, may be a query that takes the place of the node's own.
	standIn string
}

// readConn is what differs between the databases, for reading.
type readConn interface {
	read(ctx context.Context, query string, out *result) error
	literal(t pins.Type, text string) string
	openTransactions(ctx context.Context) ([][]string, error)
	Close()
}

// Open connects to a database. A test run reads the real one, and a flow test the stand-in that its case builds.
func Open(c *engine.Call, at Address) (*Reader, error) {
	r := &Reader{label: at.Label(), dialect: at.Dialect, log: c.Log()}
	var err error
	switch at.Dialect {
	case PostgreSQL:
		r.conn, err = ConnectPostgres(c, &at)
	case MySQL:
		r.conn, err = ConnectMySQL(c, &at, "SET SESSION TRANSACTION READ ONLY")
	default:
		err = r.openSQLite(c, at.File)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s, which the setting Database names: %w", r.label, err)
	}
	return r, nil
}

func (r *Reader) openSQLite(c *engine.Call, file string) error {
	sampling, path := c.Sampling(), paths.OnDisk(c.Ledger().Data, file)
	if sampling.DataDir != "" {
		path = filepath.Join(sampling.DataDir, file)
	}
	_, err := os.Stat(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case sampling.Database != nil && sampling.Database() != "":
		return r.buildStandIn(c, sampling.Database())
	case missing && sampling.Database != nil:
		return errors.New("the case has no database.sql; write into that file the statements that create and fill the tables")
	case missing:
		return errors.New("the data folder has no such file; put it there, or correct the setting")
	}
	r.conn, err = OpenSQLite(path, 0)
	return err
}

func (r *Reader) buildStandIn(c *engine.Call, script string) error {
	conn, err := OpenSQLite(":memory:", sqlite3.OPEN_CREATE)
	if err != nil {
		return err
	}
	table := "result_of_" + c.Node()
	var found [][]string
	if err = conn.Conn.Exec(script); err == nil {
		found, err = conn.Query(c, "SELECT 1 FROM sqlite_schema WHERE name = $1 COLLATE NOCASE", table)
	}
	if err != nil {
		conn.Close()
		return fmt.Errorf("the case's database.sql, which must be in SQLite's dialect: %w", err)
	}
	r.conn = conn
	if len(found) > 0 {
		r.standIn = "SELECT * FROM " + Quote(table)
	}
	return nil
}

// Read runs a user's query, and gives take its rows in blocks with a schema of this name. There is at
// least one block, and each is valid until take returns. An error of take is returned as it is.
func (r *Reader) Read(ctx context.Context, name, query string, take func(*pins.Records) error) error {
	return r.Select(ctx, name, cmp.Or(r.standIn, query), take)
}

// Subquery returns a user's query in the form that can follow FROM, in a statement for [Reader.Select].
func (r *Reader) Subquery(query string) string {
	// The line break ends a comment on the query's last line.
	return "(" + strings.TrimRight(cmp.Or(r.standIn, query), "; \t\r\n") + "\n) AS flowrun_query"
}

// Select is [Reader.Read] for a statement that the node has put together.
func (r *Reader) Select(ctx context.Context, name, statement string, take func(*pins.Records) error) error {
	out := &result{name: name, take: take}
	err := r.conn.read(ctx, statement, out)
	if err == nil && (out.blocks == 0 || out.Records().Len() > 0) {
		err = out.flush()
	}
	if out.takeErr != nil {
		return out.takeErr
	} else if err != nil {
		return fmt.Errorf("Query, on %s: %w", r.label, err)
	}
	return nil
}

// Quote makes a name an identifier. MySQL reads double quotes as a user's query expects, so as a rule as text.
func (r *Reader) Quote(name string) string {
	if r.dialect == MySQL {
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return Quote(name)
}

// Literal spells, for a statement, a number or a time that a query has given.
func (r *Reader) Literal(t pins.Type, text string) string { return r.conn.literal(t, text) }

// OpenTransactions names the transactions of others that are open now, as far as the database tells.
// Each keeps at least one of its names until it ends.
func (r *Reader) OpenTransactions(ctx context.Context) (names []string, err error) {
	found, err := r.conn.openTransactions(ctx)
	if errors.Is(err, errCannotListTransactions) {
		r.log.Warn(err.Error())
	} else if err != nil {
		return nil, fmt.Errorf("list the open transactions of %s: %w", r.label, err)
	}
	for _, row := range found {
		names = append(names, row[0])
	}
	return names, nil
}

// Close ends the connection.
func (r *Reader) Close() { r.conn.Close() }

// Probe is the work of an [engine.Prober] that reads a server. An SQLite file may be made by a run, so it is not tried.
func Probe(c *engine.Call, at Address, query string) (string, error) {
	if at.server == nil {
		return "", nil
	}
	r, err := Open(c, at)
	if err != nil {
		return "", err
	}
	defer r.Close()
	if query != "" { // the editor asks before a query is written
		err = r.Select(c, "", "SELECT * FROM "+r.Subquery(query)+" LIMIT 0", func(*pins.Records) error { return nil })
	}
	return "reached " + r.label, err
}

// result gathers a query's rows into blocks.
type result struct {
	pins.Builder
	name    string
	take    func(*pins.Records) error
	takeErr error
	blocks  int
}

var errNoRows = errors.New("this statement gives no rows; give one SELECT")

func (r *result) begin(columns []pins.Column) error {
	if len(columns) == 0 {
		return errNoRows
	}
	schema := &pins.Schema{Name: r.name, Columns: columns}
	for i, column := range columns {
		if schema.Index(column.Name) < i {
			return fmt.Errorf("it gives two columns named %s; name one of them with AS", Quote(column.Name))
		}
	}
	r.Reset(schema)
	return nil
}

func (r *result) isFull() bool { return r.Size() >= blockBytes }

func (r *result) flush() error {
	r.blocks++
	r.takeErr = r.take(r.Records())
	r.Reset(r.Records().Schema)
	return r.takeErr
}

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
