//go:build interop

package interop

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/flowrun/flowrun/state"
)

// schedules returns a line for each of the cluster's schedules.
func (s *site) schedules() (own string) {
	all, err := s.temporal.Command("schedule", "list", "--output", "jsonl")
	must(s.T, err)
	for line := range strings.Lines(all) {
		if strings.Contains(line, s.db.ID) {
			own += line
		}
	}
	return own
}

func (s *site) followsFolder() {
	shows := func(text string, want bool) {
		s.Helper()
		s.until(fmt.Sprintf("the schedules show %s: %v", text, want), func() bool { return strings.Contains(s.schedules(), text) == want })
	}
	worker := s.worker()
	s.worker()
	f := feed{name: "orders", collect: settings{"DeduplicateFiles": true, "SequentialReads": true}}
	s.relay.SetRoundTrip(20 * time.Millisecond)
	s.send("orders", 40) // which take longer than the interval
	s.write(f)
	// A second flow runs the first one too, and has to wait for its turn.
	s.put("flows/caller.json", `{"Nodes": [{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "1s"}},
		{"Id": "run", "Type": "RunFlow", "Settings": {"Flow": "orders.json"}}], "Wires": [{"From": "timer", "To": "run"}]}`)
	s.delivers("orders", "caller")
	runs := s.runs("orders", func(r state.Run) bool { return r.Status != state.Running })
	for i := 1; i < len(runs); i++ {
		if runs[i].End.After(runs[i-1].Start) || runs[i].Status != state.Succeeded {
			s.Errorf("%+v failed, or overlaps the next run", runs[i])
		}
	}
	must(s.T, os.Remove(s.path("flows/caller.json")))
	shows("/caller/", false)

	s.put("flows/orders.json", "{")
	worker.Await("a flow has errors")
	s.send("orders", 1)
	s.delivers("orders")

	f.timer = settings{"Cron": "30 6 L 12 *", "TimeZone": "Asia/Tokyo"}
	s.write(f)
	shows("-12-30T21:30:00Z", true)
	must(s.T, os.Remove(s.path("flows/orders.json")))
	shows("/orders/", false)
}

// secrets searches all that Temporal has of runs that succeed and fail.
func (s *site) secrets() {
	s.write(feed{name: "good", collect: settings{"DeduplicateFiles": true, "Partitions": 2}})
	s.write(feed{name: "bad", collect: settings{"DeduplicateFiles": true, "RemotePath": "='/missing/' + Secrets.Password"}})
	s.send("good", 4)
	worker := s.worker()
	s.delivers("good")
	s.until("two runs have failed", func() bool { return len(s.runs("bad", func(r state.Run) bool { return r.Repeats > 0 })) > 0 })

	temporal, err := client.Dial(client.Options{HostPort: s.temporal.Address})
	must(s.T, err)
	defer temporal.Close()
	var history string
	s.until("the history has both", func() bool {
		workflows, err := temporal.ListWorkflow(s.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowId STARTS_WITH 'flowrun/" + s.db.ID + "'"})
		must(s.T, err)
		for _, w := range workflows.Executions {
			events := temporal.GetWorkflowHistory(s.Context(), w.Execution.WorkflowId, w.Execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
			for events.HasNext() {
				event, err := events.Next()
				must(s.T, err)
				raw, err := event.Marshal()
				must(s.T, err)
				history += string(raw)
			}
		}
		return strings.Contains(history, `"Rows":`) && strings.Contains(history, "the run failed")
	})
	history += s.schedules()
	password := s.sftp.Location.Password
	for _, private := range []string{password, s.postgres.Password, s.sftp.Location.UserName, "row-", ".csv", "/missing"} {
		if strings.Contains(history, private) {
			s.Errorf("Temporal's history holds %q", private)
		}
	}
	stored := s.sql("SELECT encode(key || value, 'escape') FROM flowrun.records UNION ALL SELECT nodes FROM flowrun.leases")
	if both := stored + worker.Await("/missing"); strings.Contains(both, password) || strings.Contains(both, s.postgres.Password) {
		s.Error("the state or the log holds a password")
	}
}

// tlsAndKey runs a flow through a front that, like Temporal Cloud, wants TLS and an API key or a client certificate.
func (s *site) tlsAndKey() {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.temporal.Address})
	plain := &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.FlushInterval, proxy.ErrorHandler = plain, -1, func(http.ResponseWriter, *http.Request, error) {}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right-key" && len(r.TLS.VerifiedChains) == 0 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		proxy.ServeHTTP(w, r)
	}))
	if output, err := exec.Command("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=worker",
		"-keyout", s.path("client.key"), "-out", s.path("client.pem")).CombinedOutput(); err != nil {
		s.Fatalf("openssl: %v: %s", err, output)
	}
	trusted, err := os.ReadFile(s.path("client.pem"))
	must(s.T, err)
	front.EnableHTTP2, front.TLS = true, &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	front.TLS.ClientCAs.AppendCertsFromPEM(trusted)
	front.StartTLS()
	s.Cleanup(front.Close)
	s.put("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	s.put("right.env", "TemporalApiKey=right-key")
	s.put("wrong.env", "TemporalApiKey=wrong-key")
	s.write(feed{name: "orders", collect: settings{"DeduplicateFiles": true}})

	address := front.Listener.Addr().String()
	s.flowrun(1, "certificate", "worker", "flows", "--temporal", address, "--secrets", "right.env")
	if output := s.flowrun(1, "401", "worker", "flows", "--temporal", address, "--secrets", "wrong.env", "--temporal-ca", "ca.pem"); strings.Contains(output, "wrong-key") {
		s.Errorf("the key shows: %s", output)
	}
	s.flowrun(2, "give both", "worker", "flows", "--temporal", address, "--temporal-ca", "ca.pem", "--temporal-cert", "client.pem")
	for _, proof := range [][]string{{"--secrets", "right.env"}, {"--temporal-cert", "client.pem", "--temporal-key", "client.key"}} {
		s.send("orders", 2)
		worker := s.worker(append(proof, "--temporal", address, "--temporal-ca", "ca.pem")...)
		s.delivers()
		worker.Signal(syscall.SIGTERM)
		worker.Expect(0)
	}
}

