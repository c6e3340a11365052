//go:build interop

package interop

import (
	"os"
	"time"

	"github.com/flowrun/flowrun/state"
)

// mend sets a file aside and replays another, while a worker runs the flow.
func (s *site) mend() {
	s.write(feed{name: "orders", collect: settings{"DeduplicateFiles": true, "OrderBy": "Name"}})
	must(s.T, s.sftp.Put(s.database+"/orders/bad.csv", []byte("id\n1\n2,extra\n"), time.Now()))
	s.send("orders", 2)
	s.worker()
	s.until("a run has failed", func() bool {
		return len(s.runs("orders", func(r state.Run) bool { return r.Status == state.Failed })) > 0
	})
	s.flowrun(0, "bad.csv: set aside", "set-aside", "orders")
	s.delivers("orders")
	s.flowrun(0, "2,extra", "download", "orders", "--file", "bad.csv")

	must(s.T, os.Remove(s.remote("orders")+"/orders-00000.csv"))
	s.flowrun(0, "replayed 1 of 1 file", "replay", "flows/orders.json", "--file", "orders-00000.csv")
	_, err := os.Stat(s.path("data/out/orders-00000.jsonl"))
	must(s.T, err)
}
