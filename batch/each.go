package batch

import (
	"sync"
	"sync/atomic"
)

// Each calls do for 0 to n-1, starting them in order and at most concurrency at a time. It starts no
// more after an error or a panic, and returns the first.
func Each(n, concurrency int, do func(i int) error) error {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	var workers sync.WaitGroup
	for range min(n, concurrency) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && failure.Load() == nil; i = int(next.Add(1)) - 1 {
				if err := Protect(func() error { return do(i) }); err != nil {
					failure.CompareAndSwap(nil, &err)
				}
			}
		})
	}
	workers.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}
