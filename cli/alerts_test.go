package cli_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/internal/alerts"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// onCall has the folder's alerts go to a webhook. Heard checks the kinds and events since its last call.
func (s *site) onCall() (heard func(want string)) {
	notices := make(chan string, 99)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice struct{ Kind, Event string }
		_ = json.NewDecoder(r.Body).Decode(&notice) // an empty one fails the check below
		notices <- strings.TrimSpace(notice.Kind + " " + notice.Event)
	}))
	s.Cleanup(hook.Close)
	s.Env = append(s.Env, "FLOWRUN_SECRET_HOOK="+hook.URL)
	s.write("flowrun.conf", `{"Alerts": {"Url": "=Secrets.Hook"}}`)
	return func(want string) {
		s.Helper()
		var got []string
		for len(notices) > 0 {
			got = append(got, <-notices)
		}
		if strings.Join(got, ", ") != want {
			s.Errorf("the notices are %q, want %q", got, want)
		}
	}
}

func TestStartsFromCronAlertOnce(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.refused(2, "alerts test .", "add Alerts to a file flowrun.conf")
	heard := s.onCall()
	s.run(0, "alerts test .")
	heard("test")

	s.flow("feed", settings{"Password": "=Secrets.Missing"})
	s.run(2, "run --once feed.json")
	s.run(2, "run --once feed.json")
	heard("cannot-start opened")

	s.flow("feed", settings{"RemotePath": "/gone"})
	s.run(1, "run --once feed.json")
	s.run(1, "run --once feed.json")
	heard("cannot-start closed, run-failed opened")
	id := decode[[]alerts.Alert](t, s.run(0, "alerts --json").Stdout)[0].ID
	s.run(0, "alerts ack "+id)
	s.run(0, "alerts", "feed", "run-failed", "acknowledged by")

	s.flow("feed", nil)
	s.run(0, "run --once feed.json")
	heard("run-failed closed")
	s.refused(2, "alerts close "+id, "no open alert")
	s.run(0, "alerts --closed", "cannot-start", "run-failed")
	s.keptSecrets()

	s.write("flowrun.conf", `{"Alerts": {"Ulr": "x"}}`)
	has(t, s.run(2, "validate feed.json").Output(), "flowrun.conf:1:13", "unknown setting Ulr")
}

func TestSettingAFileAsideEndsItsAlertAtOnce(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.uploadText("a.csv", "id,item\n1,\"bolt\n")
	s.run(1, "run --once feed.json")
	s.run(0, "alerts", "file-failed")
	s.run(0, "set-aside feed.json")
	if open := decode[[]alerts.Alert](t, s.run(0, "alerts --json").Stdout); len(open) > 0 {
		t.Errorf("still open: %+v", open)
	}
}

// The files of the days since a backup may have come in time, and the restored history knows nothing of them.
func TestARestoreJudgesNoDeadlineSinceItsBackup(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.write("feed.json", strings.Replace(contents(t, s.Dir)["feed.json"], "{", `{"Deadline": {"By": "12:00", "TimeZone": "UTC"},`, 1))
	s.run(0, "run --once feed.json")
	const file = "data/.flowrun/service/alerts.json"
	s.write(file, regexp.MustCompile(`"\d{4}-\d\d-\d\dT`).ReplaceAllString(contents(t, s.Dir)[file], `"2020-06-01T`))
	s.run(0, "backup old.zip")
	s.run(0, "run --once feed.json")
	s.run(0, "alerts", "deadline-missed") // where the history is whole

	must(t, os.RemoveAll(s.path("data")))
	s.run(0, "restore old.zip", "alerts.json")
	s.run(0, "run --once feed.json")
	if all := decode[[]alerts.Alert](t, s.run(0, "alerts --closed --json").Stdout); len(all) > 0 {
		t.Errorf("got %+v", all)
	}
}
