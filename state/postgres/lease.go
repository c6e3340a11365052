package postgres

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flowrun/flowrun/state"
)

const (
	// renewalsPerTerm also sets how soon a run hears of a request, and others of its progress.
	renewalsPerTerm = 10
	preloadPage     = 50_000
)

// What others can ask of a run.
const (
	askStop = iota + 1
	askAbort
)

var (
	errOvertaken = errors.New("it ran out, and another worker may have the flow")
	errSilent    = errors.New("it could not be renewed in time")
)

// lease implements [state.Lease]. The context of its records ends when it is lost.
type lease struct {
	records
	cluster   *DB
	lose      context.CancelCauseFunc
	run       context.Context
	abort     context.CancelFunc
	leaseInfo state.LeaseInfo
	stopping  chan struct{}
	// until is when this process stops trusting the lease, a little before the database ends it.
	until   atomic.Pointer[time.Time]
	closing chan struct{}
	renewer sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]any

	cache     sync.Mutex
	preloaded map[tableKey][]byte
}

// Take implements [state.Shared].
func (db *DB) Take(ctx context.Context, flow string, p state.Partition) (state.Lease, error) {
	asked, id := time.Now(), flowID(flow)
	t, rival := state.LeaseInfo{Flow: fmt.Sprintf("%s-%x", db.ID, uint64(id))}, ""
	taking, cancel := context.WithTimeout(ctx, db.Term)
	defer cancel()
	err := db.pool.QueryRow(taking, "SELECT * FROM flowrun.take_lease($1, $2, $3, $4, $5, $6)", id, flow, p.Number, p.Of, db.Holder, db.Term).
		Scan(&t.Number, &t.Of, &rival, &t.Epoch)
	if err != nil {
		return nil, fmt.Errorf("cannot lease the flow from the cluster's database: %w", err)
	} else if t.Epoch == 0 {
		return nil, fmt.Errorf("flow %q is %w in %s; try again when that run has ended, or stop it", flow, state.ErrRunning, rival)
	}
	t.Holder = db.Holder
	l := &lease{records: records{db: db.pool, flow: id, partition: t.Number, epoch: t.Epoch}, cluster: db, leaseInfo: t,
		stopping: make(chan struct{}), closing: make(chan struct{}), nodes: map[string]any{}}
	l.ctx, l.lose = context.WithCancelCause(context.Background())
	l.run, l.abort = context.WithCancel(ctx)
	// A write whose reply is lost may have committed, or may yet. So any failure ends the lease: the next
	// one waits for that write or shuts it out, and then reads the journal as a start after a crash does.
	l.failed = l.end
	l.trustFrom(asked)
	l.renewer.Go(l.keep)
	return l, nil
}

func (l *lease) trustFrom(asked time.Time) { l.until.Store(new(asked.Add(l.cluster.Term * 9 / 10))) }

// keep renews the lease until it is closed or lost.
func (l *lease) keep() {
	ticker := time.NewTicker(l.cluster.Term / renewalsPerTerm)
	defer ticker.Stop()
	stop := sync.OnceFunc(func() { close(l.stopping) })
	for {
		select {
		case <-l.closing:
			return
		case <-ticker.C:
		}
		if l.Lost() != nil {
			return
		}
		asked := time.Now()
		switch request, err := l.renew(l.cluster.Term); {
		case errors.Is(err, pgx.ErrNoRows):
			l.end(errOvertaken)
		case err == nil && l.Lost() == nil:
			if l.trustFrom(asked); request >= askStop {
				stop()
			}
			if request == askAbort {
				l.abort()
			}
		}
	}
}

func (l *lease) renew(term time.Duration) (request int, err error) {
	l.mu.Lock()
	nodes, _ := json.Marshal(l.nodes) // plain data
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), l.cluster.Term/3)
	defer cancel()
	err = l.cluster.renewals.QueryRow(ctx, `UPDATE flowrun.leases SET expires = clock_timestamp() + $3, nodes = $4
		WHERE flow = $1 AND epoch = $2 AND expires > clock_timestamp() RETURNING request`, l.flow, l.epoch, term, string(nodes)).Scan(&request)
	return request, err
}

