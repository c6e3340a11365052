package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	pgstate "github.com/flowrun/flowrun/state/postgres"
)

// PostgresConn is a connection to PostgreSQL. It keeps nothing in the session from one transaction to the
// next, so it works through a pooler such as PgBouncer.
type PostgresConn struct {
	conn    *pgconn.PgConn
	config  *pgconn.Config
	address *Address

	// backend is the server's process id and the start of the open transaction, or nil.
	backend []string
	watchdog
}

// ConnectPostgres connects to a PostgreSQL server.
func ConnectPostgres(ctx context.Context, a *Address) (*PostgresConn, error) {
	// Whatever is left out here would be taken from PG* variables and from files in the home folder.
	settings := map[string]string{
		"application_name": "flowrun", "connect_timeout": "30", "timezone": "UTC", "options": "", "passfile": "",
		"sslmode": "prefer", "sslcert": "", "sslkey": "", "sslpassword": "", "sslrootcert": "", "sslsni": "1",
		"sslcertmode": "allow", "sslnegotiation": "postgres", "channel_binding": "prefer", "require_auth": "",
		"target_session_attrs": "any", "min_protocol_version": "", "max_protocol_version": "",
	}
	maps.Copy(settings, a.server)
	settings["client_encoding"] = "UTF8"
	delete(settings, "search_path") // PgBouncer refuses it at start-up, so Begin sets it
	var text strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&text, "%s='%s' ", key, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
	}
	config, err := pgconn.ParseConfig(text.String())
	if faulty, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		faulty.ConnString = "the URL"
	}
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(config.RuntimeParams, func(_, value string) bool { return value == "" })
	if a.server["connect_timeout"] == "" {
		config.ConnectTimeout = a.timeout()
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, pgstate.Unreached(err, "check the URL, and that the server is running")
	}
	return &PostgresConn{conn: conn, config: config, address: a, watchdog: watchdog{timeout: a.timeout()}}, nil
}

// Begin starts a transaction whose commit is durable. Deferred constraints are checked at once, while
// a file can still fail for them.
func (p *PostgresConn) Begin(ctx context.Context) error {
	p.backend = nil
	results, err := p.script(ctx, fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE;
		SELECT set_config('lock_timeout', '%d', true) WHERE current_setting('lock_timeout') = '0';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
		SELECT pg_backend_pid(), extract(epoch FROM now())`, LockTimeout.Milliseconds()))
	if err != nil {
		return err
	}
	p.backend = textRows(results[len(results)-1].Rows)[0]
	return p.selectSchema(ctx)
}

// selectSchema sets the search path for the open transaction.
func (p *PostgresConn) selectSchema(ctx context.Context) error {
	if path := p.address.server["search_path"]; path != "" {
		_, err := p.Query(ctx, "SELECT set_config('search_path', $1, true)", path)
		return err
	}
	schema := p.address.Schema
	if schema == "" {
		return nil
	}
	found, err := p.Query(ctx, `SELECT set_config('search_path', quote_ident(nspname), true) FROM (SELECT nspname FROM pg_namespace
		WHERE lower(nspname::text) = lower($1::text COLLATE "C") AND has_schema_privilege(oid, 'USAGE') ORDER BY nspname::text = $1 DESC, nspname LIMIT 1) n`, schema)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("it has no schema %s that the user may use; create it and grant USAGE on it, or correct the setting Schema", Quote(schema))
	}
	return err
}

// script runs several statements, which have no parameters.
func (p *PostgresConn) script(ctx context.Context, statements string) (results []*pgconn.Result, err error) {
	err = p.watch(ctx, func(ctx context.Context) (err error) {
		results, err = p.conn.Exec(ctx, statements).ReadAll()
		return err
	})
	return results, explain(err)
}

// Exec runs statements that have no parameters.
func (p *PostgresConn) Exec(ctx context.Context, statements string) error {
	_, err := p.script(ctx, statements)
	return err
}

// Query runs one statement and returns its rows as text.
func (p *PostgresConn) Query(ctx context.Context, sql string, args ...string) (result [][]string, err error) {
	err = p.watch(ctx, func(ctx context.Context) (err error) {
		result, err = queryText(ctx, p.conn, sql, args...)
		return err
	})
	return result, explain(err)
}

// CopyFrom runs a COPY FROM STDIN statement on these rows.
func (p *PostgresConn) CopyFrom(ctx context.Context, rows io.Reader, sql string) error {
	return explain(p.watch(ctx, func(ctx context.Context) error {
		_, err := p.conn.CopyFrom(ctx, countingReader{rows, &p.progress}, sql)
		return err
	}))
}

func queryText(ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([][]string, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	reply := conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	return textRows(reply.Rows), reply.Err
}

func textRows(rows [][][]byte) (result [][]string) {
	for _, fields := range rows {
		row := make([]string, len(fields))
		for i, field := range fields {
			row[i] = string(field)
		}
		result = append(result, row)
	}
	return result
}

// Close ends the connection, and with it any open transaction.
func (p *PostgresConn) Close() { closePostgres(p.conn) }

func closePostgres(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn.Close(ctx)
}

// explain adds to a server's error the details that its text leaves out.
func explain(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
	case BreaksPolicy(refusal):
	case refusal.Code == "42501":
		return fmt.Errorf("%w; grant that right to the user in the setting Database", err)
	case refusal.Detail != "":
		return fmt.Errorf("%w: %s", err, strings.TrimSuffix(refusal.Detail, "."))
	}
	return err
}

// BreaksPolicy tells a row that row-level security refuses from a missing right, which has the same code.
func BreaksPolicy(refusal *pgconn.PgError) bool { return refusal.Routine == "ExecWithCheckOptions" }
