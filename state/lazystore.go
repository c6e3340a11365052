package state

import (
	"errors"
	"slices"
	"sync"
)

// LazyStore owns a flow's state like [Own], but has it open only while it is in use, since an open
// store costs several MiB. Meanwhile visitors open it by themselves. It is a Backend.
type LazyStore struct {
	onDemand
	dir, flow string
	pool      *Pool
	ownership diskStore // has the owner's lock, and no open store

	mu     sync.Mutex
	store  *Store // nil while it is closed
	users  int
	closed bool
	// answer is for the requests of other processes, and nil until [LazyStore.Answer] is called.
	answer Answerer
}

// Pool lets the stores that were used last stay open.
type Pool struct {
	// Size is how many.
	Size int

	mu   sync.Mutex
	idle []*LazyStore // the latest last
}

// Own takes a flow's state, and creates it if need be. It fails with [ErrRunning] if that has an owner.
func (p *Pool) Own(dataDir, flow string) (*LazyStore, error) {
	s := &LazyStore{dir: Dir(dataDir, flow), flow: flow, pool: p}
	s.onDemand = s.use
	if err := s.ownership.claim(s.dir, flow); err != nil {
		return nil, errors.Join(err, s.ownership.Close())
	}
	return s, nil
}

// KeepOpen keeps the store open until release is called. A run needs that, or visitors would not see it as under way.
func (s *LazyStore) KeepOpen() (release func(), err error) {
	if _, err := s.acquire(); err != nil {
		return func() {}, err
	}
	return s.release, nil
}

func (s *LazyStore) use(work func(Backend) error) error {
	store, err := s.acquire()
	if err != nil {
		return err
	}
	defer s.release()
	return work(store)
}

func (s *LazyStore) acquire() (*Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.store == nil {
		h := &diskStore{}
		store, err := h.openAsOwner(s.dir, s.flow, s.closeIfIdle)
		if err != nil {
			return nil, errors.Join(err, h.Close())
		}
		s.store = store
	}
	s.users++
	return s.store, nil
}

func (s *LazyStore) release() {
	s.mu.Lock()
	s.users--
	unused := s.users == 0
	s.mu.Unlock()
	if !unused {
		return
	}
	if oldest := s.pool.markIdle(s); oldest != nil {
		oldest.closeIfIdle()
	}
}

// markIdle puts a store last among the idle ones, and returns the one that has to make room, if any.
func (p *Pool) markIdle(s *LazyStore) (oldest *LazyStore) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(slices.DeleteFunc(p.idle, func(other *LazyStore) bool { return other == s }), s)
	if len(p.idle) > p.Size {
		oldest = p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	return oldest
}

// Renew closes the store, unless it is in use, and opens it. Badger drops overwritten and deleted
// records only as it merges tables, which it does on closing and otherwise only after tens of MiB.
func (s *LazyStore) Renew() error {
	s.closeIfIdle()
	return s.use(func(Backend) error { return nil })
}

func (s *LazyStore) closeIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 && s.store != nil {
		_ = s.store.Close() // every write is durable already, and the next open reports a lasting fault
		s.store = nil
	}
}

// Close gives the state up.
func (s *LazyStore) Close() (err error) {
	s.mu.Lock()
	store := s.store
	s.store, s.closed = nil, true
	s.mu.Unlock()
	if store != nil {
		err = store.Close() // it waits for scans, whose visits may ask for the lock
	}
	return errors.Join(err, s.ownership.Close())
}
