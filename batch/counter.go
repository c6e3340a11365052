package batch

import (
	"fmt"
	"strconv"

	"github.com/flowrun/flowrun/state"
)

// Next takes the next number of a counter, from 1. The number commits with the current batch, and a
// rollback gives it back, so the numbers that have committed have no gap and no repeat.
//
// If an outer batch has an earlier number that has not committed, the current batch commits with that one.
func (l *Ledger) Next(table state.Table, key string) (int64, error) {
	counter := tableKey{table, key}
	var last int64
	for b := l.current; b != nil; b = b.parent {
		if taken, ok := b.effects.counters[counter]; ok {
			last = max(last, taken)
			l.CommitWith(b)
		}
	}
	if last == 0 {
		stored, err := l.Get(table, key)
		if err != nil {
			return 0, err
		}
		last, err = strconv.ParseInt(string(stored), 10, 64)
		if stored != nil && err != nil {
			return 0, fmt.Errorf("the counter %s is damaged; restore the flow's state from a backup", key)
		}
	}
	l.current.effects.setCounter(counter, last+1)
	return last + 1, nil
}

func (e *effects) setCounter(counter tableKey, last int64) {
	if e.counters == nil {
		e.counters = map[tableKey]int64{}
	}
	e.counters[counter] = last
}

// stageCounters gives a commit one change for each counter, however many numbers it has taken.
func (l *Ledger) stageCounters(commit *effects) {
	for counter, last := range commit.counters {
		change := &state.Change{Table: counter.table, Key: counter.key, Value: strconv.AppendInt(nil, last, 10)}
		l.unwritten.addChange(change)
		commit.changes = append(commit.changes, change)
	}
}
