//go:build interop

package interop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/postgres"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/realserver"
)

// backing is the servers behind the clusters of all tests.
type backing struct {
	postgres *realserver.Postgres
	temporal *realserver.Temporal
	sftp     *realserver.Server
}

func TestCluster(t *testing.T) {
	if !realserver.OnlyLoopback() {
		realbinary.AgainOnLoopback(t)
		return
	}
	var b backing
	var err error
	b.postgres, err = realserver.StartPostgres()
	must(t, err)
	t.Cleanup(func() { must(t, b.postgres.Stop()) })
	b.temporal, err = realserver.StartTemporal()
	must(t, err)
	t.Cleanup(func() { must(t, b.temporal.Stop()) })
	b.sftp = start(t, realserver.OpenSSH)

	t.Run("side by side", func(t *testing.T) {
		for name, test := range map[string]func(*site){
			"backend": (*site).backend, "leases": (*site).leases, "round trips": (*site).roundTrips, "refusals": (*site).refusals,
			"folder": (*site).followsFolder, "repartition": (*site).repartition, "handover": (*site).handover,
			"migration": (*site).migration, "ordinary": (*site).ordinaryDays, "mend": (*site).mend, "instances": (*site).instances, "alerts": (*site).alerts,
			"secrets": (*site).secrets, "move": (*site).moveInAndOut, "serve": (*site).serve, "console": (*site).console, "tls": (*site).tlsAndKey,
			"repeated hour": (*site).repeatedHour, "catch up": (*site).catchUp, "dated folders": (*site).datedFolders,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(b.newSite(t))
			})
		}
	})
	t.Run("page", func(t *testing.T) { b.newSite(t).page() })
	t.Run("failover", func(t *testing.T) { b.newSite(t).failover() }) // alone, since it restarts the servers
}

// site is one cluster, with its own database, data folder and folder of flows.
type site struct {
	*testing.T
	backing
	realbinary.Shell
	database string
	db       *postgres.DB
	relay    *storetest.Relay

	mu        sync.Mutex
	sent      map[string]int // files, by feed
	delivered map[string]int // by row
}

func (b backing) newSite(t *testing.T) *site {
	s := &site{T: t, backing: b, sent: map[string]int{}, delivered: map[string]int{}, relay: storetest.NewRelay(t, b.sftp.Location.Address())}
	s.database = strings.ToLower(filepath.Base(t.Name()))
	s.Shell = realbinary.Shell{Dir: t.TempDir(), Env: []string{"FLOWRUN_SECRET_Password=" + b.sftp.Location.Password}}
	_, err := b.postgres.Query("postgres", "CREATE DATABASE "+s.database)
	must(t, err)
	s.db, err = postgres.Open(t.Context(), s.url(), true)
	must(t, err)
	t.Cleanup(s.db.Close)
	must(t, os.Mkdir(s.path("flows"), 0o777))
	return s
}

func (s *site) url() string             { return s.postgres.URL(s.database) }
func (s *site) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *site) on(args ...string) []string {
	return append([]string{args[0], "--temporal", s.temporal.Address, "--state", s.url()}, args[1:]...)
}

// flowrun runs a command on the cluster, and expects a status and a text.
func (s *site) flowrun(status int, text string, args ...string) string {
	s.Helper()
	output := s.Shell.Run(s.T, status, s.on(args...)...).Output()
	if !strings.Contains(output, text) || strings.Contains(output, s.postgres.Password) {
		s.Errorf("flowrun %q printed %q, want %q and no password", args, output, text)
	}
	return output
}

func (s *site) worker(more ...string) *realbinary.Process {
	s.Helper()
	p := s.Start(s.T, s.on(append([]string{"worker", "flows"}, more...)...)...)
	p.Await("working")
	s.Cleanup(func() {
		if s.Failed() {
			log := p.Await("")
			s.Logf("worker %d:\n%s", p.Pid(), log[max(0, len(log)-3000):])
		}
	})
	return p
}

func (s *site) sql(query string) string {
	s.Helper()
	result, err := s.postgres.Query(s.database, query)
	must(s.T, err)
	return result
}

func (s *site) until(what string, holds func() bool) {
	s.Helper()
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 90*time.Second {
			s.Fatalf("waited in vain until %s", what)
		}
	}
}

type settings = map[string]any

// feed is a flow that collects CSV files from a folder of its name, and writes their rows to /out.
type feed struct {
	name           string
	timer, collect settings
	deadline       settings
	// more is further nodes, each as the outlet that feeds it, its type and its settings.
	more [][3]any
}

