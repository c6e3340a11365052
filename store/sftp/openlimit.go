package sftp

import (
	"context"
	"slices"
	"sync"
	"time"
)

// firstOpenLimit is below the 20 that SFTPGo allows as it comes.
const firstOpenLimit = 16

// openLimit finds out how many files the server lets be open, and keeps to that. The limit grows with each
// file that opens, until a refusal halves it.
type openLimit struct {
	mu        sync.Mutex
	limit     int
	open      int // or being asked for
	admitted  int // so far
	halvings  int
	keepUntil time.Time // the limit does not grow before
	waiting   []chan ticket
}

// ticket records the state in which a call was admitted.
type ticket struct{ open, admitted, halvings int }

// take waits for room to open a file. An urgent call goes to the front.
func (l *openLimit) take(ctx context.Context, urgent bool) (ticket, error) {
	turn := make(chan ticket, 1)
	l.update(func() {
		if urgent {
			l.waiting = slices.Insert(l.waiting, 0, turn)
		} else {
			l.waiting = append(l.waiting, turn)
		}
	})
	select {
	case t := <-turn:
		return t, nil
	case <-ctx.Done():
	}
	l.update(func() {
		if i := slices.Index(l.waiting, turn); i >= 0 {
			l.waiting = slices.Delete(l.waiting, i, i+1)
		} else {
			l.open--
		}
	})
	return ticket{}, ctx.Err()
}

// takeSpare takes room for a file only if at least half of it stays free.
func (l *openLimit) takeSpare() (ok bool) {
	l.update(func() {
		ok = l.open < l.limit/2
		if ok {
			l.open, l.admitted = l.open+1, l.admitted+1
		}
	})
	return ok
}

func (l *openLimit) give() { l.update(func() { l.open-- }) }

func (l *openLimit) raise(by, ceiling int) {
	l.update(func() {
		if time.Now().After(l.keepUntil) {
			l.limit = min(l.limit+by, ceiling)
		}
	})
}

// refused notes a refusal, and reports whether no other file was open or asked for meanwhile.
func (l *openLimit) refused(t ticket) (alone bool) {
	l.update(func() {
		alone = t.open == 1 && t.admitted == l.admitted
		if alone {
			l.keepUntil = time.Time{} // the file was at fault, not the number
		} else if t.halvings == l.halvings { // refusals of one burst count once
			l.limit, l.keepUntil = max(1, min(l.limit, l.open)/2), time.Now().Add(limitMemory)
			l.halvings++
		}
	})
	return alone
}

// update makes a change, and admits the calls that there is room for.
func (l *openLimit) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	for len(l.waiting) > 0 && l.open < l.limit {
		l.open, l.admitted = l.open+1, l.admitted+1
		l.waiting[0] <- ticket{l.open, l.admitted, l.halvings}
		l.waiting = l.waiting[1:]
	}
}
