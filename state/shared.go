package state

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"strings"
)

// ErrLeaseLost is why a run ends when its process can no longer be sure that it has the flow.
var ErrLeaseLost = errors.New("the lease on the flow is lost")

// Shared is the state of a cluster's flows, which many processes use at once.
type Shared interface {
	// Visit opens a flow's state outside any run, with the records of all its partitions. It can change
	// only the tables that are not [Table.PerPartition].
	Visit(flow string) *Store
	// Take leases a partition of a flow for one run, or fails with [ErrRunning]. The lease is of the
	// whole flow instead while steps are pending from before the number of partitions changed.
	Take(ctx context.Context, flow string, p Partition) (Lease, error)
	// Flows returns, in order, the names of the flows that have state.
	Flows() ([]string, error)
	// Import is [Store.Import] under a lease of the whole flow. It fails with [ErrRunning] during a run.
	Import(e *Exported, replace bool) error
}

// Lease is the right to run a flow, and that run's view of the state. It renews itself until it is
// closed. Every Write checks it, even one without changes.
type Lease interface {
	Backend
	Info() LeaseInfo
	// Context ends with that of Take, when the lease is lost, and when someone aborts the run.
	Context() context.Context
	// Stopping closes when someone asks the run to stop.
	Stopping() <-chan struct{}
	// Show lets other processes see a node's status, as JSON, from the next renewal on.
	Show(node string, status any)
	// Lost returns nil, or an error that is ErrLeaseLost.
	Lost() error
}

// LeaseInfo identifies a lease. Its zero value stands for a single machine.
type LeaseInfo struct {
	// Flow is a short word that stands for the cluster and the flow.
	Flow string
	Partition
	// Epoch grows with each lease of the flow.
	Epoch int64
	// Holder names the process.
	Holder string
}

// Supersedes reports whether other is a lease that had to end before t could begin.
func (t LeaseInfo) Supersedes(other LeaseInfo) bool {
	return t.Flow == other.Flow && t.Epoch > other.Epoch && (t.Of != other.Of || t.Number == other.Number)
}

// Partition is a share of a flow's files, numbered from 1. Its zero value is the whole flow.
type Partition struct{ Number, Of int }

// Has reports whether a file belongs to the partition. Paths that differ only in letter case go
// together, since their downloads may have one name. All workers must agree on this function.
func (p Partition) Has(path string) bool {
	if p.Of == 0 {
		return true
	}
	hash := sha256.Sum256([]byte(strings.ToLower(path)))
	return binary.BigEndian.Uint64(hash[:])%uint64(p.Of) == uint64(p.Number-1)
}

// The tables in which package batch keeps what is not finished.
const (
	Journal Table = "journal"
	Staging Table = "staging"
)

// PerPartition reports whether each partition has such a table of its own. All others, marks among
// them, belong to the flow.
func (t Table) PerPartition() bool {
	return t == Journal || t == Staging || t == runsTable || t == retentionTable
}

// Preloader is a Backend on which a Get costs a round trip.
type Preloader interface {
	// Preload reads many keys at once, in place of those that it read before, for Get to answer from.
	Preload(table Table, keys iter.Seq[string]) error
}

// Preload implements Preloader, and does nothing unless the Backend does.
func (s *Store) Preload(table Table, keys iter.Seq[string]) error {
	if far, ok := s.Backend.(Preloader); ok {
		return far.Preload(table, keys)
	}
	return nil
}