// serve steers the cluster through the API.
func (s *site) serve() {
	s.write(feed{name: "orders", timer: settings{"Cron": "@yearly"}, collect: settings{"DeduplicateFiles": true, "SequentialReads": true, "Partitions": 2}})
	s.put("flows/inbox.json", `{"Nodes": [{"Id": "upload", "Type": "Upload"}, {"Id": "read", "Type": "ReadFile"},
		{"Id": "write", "Type": "WriteFile", "Settings": {"Path": "/inbox/%FILENAME%"}}], "Wires": [{"From": "upload", "To": "read"}, {"From": "read", "To": "write"}]}`)
	s.send("orders", 6)
	s.worker()
	s.worker()
	server := s.startServer()
	call, gives, shows := server.call, server.gives, server.shows
	const orders = "api/flows/orders"

	gives("POST", orders+"/run?wait=true", `"succeeded"`, 2)
	s.delivers()
	shows("api/flows", "files collected")
	shows("api/flows", `"NextRun"`)
	shows("metrics", `flowrun_files_total{flow="orders"} 6`)
	gives("GET", "api/files?q=ORDERS-0000", `"Seq"`, 6)
	taken := s.runs("orders", func(r state.Run) bool { return r.Files > 0 })[0]
	gives("POST", orders+"/runs/"+taken.ID+"/files/1/forget", `"Changed":1`, 1)
	gives("POST", orders+"/run?wait=true", `"Files":1,`, 1)
	again, _ := os.ReadDir(s.path("data/out"))
	must(s.T, os.Remove(s.path("data/out/"+again[0].Name())))
	s.relay.SetRoundTrip(100 * time.Millisecond) // so that the status sees these runs, and lags behind their ends
	for range 3 {
		gives("POST", orders+"/run?wait=true", `"succeeded"`, 2)
	}
	gives("DELETE", orders+"/pending/1", "no commit 1 is pending", 1)

	s.send("orders", 400)
	gives("POST", orders+"/run", "200 ", 1)
	shows("api/flows", `"Progress"`)
	gives("POST", orders+"/run", "409 ", 1)
	shows("api/files?q=orders-0001", `"Seq"`)
	gives("POST", orders+"/stop", "200 ", 1)
	s.until("the run has stopped", func() bool { return !strings.Contains(call("GET", "api/flows"), `"running"`) })
	if s.collect() == 0 || !slices.ContainsFunc(s.runs("orders", func(state.Run) bool { return true }), func(r state.Run) bool { return r.Status == state.Stopped }) {
		s.Error("the run went on")
	}

	gives("POST", orders+"/pause", `"paused"`, 1)
	s.until("the schedule is gone", func() bool { return s.schedules() == "" })
	must(s.T, os.Mkdir(s.path("other"), 0o777))
	s.put("other/orders.json", `{"Name": "namesake", "Nodes": [{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "1s"}}]}`)
	other := s.Start(s.T, s.on("worker", "other", "--queue", "other")...)
	s.until("another queue's file of that name runs", func() bool { return len(s.runs("namesake", func(state.Run) bool { return true })) > 0 })
	other.Signal(syscall.SIGTERM)
	other.Expect(0)
	gives("POST", orders+"/resume", `"idle"`, 1)
	s.until("the schedule is back", func() bool { return strings.Contains(s.schedules(), "/default/orders/") })

	gives("POST", "api/flows/inbox/upload?name=a.txt", `"Files":1`, 1, "content")
	gives("POST", "api/flows/inbox/upload?name=a.txt", `"Skipped":1`, 1, "content")
	server.Signal(syscall.SIGTERM)
	server.Expect(0)
}
