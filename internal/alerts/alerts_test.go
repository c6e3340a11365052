package alerts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/datafile"
)

const goodFile, badFile = "id,item\n1,bolt\n", "id,item\n1,\"bolt\n"

// rig is a folder with one flow that reads ./in, a webhook, and a monitor whose clock can be put forward.
type rig struct {
	*testing.T
	dir     string
	options runner.Options
	monitor *Monitor
	flow    *runner.Flow
	ahead   time.Duration
	free    uint64
	down    atomic.Bool

	mu      sync.Mutex
	notices []string
}

func newRig(t *testing.T, topKeys, sourceSettings string) *rig {
	r := &rig{T: t, dir: t.TempDir(), free: 50 << 30}
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var notice map[string]string
		if err := json.NewDecoder(request.Body).Decode(&notice); err != nil || r.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notices = append(r.notices, notice["kind"]+" "+notice["event"]+" "+notice["text"])
	}))
	t.Cleanup(hook.Close)
	secrets, err := expr.LoadSecrets([]string{"FLOWRUN_SECRET_HOOK=" + hook.URL}, "")
	r.must(err)
	r.options = runner.Options{Registry: nodes.Builtin(), AfterRun: func(ended runner.Ended) { r.monitor.AfterRun(ended) },
		Options: host.Options{DataDir: r.path("data"), Secrets: secrets, Log: slog.New(slog.DiscardHandler)}}
	r.must(os.Mkdir(r.path("in"), 0o777))
	r.write(flows.SharedFile, fmt.Sprintf(`{"Connections": {"partner": {"TransferProtocol": "Local", "RemotePath": %q}},
		"Alerts": {"Url": "=Secrets.Hook", "Retries": 0}}`, r.path("in")))
	r.write("orders.json", `{`+topKeys+` "Nodes": [{"Id": "timer", "Type": "Timer"},
		{"Id": "collect", "Type": "CollectFiles", "Settings": {`+sourceSettings+` "Connection": "partner", "LocalFileGroup": "/inbound", "SettleSeconds": 0, "Retries": 0}},
		{"Id": "read", "Type": "ReadFile"}, {"Id": "csv", "Type": "CsvDecoder"},
		{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out/%BASENAME%.jsonl"}}],
		"Wires": [{"From": "timer", "To": "collect"}, {"From": "collect", "To": "read"}, {"From": "read", "To": "csv"}, {"From": "csv", "To": "write"}]}`)
	r.flow = r.open("orders.json")
	r.restart()
	return r
}

