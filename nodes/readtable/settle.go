package readtable

import (
	"slices"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/database"
)

const (
	// maxCheckpoints bounds the stored list. Beyond it the last one is moved up, which only delays the floor.
	maxCheckpoints = 64
	// A run waits this long for open transactions to end, so that short ones do not keep its rows unsettled.
	settleWait = time.Second
	// MySQL renews its list of transactions only after a tenth of a second in which nobody has read it.
	settlePause = 200 * time.Millisecond
)

// checkpoint is a highest value that a run has seen. A lower row that was invisible then belongs to one
// of the open transactions, or has got its value outside any, for which LateSeconds allows.
type checkpoint struct {
	Value string
	Seen  time.Time
	Open  []string `json:",omitempty"` // those that have not ended since
}

// settle adds a checkpoint for top. It returns the value up to which all transactions have ended, and the
// one up to which the time for late rows has run out too. Both hold only for a query that starts afterwards.
func (w *Watermark) settle(c *engine.Call, db *database.Reader, top value, late time.Duration) (settled, final value, err error) {
	open, err := db.OpenTransactions(c)
	if err != nil {
		return settled, final, err
	}
	last := len(w.Checkpoints) - 1
	if top.text != "" && (last < 0 || w.Checkpoints[last].Value != top.text) {
		w.Checkpoints = append(w.Checkpoints[:min(last+1, maxCheckpoints-1)], checkpoint{top.text, c.Now(), slices.Clone(open)})
	}
	for giveUp := time.Now().Add(settleWait); w.keepOpen(open) && time.Now().Before(giveUp); {
		time.Sleep(settlePause)
		if open, err = db.OpenTransactions(c); err != nil {
			return settled, final, err
		}
	}
	passed := 0
	for i, point := range w.Checkpoints {
		if len(point.Open) > 0 {
			break
		}
		settled = parseStored(point.Value)
		if !c.Now().Before(point.Seen.Add(late)) {
			final, passed = settled, i
		}
	}
	w.Checkpoints = w.Checkpoints[passed:]
	return settled, final, nil
}

// keepOpen drops from the checkpoints the transactions that have ended, and reports whether any is left.
func (w *Watermark) keepOpen(open []string) (anyLeft bool) {
	for i := range w.Checkpoints {
		point := &w.Checkpoints[i]
		point.Open = slices.DeleteFunc(point.Open, func(name string) bool { return !slices.Contains(open, name) })
		anyLeft = anyLeft || len(point.Open) > 0
	}
	return anyLeft
}
