//go:build interop

package interop

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/statetest"
)

func (s *site) backend() {
	statetest.Run(s.T, func(t *testing.T) *state.Store {
		lease, err := s.db.Take(t.Context(), t.Name(), state.Partition{})
		must(t, err)
		t.Cleanup(func() { must(t, lease.Close()) })
		return state.New(lease)
	})
}

func (s *site) leases() {
	take := func(number, of int) state.Lease {
		s.Helper()
		lease, err := s.db.Take(s.Context(), "orders", state.Partition{Number: number, Of: of})
		must(s.T, err)
		return lease
	}
	refused := func(number, of int) {
		s.Helper()
		if _, err := s.db.Take(s.Context(), "orders", state.Partition{Number: number, Of: of}); !errors.Is(err, state.ErrRunning) {
			s.Fatalf("partition %d of %d: %v", number, of, err)
		}
	}
	set := func(table state.Table, key string) []state.Change {
		return []state.Change{{Table: table, Key: key, Value: []byte("x")}}
	}
	sees := func(b state.Backend, table state.Table, want int) {
		s.Helper()
		got := 0
		must(s.T, b.Scan(table, "", func(string, []byte) bool { got++; return true }))
		if got != want {
			s.Fatalf("%d records in %s, want %d", got, table, want)
		}
	}

	one, two := take(1, 2), take(2, 2)
	refused(1, 2)
	refused(0, 0)
	refused(3, 3)
	must(s.T, errors.Join(one.Write(set(state.Journal, "1/1")), two.Write(set(state.Journal, "1/1")), one.Write(set("marks", "a"))))
	sees(two, "marks", 1)
	sees(two, state.Journal, 1)
	sees(s.db.Visit("orders"), state.Journal, 2)

	// The database ends this lease while its holder still trusts it.
	s.sql("UPDATE flowrun.leases SET expires = now() WHERE partition = 1")
	successor := take(1, 2)
	if err := one.Write(set("marks", "b")); !errors.Is(err, state.ErrLeaseLost) || one.Context().Err() == nil {
		s.Errorf("a write without the lease gave %v", err)
	}
	must(s.T, one.Close())
	must(s.T, successor.Write(nil))
	sees(successor, "marks", 1)
	must(s.T, errors.Join(successor.Close(), two.Close()))

	whole := take(3, 3)
	if got := whole.Info(); got.Partition != (state.Partition{}) || !got.Supersedes(two.Info()) {
		s.Errorf("with steps pending, the lease is %+v", got)
	}
	sees(whole, state.Journal, 2)
	must(s.T, s.db.Stop("orders", false))
	<-whole.Stopping()
	must(s.T, whole.Context().Err())
	must(s.T, s.db.Stop("orders", true))
	<-whole.Context().Done()
	must(s.T, errors.Join(whole.Write(nil), whole.Close())) // an aborted run still records its end
}

// roundTrips counts the statements of a run that takes many files, and of one that skips them.
func (s *site) roundTrips() {
	const files = 2000
	s.sql("ALTER DATABASE " + s.database + " SET log_statement = 'all'; ALTER DATABASE " + s.database + " SET log_parameter_max_length = 0")
	s.write(feed{name: "many", timer: settings{"Interval": "3s"}, collect: settings{"DeduplicateFiles": true}})
	s.send("many", files)
	worker := s.worker()
	s.until("a run skips all", func() bool { return len(s.runs("many", func(r state.Run) bool { return r.Skipped == files })) > 0 })
	worker.Signal(syscall.SIGTERM)
	worker.Expect(0)
	log := s.postgres.Log()
	statements := strings.Count(log, "FROM flowrun.records") + strings.Count(log, "flowrun.write(")
	if s.Logf("%d statements", statements); statements < 5 || statements > files/10 {
		s.Errorf("%d files took %d statements", files, statements)
	}
}

