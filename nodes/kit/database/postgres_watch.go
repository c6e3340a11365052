package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// watch calls exchange under the watchdog.
func (p *PostgresConn) watch(ctx context.Context, exchange func(context.Context) error) error {
	backend := p.backend
	isWorking := func(ctx context.Context, giveUp bool) bool { return p.isWorking(ctx, backend, giveUp) }
	return p.guard(ctx, exchange, isWorking, func(err error) bool {
		notice, ok := errors.AsType[*pgconn.PgError](err)
		return ok && notice.Code == "57P01"
	})
}

func (p *PostgresConn) isWorking(ctx context.Context, backend []string, giveUp bool) bool {
	if backend == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout/2)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code == "53300" // too many connections: the server is there, and cannot be asked now
	} else if err != nil {
		return false
	}
	defer closePostgres(conn)
	// A commit that is under way has already cleared the start of its transaction.
	const working = "state = 'disabled' OR state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'"
	found, err := queryText(ctx, conn, "SELECT CASE WHEN "+working+" THEN true WHEN $3 AND xact_start IS NOT NULL THEN pg_terminate_backend(pid) IS NULL END "+
		"FROM pg_stat_activity WHERE pid = $1 AND pid <> pg_backend_pid() AND (xact_start IS NULL OR extract(epoch FROM xact_start)::text = $2)",
		backend[0], backend[1], fmt.Sprint(giveUp))
	return err == nil && len(found) == 1 && found[0][0] == "t"
}

// countingReader adds to a count the bytes that are read from it.
type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.count.Add(int64(n))
	return n, err
}