func (l *lease) end(cause error) {
	l.lose(fmt.Errorf("%w: %w", state.ErrLeaseLost, cause))
	l.abort()
}

// Lost looks at both clocks, since the monotonic one stands still while a machine is suspended.
func (l *lease) Lost() error {
	if now, until := time.Now(), *l.until.Load(); now.After(until) || now.Round(0).After(until) {
		l.end(errSilent)
	}
	return context.Cause(l.ctx)
}

// watchful is a context that asks the clock each time. A process that has just been resumed thus
// starts nothing more, even before its timers have fired.
type watchful struct {
	context.Context
	lease *lease
}

func (w watchful) Err() error {
	_ = w.lease.Lost() // which ends the context
	return w.Context.Err()
}

func (l *lease) Context() context.Context  { return watchful{l.run, l} }
func (l *lease) Info() state.LeaseInfo     { return l.leaseInfo }
func (l *lease) Stopping() <-chan struct{} { return l.stopping }

func (l *lease) Show(node string, status any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodes[node] = status
}

// Preload implements [state.Preloader].
func (l *lease) Preload(table state.Table, keys iter.Seq[string]) error {
	preloaded := map[tableKey][]byte{}
	var wanted [][]byte
	for key := range keys {
		preloaded[tableKey{table, key}], wanted = nil, append(wanted, indexed(key))
	}
	// A write that commits meanwhile waits here, and then corrects what was read.
	l.cache.Lock()
	defer l.cache.Unlock()
	for page := range slices.Chunk(wanted, preloadPage) {
		found, err := l.find(table, "key = ANY ($4)", page)
		if err != nil {
			return err
		}
		for _, r := range found {
			preloaded[tableKey{table, string(r.Key)}] = r.Value
		}
	}
	l.preloaded = preloaded
	return nil
}

func (l *lease) Get(table state.Table, key string) ([]byte, error) {
	l.cache.Lock()
	value, known := l.preloaded[tableKey{table, key}]
	l.cache.Unlock()
	if known {
		return bytes.Clone(value), nil
	}
	return l.records.Get(table, key)
}

func (l *lease) Write(changes []state.Change) error {
	if err := l.records.Write(changes); err != nil {
		return cmp.Or(l.Lost(), err)
	}
	l.cache.Lock()
	defer l.cache.Unlock()
	for _, c := range changes {
		if _, known := l.preloaded[tableKey{c.Table, c.Key}]; known {
			l.preloaded[tableKey{c.Table, c.Key}] = bytes.Clone(c.Value)
		}
	}
	return nil
}

// Close ends the lease now if it can. Otherwise it runs out.
func (l *lease) Close() error {
	close(l.closing)
	l.renewer.Wait()
	l.end(errors.New("its run has ended"))
	_, _ = l.renew(0)
	return nil
}

// Leased is the latest lease of a partition, as others see it.
type Leased struct {
	Flow           string
	Epoch          int64
	Held, Stopping bool
	// Nodes is a JSON object with what the run has last shown of each node.
	Nodes string
}

// Leases returns, by flow, the leases of all flows in which one was held during the last stretch of time.
func (db *DB) Leases(ctx context.Context, within time.Duration) (map[string][]Leased, error) {
	all, err := collect(ctx, db.pool, pgx.RowToStructByPos[Leased], `SELECT f.name, l.epoch, l.expires > now(), l.request > 0, l.nodes
		FROM flowrun.leases l JOIN flowrun.flows f ON f.id = l.flow
		WHERE l.flow IN (SELECT flow FROM flowrun.leases WHERE expires > now() - $1::interval) ORDER BY l.partition`, within)
	byFlow := map[string][]Leased{}
	for _, l := range all {
		byFlow[l.Flow] = append(byFlow[l.Flow], l)
	}
	return byFlow, err
}

// Stop asks a flow's runs to end: once the current file has committed, or with abort at once.
func (db *DB) Stop(flow string, abort bool) error {
	request := askStop
	if abort {
		request = askAbort
	}
	_, err := collect(context.Background(), db.pool, pgx.RowTo[int],
		"UPDATE flowrun.leases SET request = greatest(request, $2) WHERE flow = $1 AND expires > now() RETURNING 1", flowID(flow), request)
	return err
}
