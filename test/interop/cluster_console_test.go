//go:build interop

package interop

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/test/realbinary"
)

const serveToken = "a-token-of-sixteen-letters"

// apiServer is `flowrun serve` on a site's cluster.
type apiServer struct {
	*realbinary.Process
	site *site
	link string
}

func (s *site) startServer() apiServer {
	s.Env = append(s.Env, "FLOWRUN_SECRET_ServeToken="+serveToken)
	process := s.Start(s.T, s.on("serve", "flows", "--listen", "127.0.0.1:0")...)
	_, link, _ := strings.Cut(process.Await("Open "), "Open ")
	return apiServer{process, s, strings.Fields(link)[0]}
}

// call returns the answer's status and text.
func (a apiServer) call(method, path string, body ...string) string {
	t := a.site.T
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, a.link+path, strings.NewReader(strings.Join(body, "")))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+serveToken)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(t, err)
	return fmt.Sprint(reply.StatusCode, " ", string(text))
}

func (a apiServer) gives(method, path, text string, times int, body ...string) {
	a.site.Helper()
	if reply := a.call(method, path, body...); strings.Count(reply, text) != times {
		a.site.Fatalf("%s %s gave %s, want %q %d times", method, path, reply, text, times)
	}
}

func (a apiServer) shows(path, text string) {
	a.site.Helper()
	a.site.until(path+" shows "+text, func() bool { return strings.Contains(a.call("GET", path), text) })
}

// console makes the page's requests for a morning's work, while a worker runs the flow.
func (s *site) console() {
	const flow = "api/flows/morning"
	s.write(feed{name: "morning", timer: settings{"Cron": "@yearly"}, collect: settings{"RemotePostProc": "Delete", "ConfirmComplete": "Size"}})
	for name, content := range map[string]string{"1-bad.csv": "id\n\"1\n", "2-good.csv": "id\n7\n"} {
		must(s.T, s.sftp.Put(filepath.Join(s.database, "morning", name), []byte(content), time.Now().Add(-48*time.Hour)))
	}
	must(s.T, s.sftp.Put(filepath.Join(s.database, "morning", "3-begun.csv"), nil, time.Now()))
	s.worker()
	api := s.startServer()
	fileOf := func(name string) string {
		found, err := s.db.Visit("morning").Search("", name, 1)
		must(s.T, err)
		return fmt.Sprintf("%s/runs/%s/files/%d", flow, found[0].Run, found[0].Seq)
	}

	api.gives("POST", flow+"/run?wait", `"failed"`, 1)
	api.shows("api/flows", `"LastFailure"`)
	api.gives("GET", "api/flows", `"NextRun"`, 1)
	api.gives("GET", "api/flows", `3-begun.csv","Cause":"it is empty`, 2) // in LastRun and in LastFailure
	api.gives("GET", "api/failures", `"Flow":"morning"`, 1)
	api.gives("GET", "api/totals", `"FailedRuns":1`, 1)
	api.shows("api/alerts", `"file-failed"`)
	api.gives("GET", fileOf("1-bad"), `"Failing":true`, 1)

	api.gives("POST", flow+"/set-aside", `"SetAside":true`, 1, `{"File": "1-bad.csv"}`)
	api.gives("GET", flow+"/set-aside", `"SetAside":true`, 1)
	api.gives("POST", flow+"/run?wait", `"succeeded"`, 1)
	api.shows("api/alerts", "200 []")
	good := fileOf("2-good")
	api.gives("GET", good, `"OriginalKept":true,"LocalOutputs":["/out/2-good.jsonl"]`, 1)
	api.gives("GET", good+"/original", "id\n7\n", 1)
	api.gives("GET", good+"/output", `{"id":"7"}`, 1)
	api.gives("POST", flow+"/replay", `"Outcome":"done"`, 1, `{"File": "2-good.csv"}`)
	api.shows("api/files?q=2-good", `"Replays"`)
	api.gives("GET", flow+"/pending", "200 []", 1)
	api.gives("GET", flow+"/versions/1/diff?from=0", "@yearly", 1)
	api.gives("GET", "api/audit?action=replay", `"Outcome":"done"`, 1)
}

// page has Chromium do what web/e2e/page.cluster.ts says, and then counts the runs behind the page's back.
func (s *site) page() {
	s.write(feed{name: "orders", timer: settings{"Cron": "@yearly"}})
	s.send("orders", 1)
	worker := s.worker()
	// The flags keep vitest, which may run as root here, from writing into node_modules.
	browser := exec.CommandContext(s.Context(), "npx", "--no", "--", "vitest", "run", "--mode", "cluster", "--no-cache", "--configLoader", "runner")
	browser.Dir = "../../web"
	browser.Env = append(os.Environ(), "FLOWRUN_LINK="+s.startServer().link+"?token="+serveToken, "SFTP_PASSWORD="+s.sftp.Location.Password)
	if output, err := browser.CombinedOutput(); err != nil {
		s.Fatalf("the browser's test: %v\n%s", err, output)
	}

	// The new timer's schedule has asked for its run on start by the time that it shows.
	s.until("the new timer has its schedule", func() bool { return strings.Contains(s.schedules(), "/orders/rare") })
	s.until("Temporal has no run left", func() bool {
		open, err := s.temporal.Command("workflow", "list", "--query", "ExecutionStatus = 'Running' AND WorkflowId STARTS_WITH 'flowrun/"+s.db.ID+"'")
		return err == nil && !strings.Contains(open, s.db.ID)
	})
	var triggers []string
	for _, run := range s.runs("orders", func(r state.Run) bool { return strings.HasPrefix(r.Worker, fmt.Sprint(worker.Pid(), "@")) }) {
		triggers = append(triggers, fmt.Sprint(run.Trigger, " ", run.Status, " ", 1+run.Repeats))
	}
	if got, want := strings.Join(triggers, ", "), "rare succeeded 1, timer succeeded 1, timer succeeded 1"; got != want {
		s.Errorf("the worker's runs are %s, want %s", got, want)
	}
}
