package server

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

const yearly = `{"Nodes": [{"Id": "timer", "Type": "Timer", "Settings": {"Cron": "0 0 1 1 *", "TimeZone": "UTC"}}]}`

// restartYearsLater has the next start find that years have passed since the timers were last served.
func (s *site) restartYearsLater() {
	s.stop()
	paths, _ := filepath.Glob(filepath.Join(s.dir, "data/.flowrun/service/timers/*.json"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		s.must(err)
		s.must(os.WriteFile(path, regexp.MustCompile(`: "\d{4}-\d\d-\d\d`).ReplaceAll(content, []byte(`: "2020-06-01`)), 0o600))
	}
	s.start()
}

// awaitTimers returns once the flows with CatchUp have started their timers.
func (s *site) awaitTimers(ids ...string) {
	for _, id := range ids {
		record := "data/.flowrun/service/timers/" + filepath.Base(state.Dir("", id)) + ".json"
		for start := time.Now(); !strings.Contains(s.file(record), "timer"); time.Sleep(5 * time.Millisecond) {
			if time.Since(start) > time.Minute {
				s.must(fmt.Errorf("the timers of %s have not started", id))
			}
		}
	}
}

func TestMissedCronTimesAreMadeUpForOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	for _, id := range []string{"missed", "paused", "edited"} {
		s.put("flows/"+id+".json", yearly)
	}
	s.put("flows/unwanted.json", edit(yearly, `"Cron"`, `"CatchUp": false, "Cron"`))
	s.awaitTimers("missed", "paused", "edited")
	s.call(200, "POST /api/flows/paused/pause")
	s.put("flows/edited.json", edit(yearly, "0 0 1 1", "0 0 2 1"))
	s.stop()
	s.put("flows/edited.json", edit(yearly, "0 0 1 1", "0 0 3 1"))
	s.put("flows/new.json", yearly)
	s.restartYearsLater()
	s.await("GET /api/flows/missed/runs", "Runs.*.Status", "[succeeded]")
	s.call(200, "POST /api/flows/paused/resume").expect("NextRun", fmt.Sprint(time.Now().UTC().Year()+1, "-01-01T00:00:00Z"))
	s.awaitTimers("paused", "new")
	s.stop()
	s.start()
	for id, runs := range map[string]string{"missed": "2", "paused": "1", "edited": "1", "new": "1", "unwanted": "1"} {
		s.call(200, "POST /api/flows/"+id+"/run?wait")
		s.call(200, "GET /api/flows/"+id+"/runs").expect("Runs.#", runs)
	}
}

func TestDraftsTellATimersNextTimes(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.call(200, "POST /api/validate", `{"Flow": %s}`, yearly).expect("NextRuns.timer.#", "5", "NextRuns.timer.1", fmt.Sprint(time.Now().UTC().Year()+2, "-01-01T00:00:00Z"))
	s.call(200, "POST /api/validate", `{"Flow": %s}`, edit(yearly, "0 0 1 1", "0 0")).expect("NextRuns", "map[]")
}
