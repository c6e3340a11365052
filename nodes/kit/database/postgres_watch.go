package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var errSilent = errors.New("the server has gone silent")

// watch calls exchange, and ends it once the connection has been silent for the timeout. A long statement
// is silent too, so the server is first asked, on a second connection, whether it is still working.
func (p *PostgresConn) watch(ctx context.Context, exchange func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout, backend, sent := p.address.timeout(), p.backend, p.progress.Load()
	var givingUp atomic.Bool
	watcher := time.AfterFunc(timeout, func() {
		// Two checks in a row must fail, since one may fall just after the statement's end.
		for misses := 0; misses < 2; {
			pause := timeout
			now := p.progress.Load()
			if now != sent || p.paused.Load() || p.isWorking(ctx, backend, misses > 0) {
				sent, misses = now, 0
			} else {
				pause, misses = timeout/10, misses+1
			}
			givingUp.Store(misses > 0)
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
		cancel(errSilent)
	})
	defer watcher.Stop()
	err := exchange(ctx)
	// If only one direction is cut, the server's notice that isWorking has ended the backend comes first.
	notice, ok := errors.AsType[*pgconn.PgError](err)
	wasEnded := ok && notice.Code == "57P01" && givingUp.Load()
	if wasEnded || err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return fmt.Errorf("%w for more than %s; check the network and the server, or raise TimeoutSeconds", errSilent, timeout)
	}
	return err
}

// isWorking reports whether the backend is busy with a statement, rather than gone or waiting for us. If it
// is waiting and giveUp is set, it is ended, since its locks would keep the next attempt waiting.
func (p *PostgresConn) isWorking(ctx context.Context, backend []string, giveUp bool) bool {
	if backend == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, p.address.timeout()/2)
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
