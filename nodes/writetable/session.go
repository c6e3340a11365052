package writetable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// If the committer publishes only some of the open transaction's loads, the transaction must be redone.
// To avoid that, the run asks for a commit at these limits, which are lower than the committer's own.
const (
	maxTrialLoads = 256
	maxTrialAge   = 500 * time.Millisecond
	largeLoad     = 4 << 20
)

// minIdleTime is the shortest time for which an unused transaction stays open, and keeps its locks.
const minIdleTime = 3 * time.Second

// session is a run's connection to one database, which the run and the committer share.
//
// Its open transaction, the trial, has the loads that are staged and not yet published. It may be
// rolled back at any time, and is then redone from the staged files when it is next needed.
type session struct {
	address   *database.Address
	data      batch.Place
	leaseInfo state.LeaseInfo

	mu     sync.Mutex
	conn   connection
	tx     *transaction // nil when none is open
	staged []*load
	idle   *time.Timer
	// failed has the error of each Replace whose commit with the other loads of its run has failed.
	failed map[*load]error
}

// shouldPublishFirst reports whether the loads so far had better be published before one of this size is tried.
func (s *session) shouldPublishFirst(bytes int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.staged) > 0 &&
		(s.tx == nil || bytes > largeLoad || len(s.tx.loads) >= maxTrialLoads || time.Since(s.tx.began) > maxTrialAge)
}

// try applies a load in the open transaction, after all the loads that were staged before it.
func (s *session) try(ctx context.Context, l *load) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.resetIdleTimer()
	if err := s.applyExactly(ctx, s.staged); err != nil {
		return err
	}
	err := s.tx.checkHeaders(ctx, l)
	if err == nil {
		err = s.apply(ctx, l)
	}
	if err != nil {
		s.rollBack()
		return fmt.Errorf("load into the table %s of %s: %w", quote(l.Table), l.Database, err)
	}
	s.staged = append(s.staged, l)
	return nil
}

// apply applies a load in the open transaction, and redoes that if a change to a table has cost it its earlier loads.
func (s *session) apply(ctx context.Context, l *load) error {
	earlier := slices.Clone(s.tx.loads)
	err := s.tx.apply(ctx, l)
	if !errors.Is(err, errRolledBack) {
		return err
	}
	s.rollBack()
	if err := s.applyExactly(ctx, earlier); err != nil {
		return err
	}
	return s.tx.apply(ctx, l)
}

// vet judges a few rows by the table's columns, and leaves the trial as it is.
func (s *session) vet(ctx context.Context, l *load, encoded []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.resetIdleTimer()
	if s.tx == nil {
		if err := s.begin(ctx); err != nil {
			return err
		}
	}
	err := s.tx.vet(ctx, l, encoded)
	if len(s.tx.loads) == 0 || err != nil && !pins.IsBadFile(err) {
		s.rollBack()
	}
	if err != nil {
		return fmt.Errorf("load into the table %s of %s: %w", quote(l.Table), l.Database, err)
	}
	return nil
}

// forget takes back a load whose batch was rolled back.
func (s *session) forget(l *load) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged = slices.DeleteFunc(s.staged, func(other *load) bool { return other == l })
	if s.tx != nil && slices.Contains(s.tx.loads, l) {
		s.rollBack()
	}
	s.dropNewTable(l)
}

// publish commits exactly these loads.
func (s *session) publish(ctx context.Context, loads []*load) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// After a failure the ledger tries the loads one by one, which would commit a part of a delivery.
	if err := s.failed[loads[0]]; err != nil && len(loads) == 1 {
		return err
	}
	commit := func() error {
		err := s.applyExactly(ctx, loads)
		if err == nil {
			if _, err = s.conn.Query(ctx, "COMMIT"); err != nil {
				s.rollBack()
			}
		}
		if err == nil {
			err = s.tx.swapTables(ctx)
		}
		s.tx = nil
		return err
	}
	// The server may have dropped a trial. To repeat it is safe even if its commit went through.
	hadTrial := s.tx != nil
	err := commit()
	if err != nil && hadTrial {
		err = commit()
	}
	if err != nil {
		s.noteFailure(loads, err)
		return err
	}
	s.failed = nil
	s.staged = slices.DeleteFunc(s.staged, func(l *load) bool { return slices.Contains(loads, l) })
	return nil
}

func (s *session) noteFailure(loads []*load, err error) {
	s.failed = map[*load]error{}
	for i, l := range loads[:len(loads)-1] {
		if l.Mode == Replace && loads[i+1].Run == l.Run {
			s.failed[l] = err
		}
	}
}

// applyExactly leaves the open transaction with these loads and no others. Its errors blame no file, since each of
// the loads has passed a trial before.
func (s *session) applyExactly(ctx context.Context, loads []*load) error {
	if s.tx != nil && !slices.Equal(s.tx.loads, loads[:min(len(loads), len(s.tx.loads))]) {
		s.rollBack()
	}
	if s.tx == nil {
		if err := s.begin(ctx); err != nil {
			return err
		}
	}
	for _, l := range loads[len(s.tx.loads):] {
		if err := s.apply(ctx, l); err != nil {
			s.rollBack()
			return fmt.Errorf("the table %s does not take a load that passed its trial: %s", quote(l.Table), err.Error())
		}
	}
	return nil
}

func (s *session) begin(ctx context.Context) error {
	if s.conn != nil && s.conn.Begin(ctx) != nil { // it may have been dropped while idle
		s.disconnect()
	}
	if s.conn == nil {
		conn, err := connect(ctx, s.address, s.data)
		if err == nil {
			s.conn, err = conn, s.endStaleConnections(ctx, conn)
		}
		if err == nil {
			err = conn.Begin(ctx)
		}
		if err != nil {
			s.disconnect()
			return connectError(s.address, err)
		}
	}
	s.tx = &transaction{connection: s.conn, dialect: s.address.Dialect, data: s.data, began: time.Now(),
		tables: map[string]*table{}, redirected: map[string]string{}}
	return nil
}

// resetIdleTimer rolls the transaction back once it has gone unused, to release its locks. The wait
// grows with the work done, so that redoing it adds only a fraction to the run's time.
func (s *session) resetIdleTimer() {
	if s.idle != nil {
		s.idle.Stop()
	}
	s.idle = nil
	if s.tx == nil {
		return
	}
	var idle *time.Timer
	idle = time.AfterFunc(max(minIdleTime, 4*s.tx.work), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.idle == idle {
			s.rollBack()
		}
	})
	s.idle = idle
}

func (s *session) rollBack() {
	if s.tx == nil {
		return
	}
	s.tx = nil
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, err := s.conn.Query(ctx, "ROLLBACK"); err != nil {
		s.disconnect()
	}
}

func (s *session) disconnect() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn, s.tx = nil, nil
}

// Close implements batch.Service. It rolls back what is open.
func (s *session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
	s.resetIdleTimer()
}