// moveInAndOut takes a feed from a single machine to the cluster and back.
func (s *site) moveInAndOut() {
	f := feed{name: "orders", collect: settings{"DeduplicateFiles": true, "Partitions": 2}}
	s.write(f)
	s.send("orders", 10)
	s.Shell.Run(s.T, 0, "run", "flows/orders.json", "--once")
	s.delivers()
	s.Shell.Run(s.T, 0, "state", "export", "orders", "single.jsonl")
	s.flowrun(0, "orders: imported", "state", "import", "single.jsonl")
	s.flowrun(1, "--replace", "state", "import", "single.jsonl")

	s.send("orders", 10)
	worker := s.worker()
	s.delivers("orders")
	s.flowrun(0, "orders-00000.csv", "runs", "--file", "00000")
	s.flowrun(0, "on the worker", "runs", "orders", "last")
	s.flowrun(0, "ssh-", "state", "host-keys")
	s.flowrun(2, "did you mean orders", "state", "marks", "order")
	worker.Signal(syscall.SIGTERM)
	worker.Expect(0)
	s.flowrun(0, "forgot 1 mark", "state", "forget", "orders", "orders-00019.csv")
	s.flowrun(0, "orders: exported", "state", "export", "orders", "cluster.jsonl")
	all := func(state.Run) bool { return true }
	before := len(s.runs("orders", all))
	s.flowrun(0, "orders: imported", "state", "import", "cluster.jsonl", "--replace")
	if after := len(s.runs("orders", all)); after != before {
		s.Errorf("the history has %d runs, and had %d before it was replaced by itself", after, before)
	}

	s.Shell.Run(s.T, 0, "state", "import", "cluster.jsonl", "--data", "back")
	s.Shell.Run(s.T, 0, "run", "flows/orders.json", "--once", "--data", "back")
	if outputs, _ := os.ReadDir(s.path("back/out")); len(outputs) != 1 {
		s.Errorf("the single machine wrote %v, want only the file that was forgotten", outputs)
	}
	if history := s.Shell.Run(s.T, 0, "runs", "--file", ".csv", "--data", "back").Stdout; strings.Count(history, ".jsonl") != 21 {
		s.Errorf("the history is not whole:\n%s", history)
	}
}

func (s *site) refusals() {
	s.write(feed{name: "orders", timer: settings{"Cron": "@yearly"}, collect: settings{"DeduplicateFiles": true}})
	s.flowrun(1, `no namespace "nowhere"`, "worker", "flows", "--namespace", "nowhere")
	s.flowrun(1, "cannot use Temporal", "worker", "flows", "--temporal", "127.0.0.1:1")
	s.flowrun(1, `password authentication failed for user "flowrun" (SQLSTATE 28P01); check`, "runs", "--state", fmt.Sprintf("postgres://flowrun:wrong@127.0.0.1:%d/flowrun", s.postgres.Port))
	s.flowrun(2, "--temporal takes HOST:PORT", "worker", "flows", "--temporal", "http://"+s.temporal.Address)
	s.flowrun(1, "does not exist", "worker", "flows", "--state", s.postgres.URL("missing"))
	s.flowrun(2, "no URL of the form", "worker", "flows", "--state", "postgres://me:1/"+s.postgres.Password+"@127.0.0.1/db")
	s.flowrun(1, "start `flowrun worker` first", "runs", "--state", s.postgres.URL("postgres"))

	s.worker()
	must(s.T, os.CopyFS(s.path("copy"), os.DirFS(s.path("data"))))
	s.worker()
	s.flowrun(1, "is not the data folder", "worker", "flows", "--data", "elsewhere")
	s.flowrun(1, "is not the data folder", "worker", "flows", "--data", "copy")

	s.until("the schedule exists", func() bool { return strings.Contains(s.schedules(), "/orders/") })
	must(s.T, os.Mkdir(s.path("other"), 0o777))
	s.put("other/hello.json", `{"Nodes": [{"Id": "timer", "Type": "Timer"}, {"Id": "log", "Type": "Log"}], "Wires": [{"From": "timer", "To": "log"}]}`)
	s.flowrun(1, "--queue of its own", "worker", "other")
	s.Start(s.T, s.on("worker", "other", "--queue", "other")...).Await("working")
	s.put("other/hello.json", fmt.Sprintf(`{"Nodes": [{"Id": "timer", "Type": "Timer"}, {"Id": "list", "Type": "ListFiles", "Settings": {"RemotePath": "file://%s"}}],
		"Wires": [{"From": "timer", "To": "list"}]}`, s.path("elsewhere")))
	s.flowrun(2, "has to lie in the data folder", "worker", "other", "--queue", "other")

	s.sql("UPDATE flowrun.cluster SET version = version + 1")
	s.flowrun(1, "upgrade this one", "worker", "flows")
}
