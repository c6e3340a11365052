// Package postgres keeps the state of a cluster's flows in PostgreSQL, in the schema flowrun.
package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/flowrun/flowrun/state"
)

// Migration N, in N.sql, takes the schema from version N-1 to N.
//
//go:embed migrations
var migrations embed.FS

// patience bounds a request that no lease bounds.
const patience = time.Minute

// ErrBadURL is why a URL is refused. It never quotes the URL, which may hold a password.
var ErrBadURL = errors.New("this is no URL of the form postgres://user@host:5432/name?sslmode=verify-full; " +
	"give the password in PGPASSWORD, or write its @ / ? # % as %40 %2F %3F %23 %25")

// DB is a cluster's database. It implements [state.Shared].
type DB struct {
	// ID is a random word that tells this cluster from others.
	ID string
	// Holder names this process in leases and in the history.
	Holder string
	// Term is how long a lease lasts unless it is renewed.
	Term time.Duration

	// Renewals have connections of their own, so that they never wait for large writes.
	pool, renewals *pgxpool.Pool
}

// Open connects. With migrate it creates the schema or brings it up to date; without, it has to be.
func Open(ctx context.Context, address string, migrate bool) (_ *DB, err error) {
	config, err := parse(address)
	if err != nil {
		return nil, err
	}
	machine, _ := os.Hostname()
	db := &DB{Holder: fmt.Sprintf("%d@%s", os.Getpid(), machine), Term: 10 * time.Second}
	few := config.Copy()
	few.MaxConns = 2
	// These fail only for a size below 1, which ParseConfig refuses.
	db.pool, _ = pgxpool.NewWithConfig(ctx, config)
	db.renewals, _ = pgxpool.NewWithConfig(ctx, few)
	if err := db.transact(ctx, func(tx pgx.Tx) error { return db.prepare(ctx, tx, migrate) }); err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot use the database %s on %s: %w", config.ConnConfig.Database, config.ConnConfig.Host,
			Unreached(err, "check --state, the password in it or in PGPASSWORD, and that the server is running"))
	}
	return db, nil
}

func parse(address string) (*pgxpool.Config, error) {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Scheme, "postgres") || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, ErrBadURL
	}
	config, err := pgxpool.ParseConfig(address)
	if cause := errors.Unwrap(err); cause != nil && !errors.As(cause, new(*url.Error)) {
		return nil, fmt.Errorf("%w (%w)", ErrBadURL, cause)
	} else if err != nil {
		return nil, ErrBadURL
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	if !u.Query().Has("pool_max_conns") {
		config.MaxConns = 6
	}
	config.ConnConfig.RuntimeParams["application_name"] = "flowrun state"
	// The functions count on seeing what was committed while they waited for a lock.
	config.ConnConfig.RuntimeParams["default_transaction_isolation"] = "read committed"
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "10s"
	return config, nil
}

// transact calls work while no other process is in such a transaction.
func (db *DB) transact(ctx context.Context, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('flowrun state'))"); err != nil {
			return err
		}
		return work(tx)
	})
}

func (db *DB) prepare(ctx context.Context, tx pgx.Tx, migrate bool) error {
	var exists bool
	var version int
	err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'flowrun' AND tablename = 'cluster')").Scan(&exists)
	if exists {
		err = tx.QueryRow(ctx, "SELECT version FROM flowrun.cluster").Scan(&version)
	}
	known, _ := migrations.ReadDir("migrations")
	switch {
	case err != nil:
		return err
	case version > len(known):
		return fmt.Errorf("its schema has version %d and this program knows %d, so it was %w; upgrade this one", version, len(known), state.ErrNewerFormat)
	case version < len(known) && !migrate:
		return errors.New("no worker of this version has used it; check --state, or start `flowrun worker` first")
	}
	outdated := version < len(known)
	for version++; version <= len(known); version++ {
		sql, _ := migrations.ReadFile(fmt.Sprintf("migrations/%d.sql", version))
		if _, err := tx.Exec(ctx, fmt.Sprintf("%s; UPDATE flowrun.cluster SET version = %d", sql, version)); err != nil {
			return fmt.Errorf("cannot bring the schema flowrun to version %d: %w; connect as the database's owner", version, err)
		}
	}
	if outdated {
		if err := migrateRecords(ctx, tx); err != nil {
			return fmt.Errorf("cannot convert the flows' state: %w", err)
		}
	}
	return tx.QueryRow(ctx, "SELECT id FROM flowrun.cluster").Scan(&db.ID)
}

// migrateRecords converts the state of every flow, and the journal of each of its partitions.
func migrateRecords(ctx context.Context, tx pgx.Tx) error {
	views, err := collect(ctx, tx, func(row pgx.CollectableRow) (*records, error) {
		view := &records{db: tx, ctx: ctx, failed: func(error) {}}
		return view, row.Scan(&view.flow, &view.partition)
	}, "SELECT DISTINCT flow, partition FROM flowrun.records")
	for _, view := range views {
		if err == nil {
			err = state.Migrate(view)
		}
	}
	return err
}

// Close ends the connections.
func (db *DB) Close() {
	db.pool.Close()
	db.renewals.Close()
}

// Flows returns, in order, the names of the flows that have state.
func (db *DB) Flows() ([]string, error) {
	return collect(context.Background(), db.pool, pgx.RowTo[string], `SELECT name FROM flowrun.flows ORDER BY name COLLATE "C"`)
}

// querier is the pool, or one transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func collect[T any](ctx context.Context, db querier, read pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, _ := db.Query(ctx, sql, args...) // the rows have the error
	all, err := pgx.CollectRows(rows, read)
	if err != nil {
		return nil, fmt.Errorf("the cluster's database: %w", err)
	}
	return all, nil
}
