package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/flowrun/flowrun/state"
)

const (
	// maxIndexed is how much of a key an index holds. Longer keys end in a hash there, which orders
	// those that agree in all these bytes.
	maxIndexed = 2000
	// A scan's pages grow, since many scans want only the first record.
	firstPage, largestPage = 16, 4096
	// visiting is the partition of a view that sees all of them.
	visiting = -1
)

// records is one view of a flow's tables.
type records struct {
	db        querier
	ctx       context.Context
	flow      int64
	partition int
	epoch     int64 // 0 for a visitor
	// failed is told of each request that fails.
	failed func(error)
}

func flowID(name string) int64 {
	hash := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(hash[:]))
}

// Visit implements [state.Shared].
func (db *DB) Visit(flow string) *state.Store {
	view := &records{db: db.pool, ctx: context.Background(), flow: flowID(flow), partition: visiting, failed: func(error) {}}
	return state.NewShared(view, func() (map[int]bool, error) {
		leased, err := collect(view.ctx, db.pool, pgx.RowTo[int], "SELECT partition FROM flowrun.leases WHERE flow = $1 AND expires > now()", view.flow)
		active := map[int]bool{}
		for _, partition := range leased {
			active[partition] = true
		}
		return active, err
	})
}

// VisitKnown is Visit, but fails with [state.ErrNoState] for a flow that has never run.
func (db *DB) VisitKnown(flow string) (*state.Store, error) {
	found, err := collect(context.Background(), db.pool, pgx.RowTo[int], "SELECT 1 FROM flowrun.flows WHERE id = $1", flowID(flow))
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("flow %q has %w in the cluster; check its Name and --state", flow, state.ErrNoState)
	}
	return db.Visit(flow), err
}

// Import implements [state.Shared].
func (db *DB) Import(e *state.Exported, replace bool) error {
	ctx := context.Background()
	lease, err := db.Take(ctx, e.Flow, state.Partition{})
	if err != nil {
		return err
	}
	defer lease.Close()
	if err := state.New(lease).Import(e, replace); err != nil {
		return err
	}
	// A lease of the whole flow does not see the history of its partitions.
	_, err = collect(ctx, db.pool, pgx.RowTo[int], "DELETE FROM flowrun.records WHERE flow = $1 AND partition <> 0 RETURNING 1", flowID(e.Flow))
	return err
}

func (r *records) partitionOf(table state.Table) int {
	if table.PerPartition() {
		return r.partition
	}
	return 0
}

// indexed returns a key as the index has it.
func indexed(key string) []byte {
	if len(key) <= maxIndexed {
		return []byte(key)
	}
	hash := sha256.Sum256([]byte(key))
	return append([]byte(key[:maxIndexed]), hash[:]...)
}

type record struct {
	Key       []byte
	Partition int
	Value     []byte
}

const selectRecords = `SELECT coalesce(long_key, key), partition, value FROM flowrun.records
	WHERE flow = $1 AND tbl = $2 AND $3 IN (partition, -1) AND `

func (r *records) find(table state.Table, condition string, args ...any) ([]record, error) {
	all, err := collect(r.ctx, r.db, func(row pgx.CollectableRow) (found record, err error) {
		err = row.Scan(&found.Key, &found.Partition, &found.Value)
		return found, err
	}, selectRecords+condition, append([]any{r.flow, string(table), r.partitionOf(table)}, args...)...)
	if err != nil {
		r.failed(err)
	}
	return all, err
}

func (r *records) Get(table state.Table, key string) ([]byte, error) {
	found, err := r.find(table, "key = $4", indexed(key))
	if len(found) == 0 {
		return nil, err
	}
	return found[0].Value, nil
}

// Scan fetches page by page, so it may see writes that are made while it runs.
func (r *records) Scan(table state.Table, prefix string, visit func(key string, value []byte) bool) error {
	start := prefix[:min(len(prefix), maxIndexed)]
	after := record{Key: []byte(start), Partition: -1}
	for size := firstPage; ; size = min(4*size, largestPage) {
		page, err := r.find(table, "(key, partition) > ($4, $5) AND key < $6 ORDER BY key, partition LIMIT $7",
			indexed(string(after.Key)), after.Partition, beyond(start), size)
		for _, after = range page {
			if key := string(after.Key); strings.HasPrefix(key, prefix) && !visit(key, after.Value) {
				return nil
			}
		}
		if len(page) < size {
			return err
		}
	}
}

// beyond returns the first key in the index after all that start with prefix.
func beyond(prefix string) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append([]byte(prefix[:i]), prefix[i]+1)
		}
	}
	return slices.Repeat([]byte{0xff}, maxIndexed+sha256.Size+1)
}

func (r *records) Tables() ([]state.Table, error) {
	return collect(r.ctx, r.db, pgx.RowTo[state.Table], "SELECT DISTINCT tbl FROM flowrun.records WHERE flow = $1 ORDER BY tbl", r.flow)
}

// Snapshot is one statement, which sees the database as it was when that began.
func (r *records) Snapshot(visit func(state.Change) bool) error {
	rows, _ := r.db.Query(r.ctx, "SELECT tbl, coalesce(long_key, key), value FROM flowrun.records WHERE flow = $1 AND (partition = 0 OR $2 IN (partition, -1)) ORDER BY tbl, key",
		r.flow, r.partition) // the rows have the error
	defer rows.Close()
	for rows.Next() {
		var c state.Change
		var key []byte
		if err := rows.Scan(&c.Table, &key, &c.Value); err != nil {
			return err
		}
		c.Key = string(key)
		if !visit(c) {
			break
		}
	}
	return rows.Err()
}

type tableKey struct {
	table state.Table
	key   string
}

// Write is one statement, however many changes there are.
func (r *records) Write(changes []state.Change) error {
	if err := state.CheckKeys(changes); err != nil {
		return err
	}
	last := make(map[tableKey][]byte, len(changes))
	for _, c := range changes {
		if r.partitionOf(c.Table) == visiting {
			return fmt.Errorf("the table %s can be changed only under a lease", c.Table)
		}
		last[tableKey{c.Table, c.Key}] = c.Value
	}
	var tables []string
	var partitions []int32
	var keys, longKeys, values [][]byte
	// In one order for all, two partitions that set the same keys do not deadlock.
	for _, at := range slices.SortedFunc(maps.Keys(last), func(a, b tableKey) int { return cmp.Or(cmp.Compare(a.table, b.table), cmp.Compare(a.key, b.key)) }) {
		var long []byte
		if len(at.key) > maxIndexed {
			long = []byte(at.key)
		}
		tables, partitions = append(tables, string(at.table)), append(partitions, int32(r.partitionOf(at.table)))
		keys, longKeys, values = append(keys, indexed(at.key)), append(longKeys, long), append(values, last[at])
	}
	var held bool
	err := r.db.QueryRow(r.ctx, "SELECT flowrun.write($1, $2, $3, $4, $5, $6, $7)", r.flow, r.epoch, tables, keys, partitions, longKeys, values).Scan(&held)
	if err != nil {
		err = fmt.Errorf("cannot write to the cluster's database: %w", err)
	} else if !held {
		err = errOvertaken
	}
	if err != nil {
		r.failed(err)
	}
	return err
}

func (*records) Close() error { return nil }