func (r *rig) open(name string) *runner.Flow {
	flow, problems := runner.LoadFile(r.path(name), r.options)
	if flow == nil {
		r.Fatal(problems)
	}
	r.must(flow.Open())
	r.Cleanup(func() { r.must(flow.Close()) })
	return flow
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string    { return filepath.Join(r.dir, name) }
func (r *rig) write(name, content string) { r.must(os.WriteFile(r.path(name), []byte(content), 0o666)) }
func (r *rig) run()                       { r.flow.RunOnce(r.Context()) }
func (r *rig) cutOff()                    { r.must(os.Rename(r.path("in"), r.path("away"))) }
func (r *rig) reconnect()                 { r.must(os.Rename(r.path("away"), r.path("in"))) }

func (r *rig) restart() {
	r.monitor = NewMonitor(r.dir, r.options.Options)
	r.monitor.now = func() time.Time { return time.Now().UTC().Add(r.ahead) }
	r.monitor.diskSpace = func(string) (uint64, uint64, error) { return r.free, 100 << 30, nil }
}

func (r *rig) check() (standing Standing) {
	r.monitor.check([]Watched{{ID: "orders", Name: "orders", Flow: r.flow, History: r.flow.State(), Show: func(s Standing) { standing = s }}})
	return standing
}

// hears checks, and expects exactly these notices since the last call. Each is given by its parts, with * between them.
func (r *rig) hears(want ...string) {
	r.Helper()
	r.check()
	r.monitor.sendDue(r.Context())
	r.heard(want...)
}

func (r *rig) heard(want ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	matches := func(notice, pattern string) bool {
		return !slices.ContainsFunc(strings.Split(pattern, "*"), func(part string) bool { return !strings.Contains(notice, part) })
	}
	if !slices.EqualFunc(r.notices, want, matches) {
		r.Fatalf("got the notices %q, want %q", r.notices, want)
	}
	r.notices = nil
}

func (r *rig) onlyOpen() Alert {
	r.Helper()
	list, err := r.monitor.List(false)
	if r.must(err); len(list) != 1 {
		r.Fatalf("want one open alert, got %+v", list)
	}
	return list[0]
}

func TestALastingFailureOpensOnceRemindsAndEnds(t *testing.T) {
	r := newRig(t, "", "")
	r.run()
	r.hears()
	r.cutOff()
	r.run()
	r.hears("run-failed opened ALERT orders: a run failed")
	r.restart()
	r.run()
	r.hears()
	r.ahead = 25 * time.Hour
	r.hears("run-failed reminder")
	_, err := In(r.options.DataDir).Acknowledge(r.onlyOpen().ID, "oncall")
	r.must(err)
	r.ahead *= 2
	r.run()
	r.hears()
	r.reconnect()
	r.run()
	r.hears("run-failed closed OVER orders: runs succeed again")
	r.hears()
}

func TestAFlappingFeedDoesNotFlood(t *testing.T) {
	r := newRig(t, "", "")
	for _, want := range [][2][]string{{{"opened"}, {"closed"}}, {{"opened*has returned"}}, {}, {}} {
		r.cutOff()
		r.run()
		r.hears(want[0]...)
		r.reconnect()
		r.run()
		r.ahead += 5 * time.Minute
		r.hears(want[1]...)
	}
	r.ahead += firstProbation
	r.hears("run-failed closed")
}

func TestABadFileStaysOpenUntilItIsTaken(t *testing.T) {
	r := newRig(t, "", "")
	r.write("in/a.csv", badFile)
	r.run()
	r.run()
	r.hears("file-failed opened*a.csv")
	r.must(os.Remove(r.path("in/a.csv")))
	r.run()
	r.write("in/b.csv", goodFile)
	r.run()
	r.hears()
	r.write("in/c.csv", badFile)
	r.run()
	r.hears()
	r.ahead = newsInterval
	r.hears("file-failed updated*c.csv*1 more")
	r.write("in/a.csv", goodFile)
	r.write("in/c.csv", goodFile)
	r.run()
	r.hears("file-failed closed")
}

func TestSettingABadFileAsideEndsItsAlert(t *testing.T) {
	r := newRig(t, "", "")
	r.write("in/a.csv", badFile)
	r.run()
	r.hears("file-failed opened")
	_, err := r.flow.State().SetAside(r.options.DataDir, state.AsideRequest{})
	r.must(err)
	r.run()
	r.hears("file-failed closed*set aside")
}

func TestReplayingASkippedFileEndsItsAlert(t *testing.T) {
	r := newRig(t, "", `"DeduplicateFiles": true,`)
	r.write("in/a.csv", goodFile)
	first := r.flow.RunOnce(r.Context())[0]
	r.write("in/a.csv", "id,item\n22,nut\n33,pin\n")
	second := r.flow.RunOnce(r.Context())[0]
	r.hears("file-skipped opened")
	r.replay(host.ReplayRequest{Run: first.ID})
	r.hears()
	r.replay(host.ReplayRequest{Run: second.ID})
	r.hears("file-skipped closed")
	r.run()
	r.hears()
}

func TestReplayingAFileThatIsSetAsideEndsItsAlert(t *testing.T) {
	r := newRig(t, "", "")
	r.write("in/a.csv", goodFile+"2,nut,spare\n")
	r.run()
	r.hears("file-failed opened")
	_, err := r.flow.State().SetAside(r.options.DataDir, state.AsideRequest{})
	r.must(err)
	flow, err := os.ReadFile(r.path("orders.json"))
	r.must(errors.Join(err, r.flow.Close()))
	r.write("orders.json", strings.Replace(string(flow), `"CsvDecoder"`, `"CsvDecoder", "Settings": {"Footer": 1}`, 1))
	r.flow = r.open("orders.json")
	r.replay(host.ReplayRequest{File: "a.csv"})
	r.hears("file-failed closed")
}

func (r *rig) replay(request host.ReplayRequest) {
	r.Helper()
	request.Confirmed = true
	replay, err := r.flow.Replay(r.Context(), request)
	if r.must(err); replay.Outcome != host.ReplayDone {
		r.Fatalf("the replay is %s: %s", replay.Outcome, replay.Objection())
	}
}

func TestAReplayMeetsNoDeadline(t *testing.T) {
	r := newRig(t, deadlineIn(time.Hour), "")
	r.write("in/a.csv", goodFile)
	r.run()
	r.replay(host.ReplayRequest{File: "a.csv"})
	r.stands("waiting", 1)
}

func TestAStepThatStaysPendingAlerts(t *testing.T) {
	r := newRig(t, "", "")
	note := func(steps ...batch.PendingStep) {
		r.monitor.edit(func(e edit) { e.notePending(outcome{Ended: runner.Ended{Flow: r.flow}}, steps) })
	}
	refused := batch.PendingStep{Attempts: 1, LastError: "permission denied"}
	note(refused)
	r.hears()
	note()
	r.ahead = pendingGrace
	r.hears()
	note(refused)
	r.ahead += pendingGrace
	r.hears("step-pending opened*permission denied")
	note()
	r.hears("step-pending closed")
}

func TestASkippedFileWithNewContentAlertsUntilItIsClosed(t *testing.T) {
	r := newRig(t, "", `"DeduplicateFiles": true, "DeduplicateBy": "Name",`)
	r.write("in/a.csv", goodFile)
	r.run()
	r.write("in/a.csv", "id,item\n2,washer\n")
	r.run()
	r.hears("file-skipped opened*a.csv")
	_, err := r.monitor.Close(r.onlyOpen().ID, "oncall")
	r.must(err)
	r.run()
	r.hears("file-skipped closed*closed by oncall")
}

func TestAnAbortedRunIsNoFailure(t *testing.T) {
	r := newRig(t, "", "")
	r.write("in/a.csv", goodFile)
	ctx, abort := context.WithCancel(r.Context())
	abort()
	if run := r.flow.Fire(ctx, host.Start{Trigger: "timer"}); run.Error == "" {
		t.Fatal("the run was not aborted")
	}
	r.hears()
}

func TestANoticeIsRetriedAndSentByOneProcess(t *testing.T) {
	r := newRig(t, "", "")
	r.down.Store(true)
	r.cutOff()
	r.run()
	r.hears()
	if got := r.onlyOpen().NoticeError; !strings.Contains(got, "503") {
		t.Fatalf("the alert says %q of its notice", got)
	}
	r.down.Store(false)
	r.ahead = time.Minute
	var finishes []func(context.Context)
	for range 4 {
		r.restart()
		finishes = append(finishes, r.monitor.Watch(r.Context(), func() []Watched { return nil }))
	}
	for _, finish := range finishes {
		finish(r.Context())
	}
	r.heard("run-failed opened")
}

func TestAFullDiskAlertsAlthoughNothingCanBeRecorded(t *testing.T) {
	r := newRig(t, "", "")
	obstacle := datafile.Path(r.options.DataDir, "alerts.json")
	r.must(os.MkdirAll(obstacle, 0o777))
	r.free = 0
	r.hears("disk-full opened")
	r.hears()
	first := r.monitor
	r.restart() // as from cron
	r.hears()
	r.monitor = first
	r.must(os.Remove(obstacle))
	r.free = 50 << 30
	r.hears("disk-full closed")
	r.restart()
	r.hears()
}

func TestAHealthyWorkerLeavesTheAlertOfASickOne(t *testing.T) {
	r := newRig(t, "", "")
	r.monitor.host = "sick"
	r.monitor.check([]Watched{{ID: "orders", Name: "orders", Problem: "a secret is missing"}})
	r.restart()
	r.hears("cannot-start opened*a secret is missing")
	r.ahead = believeFor
	r.hears("cannot-start closed")
}

func TestBrokenSettingsAlertWhereAlertsWentBefore(t *testing.T) {
	r := newRig(t, "", "")
	r.hears()
	r.write(flows.SharedFile, `{"Alerts": {"Ulr": "x"}}`)
	r.hears("bad-settings opened*flowrun.conf:1:13")
}

func TestAlertsAreKeptWithoutADestination(t *testing.T) {
	r := newRig(t, "", "")
	r.must(os.Remove(r.path(flows.SharedFile)))
	r.cutOff()
	r.run()
	r.hears()
	if kind := r.onlyOpen().Kind; kind != RunFailed {
		t.Fatal(kind)
	}
}

// deadlineIn is a Deadline of two files that is due after some time, and counts files from three hours before that.
func deadlineIn(wait time.Duration) string {
	due := time.Now().UTC().Add(wait)
	return fmt.Sprintf(`"Params": {"By": %q}, "Deadline": {"By": "=Params.By", "From": %q, "Files": 2, "TimeZone": "UTC"},`,
		due.Format(time.TimeOnly), due.Add(-3*time.Hour).Format(time.TimeOnly))
}

func (r *rig) stands(state string, files int) {
	r.Helper()
	if s := r.check(); s.State != state || s.Files != files || s.Expected != 2 || !s.Next.After(r.monitor.now()) {
		r.Fatalf("got %+v, want %s with %d files", s, state, files)
	}
}

func TestADeadlineThatIsMetIsQuietAndTheNextOneCountsAfresh(t *testing.T) {
	r := newRig(t, deadlineIn(time.Hour), "")
	r.stands("waiting", 0)
	r.write("in/a.csv", goodFile)
	r.run()
	r.stands("waiting", 1)
	r.write("in/b.csv", goodFile)
	r.run()
	r.ahead = 2 * time.Hour
	r.hears()
	r.stands("met", 2)
	r.ahead += 24 * time.Hour
	r.hears("deadline-missed opened*2 files*0 taken")
	r.ahead += 24 * time.Hour
	r.hears("deadline-missed updated")
}

func TestADeadlineThatPassesDuringARestartIsMissedUntilItsFilesCome(t *testing.T) {
	r := newRig(t, deadlineIn(-time.Hour), "")
	r.ahead = -2 * time.Hour
	r.hears()
	r.ahead = 0
	r.restart()
	r.hears("deadline-missed opened")
	r.write("in/a.csv", goodFile)
	r.run()
	r.restart()
	r.hears()
	r.stands("missed", 1)
	r.write("in/b.csv", goodFile)
	r.run()
	r.hears("deadline-missed closed*have come after all")
	r.stands("late", 2)
}

func TestLateFilesFromCronGiveOneNotice(t *testing.T) {
	r := newRig(t, deadlineIn(-time.Hour), "")
	r.ahead = -2 * time.Hour
	r.hears()
	r.ahead = 0
	r.write("in/a.csv", goodFile)
	r.write("in/b.csv", goodFile)
	r.run()
	r.hears("deadline-missed closed ALERT, ALREADY OVER*was missed*after all")
}

func TestADeadlineCountsTheFilesOfAFlowThatItRuns(t *testing.T) {
	r := newRig(t, "", "")
	r.write("caller.json", `{`+deadlineIn(time.Hour)+` "Nodes": [{"Id": "timer", "Type": "Timer"},
		{"Id": "call", "Type": "RunFlow", "Settings": {"Flow": "orders.json"}}], "Wires": [{"From": "timer", "To": "call"}]}`)
	child := r.flow
	r.options.Opened = func(string) *runner.Flow { return child }
	r.flow = r.open("caller.json")
	r.write("in/a.csv", goodFile)
	r.run()
	r.stands("waiting", 1)
	r.write("in/b.csv", goodFile)
	r.run()
	r.stands("met", 2)
}

func TestANewDeadlineHasNotBeenMissed(t *testing.T) {
	newRig(t, deadlineIn(-time.Hour), "").hears()
}

func TestTheAlertsOfAFlowThatWasRemovedWhileFlowrunWasDownEnd(t *testing.T) {
	for name, remove := range map[string]func(*rig){
		"removed":   func(r *rig) { r.must(os.Remove(r.path("orders.json"))) },
		"renamed":   func(r *rig) { r.write("orders.json", `{"Name": "sales", "Nodes": [{"Id": "timer", "Type": "Timer"}]}`) },
		"broken":    func(r *rig) { r.write("orders.json", "{") },
		"not begun": func(*rig) {},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", "")
			r.cutOff()
			r.run()
			r.hears("run-failed opened")
			remove(r)
			startWithoutIt := func() {
				r.restart()
				r.monitor.check(nil)
				r.monitor.sendDue(r.Context())
			}
			startWithoutIt()
			r.heard() // a deployment may bring it back
			r.ahead = 2 * removalGrace
			if startWithoutIt(); name == "removed" || name == "renamed" {
				r.heard("run-failed closed*removed or renamed")
			} else {
				r.onlyOpen()
			}
		})
	}
}

func TestAFlowThatCannotStartMayGoByTheNameOfItsFile(t *testing.T) {
	r := newRig(t, "", "")
	r.write("sales.json", `{"Name": "shops", "Instances": {"north": {}}, "Nodes": [{"Id": "timer", "Type": "Tmier"}]}`)
	var broken []Watched
	for _, id := range []string{"sales@north", "sales@south"} {
		broken = append(broken, Watched{ID: id, Name: id, Problem: "unknown type"})
	}
	r.monitor.check(broken)
	for range 2 {
		r.ahead += 2 * removalGrace
		r.restart()
		r.check()
	}
	if left := r.onlyOpen(); left.Flow != "sales@north" {
		t.Errorf("got %+v", left)
	}
}

func TestTheAlertOfAFileThatWasNeverThereStaysOpen(t *testing.T) {
	r := newRig(t, "", "")
	r.monitor.check([]Watched{{ID: "sales", Name: "sales", File: r.path("sales.json"), Problem: "no such file"}})
	for range 2 {
		r.ahead += 2 * removalGrace
		r.restart()
		r.check()
	}
	r.onlyOpen()
}
