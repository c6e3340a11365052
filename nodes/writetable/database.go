package writetable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// Database is the setting that names a database: a file in the data folder, or a PostgreSQL server.
type Database struct {
	file   string
	server map[string]string // by libpq's keywords

	// These come from the node's other settings.
	schema  string
	timeout time.Duration
}

const urlForm = "postgres://user:password@host:5432/name"

// UnmarshalText reads the setting. Its errors never quote it, since it may hold a password.
func (d *Database) UnmarshalText(text []byte) (err error) {
	*d = Database{}
	given := strings.TrimSpace(string(text))
	scheme, _, _ := strings.Cut(strings.ToLower(given), ":")
	switch {
	case scheme == "postgres" || scheme == "postgresql":
		d.server, err = parseURL(given)
		return err
	case strings.ContainsAny(given, ":=@"):
		return errors.New("give a file in the data folder, such as /sales.db, or a URL of the form " + urlForm)
	}
	d.file, err = paths.Clean(given)
	if err == nil && (d.file == "" || strings.HasSuffix(given, "/")) {
		err = errors.New("this names no file; give one such as /sales.db")
	}
	return err
}

func parseURL(text string) (map[string]string, error) {
	malformed := errors.New("this is no URL of the form " + urlForm + "; in a password, write @ / ? # % as %40 %2F %3F %23 %25")
	u, err := url.Parse(text)
	if err != nil || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, malformed
	}
	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B")) // to libpq, a plus is a plus
	if err != nil {
		return nil, malformed
	}
	password, _ := u.User.Password()
	server := map[string]string{"host": u.Hostname(), "port": cmp.Or(u.Port(), "5432"),
		"user": u.User.Username(), "password": password, "dbname": strings.TrimPrefix(u.Path, "/")}
	for key, values := range query {
		if key == "" || strings.ContainsAny(key, " \t\r\n=@'") {
			return nil, malformed
		}
		server[key] = values[len(values)-1]
	}
	if server["host"] == "" || server["user"] == "" || server["dbname"] == "" {
		return nil, errors.New("the URL lacks the user, the host or the database's name; give them as in " + urlForm)
	}
	return server, nil
}

// Secrets returns the parts of the setting that must stay out of logs.
func (d *Database) Secrets() []string { return []string{d.server["password"], d.server["sslpassword"]} }

func (d *Database) isPostgres() bool { return d.server != nil }

// ref names the database for the journal. It covers all that decides which tables a name leads to.
func (d *Database) ref() string {
	s := d.server
	return "database:" + paths.Digest(fmt.Sprintf("%q", []string{
		paths.Key(d.file), strings.ToLower(s["host"]), s["port"], s["dbname"], s["user"], cmp.Or(s["search_path"], d.schema), s["options"]}))
}

// label names the database for people.
func (d *Database) label() string {
	if s := d.server; s != nil {
		return fmt.Sprintf("postgres://%s@%s:%s/%s", s["user"], s["host"], s["port"], s["dbname"])
	}
	return "/" + d.file
}

func (d *Database) connectError(cause error) error {
	return fmt.Errorf("cannot write to %s, which the setting Database names: %w", d.label(), cause)
}

func (d *Database) connect(ctx context.Context, data batch.Place) (connection, error) {
	if d.isPostgres() {
		return connectPostgres(ctx, d)
	}
	if err := data.MkdirAll(ctx, paths.Dir(d.file)); err != nil {
		return nil, err
	}
	return openSQLite(paths.OnDisk(data, d.file))
}

// connection is what differs between the databases. Statements number their parameters from $1.
type connection interface {
	// begin starts a transaction whose commit is durable.
	begin(ctx context.Context) error
	// query runs one statement and returns its rows as text.
	query(ctx context.Context, sql string, args ...string) ([][]string, error)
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
	close()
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

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}
