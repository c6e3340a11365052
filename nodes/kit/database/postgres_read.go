package database

import (
	"context"

	"github.com/flowrun/flowrun/pins"
)

// postgresTypes is by the fixed ids of the built-in types. A result names a domain by its base type.
var postgresTypes = map[uint32]pins.Type{
	16: pins.Boolean, 20: pins.Integer, 21: pins.Integer, 23: pins.Integer, 700: pins.Decimal, 701: pins.Decimal, 1700: pins.Decimal,
	1082: pins.Date, 1114: pins.DateTime, 1184: pins.DateTime, 114: pins.JSON, 3802: pins.JSON,
}

func (p *PostgresConn) read(ctx context.Context, query string, out *result) error {
	if err := p.Begin(ctx); err != nil {
		return err
	}
	err := p.Exec(ctx, `SET TRANSACTION READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC;
		SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex`)
	if err == nil {
		err = explain(p.watch(ctx, func(ctx context.Context) error { return p.stream(ctx, query, out) }))
	}
	if err != nil {
		return err
	}
	return p.Exec(ctx, "ROLLBACK")
}

func (p *PostgresConn) stream(ctx context.Context, query string, out *result) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reply := p.conn.ExecParams(ctx, query, nil, nil, nil, nil)
	defer func() {
		if err != nil {
			cancel() // or Close would read the rest of the rows
			_, _ = reply.Close()
		}
	}()
	var columns []pins.Column
	for _, field := range reply.FieldDescriptions() {
		columns = append(columns, pins.Column{Name: field.Name, Type: max(postgresTypes[field.DataTypeOID], pins.Text)})
	}
	if len(columns) == 0 {
		if _, err := reply.Close(); err != nil {
			return err
		}
	}
	if err := out.begin(columns); err != nil {
		return err
	}
	for reply.NextRow() {
		if err := addPostgresRow(out, columns, reply.Values()); err != nil {
			return err
		}
		if err := p.received(out); err != nil {
			return err
		}
	}
	_, err = reply.Close()
	return err
}

func addPostgresRow(out *result, columns []pins.Column, values [][]byte) error {
	out.AddRow()
	for i, text := range values {
		switch t := columns[i].Type; {
		case text == nil:
		case t == pins.Boolean && text[0] == 't':
			out.SetString(i, t, "true")
		case t == pins.Boolean:
			out.SetString(i, t, "false")
		default:
			if err := out.set(i, t, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// literal quotes numbers too, so that they take the type of the column that they are compared with.
func (*PostgresConn) literal(_ pins.Type, text string) string { return quoteText(text) }

// openTransactions reads the locks, which unlike pg_stat_activity show every user's. A transaction locks
// its virtual id before it has written anything, and a prepared one keeps the lock on its real id.
// Sessions in other databases, and the server's own workers, which have no user, add no rows here.
func (p *PostgresConn) openTransactions(ctx context.Context) ([][]string, error) {
	if err := p.Begin(ctx); err != nil {
		return nil, err
	}
	found, err := p.Query(ctx, `SELECT DISTINCT coalesce(l.virtualxid, l.transactionid::text) FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype IN ('virtualxid', 'transactionid') AND l.mode = 'ExclusiveLock' AND l.pid IS DISTINCT FROM pg_backend_pid()
			AND (l.pid IS NULL OR a.datname = current_database() AND a.usesysid IS NOT NULL)`)
	if err != nil {
		return nil, err
	}
	return found, p.Exec(ctx, "ROLLBACK")
}
