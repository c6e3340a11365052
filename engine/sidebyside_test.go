package engine

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/batch"
)

// helped is work whose first part is long enough to call for a helper, and whose other parts wait for one.
func helped(onHelper func()) func(worker, part int) {
	arrived := make(chan struct{}, 100)
	return func(worker, part int) {
		switch {
		case part == 0:
			time.Sleep(2 * leastShare)
		case worker == 0:
			arrived <- <-arrived
		default:
			arrived <- struct{}{}
			onHelper()
		}
	}
}

func TestSideBySideDoesEachPartOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	work, calls, byWorker := helped(func() {}), make([]int, 50), make([]int, 4)
	sideBySide(len(calls), func(worker, part int) {
		work(worker, part)
		calls[part]++
		byWorker[worker]++
	})
	if !slices.Equal(calls, slices.Repeat([]int{1}, len(calls))) || byWorker[0] == len(calls) {
		t.Errorf("the parts had the calls %v, and the workers %v", calls, byWorker)
	}
}

func TestAHelpersPanicReachesTheNode(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	err := batch.Protect(func() error {
		sideBySide(10, helped(func() { panic("broken") }))
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %v", err)
	}
}
