package engine

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/expr"
)

// leastShare is how much work has to be left for each further core, since waking one takes time too.
const leastShare = 100 * time.Microsecond

// sideBySide is the engine's [expr.SideBySide]. The caller is worker 0, and times the first part to see
// how many helpers the rest is worth. It never waits for one to start, so busy cores cost it nothing.
func sideBySide(parts int, work func(worker, part int)) {
	start := time.Now()
	work(0, 0)
	if parts == 1 {
		return
	}
	worthwhile := int(time.Since(start) * time.Duration(parts-1) / leastShare)
	workers := min(worthwhile, parts-1, runtime.GOMAXPROCS(0), expr.MaxWorkers)

	var taken atomic.Int64
	var unfinished sync.WaitGroup
	unfinished.Add(parts - 1)
	panics := make([]error, parts)
	takeParts := func(worker int) {
		for part := int(taken.Add(1)); part < parts; part = int(taken.Add(1)) {
			panics[part] = batch.Protect(func() error {
				work(worker, part)
				return nil
			})
			unfinished.Done()
		}
	}
	for helper := 1; helper < workers; helper++ {
		go takeParts(helper)
	}
	takeParts(0)
	unfinished.Wait()
	if err := cmp.Or(panics...); err != nil {
		panic(err) // on the node's goroutine, where it fails the run
	}
}