func (s *site) write(f feed) {
	collect := settings{"RemoteHost": "127.0.0.1", "Port": s.relay.Port(), "UserName": s.sftp.Location.UserName, "Password": "=Secrets.Password",
		"RemotePath": s.remote(f.name), "FileNamePattern": "*.csv", "LocalFileGroup": "/in/" + f.name, "ConfirmComplete": "None"}
	maps.Copy(collect, f.collect)
	if f.timer == nil {
		f.timer = settings{"Interval": "1s"}
	}
	nodes, wires := []settings{{"Id": "timer", "Type": "Timer", "Settings": f.timer}}, []settings{}
	for _, n := range append([][3]any{{"timer", "CollectFiles", collect}, {"CollectFiles", "ReadFile", settings{}}, {"ReadFile", "CsvDecoder", settings{}},
		{"CsvDecoder", "WriteRecords", settings{"Path": "/out/%BASENAME%.jsonl"}}}, f.more...) {
		nodes, wires = append(nodes, settings{"Id": n[1], "Type": n[1], "Settings": n[2]}), append(wires, settings{"From": n[0], "To": n[1]})
	}
	content, err := json.Marshal(settings{"Nodes": nodes, "Wires": wires, "Deadline": f.deadline})
	must(s.T, err)
	s.put("flows/"+f.name+".json", string(content))
}

func (s *site) put(name, content string) {
	must(s.T, os.WriteFile(s.path("draft"), []byte(content), 0o600))
	must(s.T, os.Rename(s.path("draft"), s.path(name)))
}

func (s *site) remote(feed string) string { return filepath.Join(s.sftp.Dir, s.database, feed) }

const rowsPerFile = 5

// send uploads files whose rows are all different.
func (s *site) send(feed string, files int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range files {
		name, content := fmt.Sprintf("%s-%05d", feed, s.sent[feed]), "id\n"
		for row := range rowsPerFile {
			content += fmt.Sprintf("row-%s-%d\n", name, row)
		}
		draft := filepath.Join(s.remote(feed), "draft")
		err := s.sftp.Put(filepath.Join(s.database, feed, "draft"), []byte(content), time.Now())
		if err = cmp.Or(err, os.Rename(draft, filepath.Join(s.remote(feed), name+".csv"))); err != nil {
			s.Error(err)
		}
		s.sent[feed]++
	}
}

// collect takes the outputs away, as a reader would, so that a repeated one cannot hide behind the
// first. It returns how many rows are still to come.
func (s *site) collect() (missing int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	outputs, _ := filepath.Glob(s.path("data/out/*.jsonl"))
	for _, output := range outputs {
		content, err := os.ReadFile(output)
		if err = cmp.Or(err, os.Remove(output)); err != nil {
			s.Error(err)
		}
		for row := range strings.Lines(string(content)) {
			if s.delivered[row]++; s.delivered[row] > 1 {
				s.Errorf("%s came again, in %s", row, output)
			}
		}
	}
	for _, files := range s.sent {
		missing += files * rowsPerFile
	}
	return missing - len(s.delivered)
}

// delivers waits for all rows, and then for more runs of the flows, which could repeat some.
func (s *site) delivers(flows ...string) {
	s.Helper()
	s.until("all rows are delivered", func() bool { return s.collect() == 0 })
	since := time.Now()
	for _, flow := range flows {
		s.until("the flow runs again", func() bool {
			return len(s.runs(flow, func(r state.Run) bool { return r.Start.After(since) && r.Status == state.Succeeded })) > 2
		})
	}
	s.collect()
}

// runs returns those of a flow's runs that fit, newest first; none while the database is down.
func (s *site) runs(flow string, fits func(state.Run) bool) (found []state.Run) {
	runs, _ := s.db.Visit(flow).Runs(0)
	for _, r := range runs {
		if fits(r) {
			found = append(found, r)
		}
	}
	return found
}

// hasCommitted reports whether a run has committed a file that it began after a time.
func (s *site) hasCommitted(flow string, r state.Run, after time.Time) (found bool) {
	if !r.End.IsZero() && r.End.Before(after) {
		return false
	}
	_ = s.db.Visit(flow).Receipts(r.ID, func(f state.Receipt) bool {
		found = f.Error == "" && f.Time.After(after)
		return !found
	})
	return found
}

// midRun waits for a run that has committed a file and goes on, and returns it with its worker.
func (s *site) midRun(flow string, workers []*realbinary.Process) (run state.Run, worker *realbinary.Process) {
	s.Helper()
	s.until("a run is under way", func() bool {
		for _, run = range s.runs(flow, func(r state.Run) bool { return r.Status == state.Running && s.hasCommitted(flow, r, r.Start) }) {
			for _, worker = range workers {
				if strings.HasPrefix(run.Worker, fmt.Sprint(worker.Pid(), "@")) {
					return true
				}
			}
		}
		return false
	})
	return run, worker
}
