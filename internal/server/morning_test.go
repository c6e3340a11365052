package server

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func (s *site) trailOf(name string) answer {
	s.Helper()
	file := s.call(200, "GET /api/files?q="+name).at("Files.0")
	return s.call(200, fmt.Sprintf("GET /api/flows/%s/runs/%s/files/%s", file.at("Flow"), file.at("Run"), file.at("Seq")))
}

func TestAFailureIsListedAfterAnEmptyRunAndARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/bad.csv", "id\n\"1\n")
	s.create("orders", s.orders())
	for range 2 {
		s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Status", "failed")
	}
	s.call(200, "GET /api/flows").expect("0.LastRun.Repeats", "1")
	s.trailOf("bad").expect("Failing", "true", "LocalOutputs.#", "0")
	s.must(os.Remove(filepath.Join(s.dir, "remote/in/bad.csv")))
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Status", "succeeded")
	s.stop()
	s.start()
	s.call(200, "GET /api/flows").expect("0.LastRun.Status", "succeeded", "0.LastFailure.Error", "~bad.csv")
	s.call(200, "GET /api/failures?range=hour").expect("*.Flow", "[orders]", "0.Run.Repeats", "1")

	s.put("remote/in/bad.csv", "id\n1\n")
	s.call(200, "POST /api/flows/orders/run?wait")
	trail := s.trailOf("bad").expect("Failing", "false", "OriginalKept", "true", "LocalOutputs", "[/out/bad.jsonl]")
	s.call(200, fmt.Sprintf("GET /api/flows/orders/runs/%s/files/%s", trail.at("Others.0.Run"), trail.at("Others.0.Seq"))).expect("Failing", "false")
	s.must(os.Remove(filepath.Join(s.dir, "data/out/bad.jsonl")))
	s.trailOf("bad").expect("LocalOutputs.#", "0")
}

func TestWaitingFilesAreNamedAndAStopIsNoFailure(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.must(os.WriteFile(filepath.Join(s.dir, "remote/in/empty.csv"), nil, 0o666))
	s.must(os.WriteFile(filepath.Join(s.dir, "remote/in/young.csv"), []byte("id\n1\n"), 0o666))
	s.create("orders", s.orders(`"DeduplicateFiles"`, `"SettleSeconds": 200, "DeduplicateFiles"`))
	s.call(200, "POST /api/flows/orders/run")
	s.await("GET /api/flows", "0.Run.WaitingFiles.#", "2").expect("0.Run.WaitingFiles.1.URL", "~/in/young.csv")
	s.call(200, "POST /api/flows/orders/stop?abort")
	s.await("GET /api/flows", "0.LastRun.Status", "stopped").
		expect("0.LastRun.WaitingFiles.0.URL", "~/in/empty.csv", "0.LastRun.WaitingFiles.0.Cause", "~it is empty", "0.LastFailure", "<nil>")
	s.call(200, "GET /api/failures").expect("#", "0")
}

func TestTheStepsOfAHealthyRunAreNotPending(t *testing.T) {
	t.Parallel()
	removing, proceed := make(chan struct{}), make(chan struct{})
	defer close(proceed)
	hold := sync.OnceFunc(func() {
		close(removing)
		<-proceed
	})
	s := newSite(t, sftptest.Config{OnRequest: func(name string) {
		if name == "remove" {
			hold()
		}
	}})
	s.put("remote/in/a.csv", "id\n1\n")
	s.create("orders", s.orders(`"DeduplicateFiles": true`, `"RemotePostProc": "Delete"`))
	s.call(200, "POST /api/flows/orders/run")
	<-removing
	s.call(200, "GET /api/flows/orders/pending").expect("#", "0")
}

func TestSavingKeepsADeadline(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	created := s.create("orders", s.orders(`{"Nodes"`, `{"deadline": {"By": "07:00"}, "Nodes"`))
	s.call(200, "PUT /api/flows/orders", `{"Revision": %q, "Flow": %s}`, created.at("Revision"), edit(created.at("Flow").json(), "*.csv", "*.txt")).
		expect("Flow.Deadline.By", "07:00")
}
