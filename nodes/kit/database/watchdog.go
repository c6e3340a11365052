package database

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/flowrun/flowrun/store"
)

var errSilent = errors.New("the server has gone silent")

// watchdog ends an exchange whose connection has been silent for the timeout. A long statement is silent
// too, so the server is first asked, on a second connection, whether it is still working.
type watchdog struct {
	timeout time.Duration
	// progress grows while rows are sent or received.
	progress atomic.Int64
	// paused is set while the reader of a result is busy with rows that it has got.
	paused atomic.Bool
}

// guard calls exchange. isWorking reports whether the server is busy with the statement, rather than gone or
// waiting for us. If it is waiting and giveUp is set, isWorking ends the session, since its locks would keep
// the next attempt waiting; wasEnded knows the error that this causes.
func (w *watchdog) guard(ctx context.Context, exchange func(context.Context) error,
	isWorking func(ctx context.Context, giveUp bool) bool, wasEnded func(error) bool,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	before := w.progress.Load()
	var givingUp atomic.Bool
	watcher := time.AfterFunc(w.timeout, func() {
		// Two checks in a row must fail, since one may fall just after the statement's end.
		for misses := 0; misses < 2; {
			pause := w.timeout
			paused, now := w.paused.Load(), w.progress.Load()
			if paused || now != before || isWorking(ctx, misses > 0) {
				before, misses = now, 0
			} else {
				pause, misses = w.timeout/10, misses+1
			}
			givingUp.Store(misses > 0)
			if store.Sleep(ctx, pause) != nil {
				return
			}
		}
		cancel(errSilent)
	})
	defer watcher.Stop()
	err := exchange(ctx)
	// If only one direction is cut, the news that isWorking has ended the session comes first.
	if err != nil && (givingUp.Load() && wasEnded(err) || errors.Is(context.Cause(ctx), errSilent)) {
		return fmt.Errorf("%w for more than %s; check the network and the server, or raise TimeoutSeconds", errSilent, w.timeout)
	}
	return err
}

// received counts a row that has arrived, and passes its block on if that is full.
func (w *watchdog) received(out *result) error {
	defer w.paused.Store(false)
	defer w.progress.Add(1)
	if !out.isFull() {
		return nil
	}
	w.paused.Store(true)
	return out.flush()
}
