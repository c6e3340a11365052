//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/test/realbinary"
)

// failover has a partner upload all the time, while one thing after another breaks in the middle of a run.
func (s *site) failover() {
	s.relay.SetRoundTrip(10 * time.Millisecond)
	// Only its deletes keep this one from repeating a file, and only its marks the other.
	s.write(feed{name: "split", collect: settings{"Partitions": 3, "RemotePostProc": "Delete", "SequentialReads": true},
		more: [][3]any{{"CsvDecoder", "WriteTable", settings{"Database": s.url(), "Table": "loaded"}}}})
	s.write(feed{name: "whole", collect: settings{"DeduplicateFiles": true, "SequentialReads": true}})
	s.put("flows/tick.json", `{"Nodes": [{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "1s"}}]}`)
	s.sql("CREATE TABLE loaded (id text PRIMARY KEY)") // so that a frozen worker's open transaction is in its successor's way
	s.send("split", 1)
	s.send("whole", 1)
	workers := []*realbinary.Process{s.worker(), s.worker(), s.worker()}
	s.delivers()

	uploading, stop := context.WithCancel(s.Context())
	var partner sync.WaitGroup
	defer partner.Wait()
	defer stop()
	partner.Go(func() {
		for ; uploading.Err() == nil; time.Sleep(500 * time.Millisecond) {
			files := 1
			if s.collect() < 30*rowsPerFile {
				files = 60
			}
			s.send("split", 3*files)
			s.send("whole", files)
		}
	})
	// during breaks something in the middle of a run, and times how long the work stands still. When a
	// worker is hit, only its own partition counts.
	during := func(what string, hitsWorker bool, fault func(state.Run, *realbinary.Process) (struck bool)) (worker *realbinary.Process) {
		var run state.Run
		s.until(what+" has struck", func() bool {
			run, worker = s.midRun("split", workers)
			return fault(run, worker)
		})
		over := time.Now()
		for flow, resumed := range map[string]func(state.Run) bool{
			"tick":  func(r state.Run) bool { return r.Start.After(over) },
			"whole": func(r state.Run) bool { return s.hasCommitted("whole", r, over) },
			"split": func(r state.Run) bool {
				return (r.Partition == run.Partition || !hitsWorker) && s.hasCommitted("split", r, over)
			},
		} {
			s.until(flow+" resumes after "+what, func() bool { return len(s.runs(flow, resumed)) > 0 })
		}
		if s.Logf("work resumed %.1fs after %s", time.Since(over).Seconds(), what); time.Since(over) > 30*time.Second {
			s.Error("that is more than 30s")
		}
		return worker
	}

	frozen := during("a freeze", true, func(run state.Run, w *realbinary.Process) bool {
		w.Signal(syscall.SIGSTOP)
		time.Sleep(100 * time.Millisecond) // for what it has sent to arrive
		holdsLocks := s.sql(fmt.Sprintf(`SELECT count(*) FROM pg_stat_activity, flowrun.leases WHERE backend_xid IS NOT NULL
			AND holder = '%s' AND partition = %d AND application_name LIKE '%% %%/3 ' || epoch`, run.Worker, run.Partition)) != "0"
		if !holdsLocks {
			w.Signal(syscall.SIGCONT)
		}
		return holdsLocks
	})
	frozen.Signal(syscall.SIGCONT) // while its successor is at work
	frozen.Await(state.ErrLeaseLost.Error())
	killed := during("a kill", true, func(_ state.Run, w *realbinary.Process) bool {
		w.Signal(os.Kill)
		return true
	})
	workers = slices.DeleteFunc(workers, func(w *realbinary.Process) bool { return w == killed })
	restart := func(server interface{ Restart() error }) func(state.Run, *realbinary.Process) bool {
		return func(state.Run, *realbinary.Process) bool {
			must(s.T, server.Restart())
			return true
		}
	}
	during("Temporal's restart", false, restart(s.temporal))
	during("PostgreSQL's restart", false, restart(s.postgres))
	stop()
	partner.Wait()

	s.delivers("split", "whole")
	rows := s.sent["split"] * rowsPerFile
	if got := s.sql("SELECT count(*) FROM loaded"); got != fmt.Sprint(rows) {
		s.Errorf("the table has %s rows, want %d", got, rows)
	}
	s.until("nothing is left over", func() bool {
		left, _ := filepath.Glob(s.remote("split") + "/*")
		staged, _ := filepath.Glob(s.path("data/.flowrun/cluster/*/staging/*"))
		return len(left)+len(staged) == 0
	})
	s.flowrun(0, "No pending steps", "state", "pending")
	s.Logf("%d rows came once each", len(s.delivered))
	for _, w := range workers {
		w.Signal(syscall.SIGTERM)
		w.Expect(0)
	}
}

// crawl is a round trip at which a run lasts until even a starved test has caught it.
const crawl = 150 * time.Millisecond

// handover stops a worker politely, and has the other finish the run that nothing would start again.
func (s *site) handover() {
	s.relay.SetRoundTrip(crawl)
	workers := []*realbinary.Process{s.worker(), s.worker()}
	s.send("daily", 100)
	s.write(feed{name: "daily", timer: settings{"Interval": "9000h"}, collect: settings{"DeduplicateFiles": true, "SequentialReads": true}})
	_, worker := s.midRun("daily", workers)
	worker.Signal(syscall.SIGTERM)
	worker.Expect(0)
	s.relay.SetRoundTrip(0)
	s.delivers()
	if stopped := s.runs("daily", func(r state.Run) bool { return r.Status == state.Stopped }); len(stopped) != 1 {
		s.Errorf("the stopped runs are %v", stopped)
	}
}

// repartition changes the number of partitions while deletes are pending, and then during a run.
func (s *site) repartition() {
	f := feed{name: "split", collect: settings{"Partitions": 3, "RemotePostProc": "Delete"}}
	s.write(f)
	s.send("split", 30)
	must(s.T, os.Chmod(s.remote("split"), 0o555))
	workers := []*realbinary.Process{s.worker(), s.worker()}
	s.delivers("split")
	f.collect["Partitions"] = 2
	s.write(f)
	s.until("one run takes all", func() bool {
		return len(s.runs("split", func(r state.Run) bool { return r.Partition == 0 && r.Skipped == 30 })) > 0
	})
	s.flowrun(0, "split-00029.csv", "state", "pending")
	must(s.T, os.Chmod(s.remote("split"), 0o755))
	s.until("the deletes no longer back off", func() bool {
		lease, err := s.db.Take(s.Context(), "split", state.Partition{})
		if err != nil { // a run has it
			return false
		}
		defer lease.Close()
		_, err = batch.RetryNow(lease)
		must(s.T, err)
		return true
	})
	since := time.Now()
	s.until("it is split again", func() bool {
		return len(s.runs("split", func(r state.Run) bool { return r.Partition == 2 && r.Start.After(since) })) > 0
	})
	s.flowrun(0, "No pending steps", "state", "pending")

	s.relay.SetRoundTrip(crawl)
	f.collect = settings{"Partitions": 2, "DeduplicateFiles": true, "SequentialReads": true}
	f.name = "marked"
	s.send("marked", 120)
	s.write(f)
	s.midRun("marked", workers)
	f.collect["Partitions"] = 5
	s.write(f)
	s.relay.SetRoundTrip(20 * time.Millisecond)
	s.until("the new number is in use", func() bool { return len(s.runs("marked", func(r state.Run) bool { return r.Partition == 5 })) > 0 })
	s.delivers("marked")
}
