package bookmark

import (
	"fmt"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/state"
)

// takenFiles has the address and size of each file that an earlier run has taken.
type takenFiles map[digest]struct{}

func fileDigest(r *state.Receipt) digest { return digestOf(fmt.Appendf(nil, "%d %s", r.Size, r.URL)) }

// isInHistory reports whether an earlier run has taken the current file. It is for a bookmark that was
// stored without a record of the files seen, and reads the history once in a run.
func isInHistory(c *engine.Call) (bool, error) {
	if c.Receipt() == nil {
		return false, nil
	}
	taken := engine.PerRun[takenFiles](c)
	if *taken == nil {
		found := takenFiles{}
		err := state.ScanReceipts(c.Ledger(), "", func(r state.Receipt) bool {
			if r.Error == "" && !r.Skipped {
				found[fileDigest(&r)] = struct{}{}
			}
			return true
		})
		if err != nil {
			return false, err
		}
		*taken = found
	}
	_, found := (*taken)[fileDigest(c.Receipt())]
	return found, nil
}
