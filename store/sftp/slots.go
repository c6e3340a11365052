package sftp

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// slots keeps the number of open handles within what the server has been seen to allow.
type slots struct {
	granted atomic.Int64 // handles that the server has open

	mu        sync.Mutex
	held      int // those, and the ones being asked for
	limit     int // 0 until the server shows one
	limitedAt time.Time
	waiting   []chan bool
}

// take waits for a slot, and says whether it is the only one. An urgent call goes to the front.
func (s *slots) take(ctx context.Context, urgent bool) (alone bool, err error) {
	turn := make(chan bool, 1)
	s.mu.Lock()
	if urgent {
		s.waiting = slices.Insert(s.waiting, 0, turn)
	} else {
		s.waiting = append(s.waiting, turn)
	}
	s.admit()
	s.mu.Unlock()
	select {
	case alone = <-turn:
		return alone, nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.waiting, turn); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
		return false, ctx.Err()
	}
	return <-turn, nil
}

// takeSpare takes a slot if nobody else needs it and at least half of them stay free.
func (s *slots) takeSpare() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit > 0 && s.held >= s.limit/2 {
		return false
	}
	s.held++
	return true
}

func (s *slots) admit() {
	if s.limit > 0 && time.Since(s.limitedAt) > limitMemory {
		s.limit = 0
	}
	for len(s.waiting) > 0 && (s.limit == 0 || s.held < s.limit) {
		s.held++
		s.waiting[0] <- s.limit == 1
		s.waiting = s.waiting[1:]
	}
}

func (s *slots) give() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held--
	s.admit()
}

// setLimit with 0 lifts the limit.
func (s *slots) setLimit(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit, s.limitedAt = limit, time.Now()
	s.admit()
}
