package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func (s *site) restart() {
	s.stop()
	s.start()
}

func TestAnEditOutlivesARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	read, other := s.create("orders", s.orders()), s.create("other", uploadFlow)
	s.restart()
	s.call(200, "PUT /api/flows/orders", `{"Revision": %q, "Flow": %s}`, read.at("Revision"), edit(read.at("Flow").json(), "*.csv", "*.txt"))
	s.restart()
	s.call(200, "PUT /api/flows/other", `{"Revision": %q, "Flow": %s}`, other.at("Revision"), read.at("Flow").json()) // as if pasted
	for _, name := range []string{"flows/orders.json", "flows/other.json"} {
		if !strings.Contains(s.file(name), password) {
			t.Errorf("%s has lost its password:\n%s", name, s.file(name))
		}
	}
}

func TestCommentsComeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	text := s.orders(`{"Id": "timer", "Type": "Timer"},`, "// By hand.\n\t\t"+`{"Id": "timer", "Type": "Timer"}, // for now`)
	s.put("flows/orders.json", text)
	s.await("GET /api/flows", "0.State", "idle")
	read := s.call(200, "GET /api/flows/orders")
	revision, flow := read.at("Revision"), read.at("Flow").json()
	without := s.call(200, "PUT /api/flows/orders", `{"Revision": %q, "Flow": %s}`, revision, edit(flow, `{"Id":"timer","Type":"Timer"},`, ""))
	s.call(200, "PUT /api/flows/orders", `{"Revision": %q, "Earlier": %q, "Flow": %s}`, without.at("Revision"), revision, flow)
	if got := s.file("flows/orders.json"); got != text {
		t.Errorf("after an undo the file is\n%s", got)
	}

	s.must(os.Remove(filepath.Join(s.dir, "flows/orders.json")))
	s.call(404, "PUT /api/flows/orders", `{"Revision": %q, "Flow": %s}`, revision, flow)
	s.call(201, "POST /api/flows", `{"Id": "orders", "From": {"Id": "orders", "Revision": %q}, "Flow": %s}`, revision, flow).expect("Status.Paused", "true")
	if got := s.file("flows/orders.json"); got != text {
		t.Errorf("saved again, the file is\n%s", got)
	}
}

func TestSavingAndRunningRunsEachTimerOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	const timers = `{"Nodes": [{"Id": "often", "Type": "Timer", "Settings": {"Interval": "1h"}}, {"Id": "byHand", "Type": "Timer"}], "Wires": []}`
	file := s.create("tick", timers)
	s.call(200, "POST /api/flows/tick/resume")
	saveAndRun := func(runs string, edits ...string) answer {
		s.await("GET /api/flows/tick/runs", "Runs.#", runs)
		s.await("GET /api/flows", "0.State", "idle")
		file = s.call(200, "PUT /api/flows/tick", `{"Revision": %q, "Flow": %s}`, file.at("Revision"), edit(timers, edits...))
		return s.call(200, "POST /api/flows/tick/run?wait&saved="+file.at("Revision").String())
	}
	saveAndRun("1", "1h", "2h").expect("Runs.*.Trigger", "[byHand]")
	saveAndRun("3", "1h", "2h", `"Wires"`, `"Name": "tick", "Layout": {"often": [1, 2]}, "Wires"`).expect("Runs.*.Trigger", "[often byHand]") // this restarts nothing
}

func TestARenamedFlowKeepsItsStateAndItsCallers(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.csv", "id\n1\n")
	s.create("orders", s.orders())
	const caller = `{"Nodes": [{"Id": "timer", "Type": "Timer"}, {"Id": "run", "Type": "RunFlow", "Settings": {"Flow": "./orders.json"}}], "Wires": [{"From": "timer", "To": "run"}]}`
	s.create("nightly", caller)
	s.create("weekly", edit(caller, "./orders.json", "=Params.Next", `{"Nodes"`, `{"Params": {"Next": "orders.json"}, "Nodes"`))
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Files", "1")
	s.call(200, "GET /api/flows/orders/callers").expect("#", "2", "0", "nightly", "1", "weekly")
	s.call(409, "POST /api/flows/orders/rename", `{"Id": "Nightly"}`)
	s.call(422, "POST /api/flows/orders/rename", `{"Id": "../up"}`)

	s.call(200, "POST /api/flows/orders/rename", `{"Id": "acme"}`).expect("Id", "acme", "Flow.Name", "orders", "Status.Paused", "true")
	s.await("GET /api/flows", "*.State", "[paused paused paused]").expect("*.Id", "[acme nightly weekly]", "*.Problems.#", "[0 0 0]")
	s.call(200, "GET /api/flows/acme/callers").expect("#", "2")
	s.call(200, "GET /api/flows/acme/versions").expect("#", "2")
	s.call(200, "POST /api/flows/acme/run?wait").expect("Runs.0.Files", "0", "Runs.0.Skipped", "1")
	s.call(200, "POST /api/flows/acme/resume")
	s.call(200, "POST /api/flows/acme/rename", `{"Id": "orders"}`).expect("Status.Paused", "false")
}

func TestACopyLeavesTheOriginalAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	flow := s.orders(`{"Nodes"`, `{"Name": "orders", "Nodes"`)
	s.create("orders", flow)
	s.call(200, "POST /api/flows/orders/resume")
	s.create("a-copy", flow)
	s.stop()
	s.put("flows/orders.json", "{ in the middle of an edit")
	s.start()
	s.call(200, "GET /api/flows").expect("*.State", "[invalid invalid]")
	s.put("flows/orders.json", flow)
	s.restart()
	s.call(200, "GET /api/flows").expect("*.State", "[invalid idle]")

	s.call(204, "DELETE /api/flows/a-copy")
	s.restart()
	s.call(200, "GET /api/flows").expect("*.State", "[idle]")

	for _, step := range []struct{ from, to, state string }{{"orders", "b", "idle"}, {"b", "c", "paused"}} {
		s.stop()
		s.must(os.Rename(filepath.Join(s.dir, "flows", step.from+".json"), filepath.Join(s.dir, "flows", step.to+".json")))
		s.start()
		s.call(200, "GET /api/flows").expect("0.State", step.state)
		s.call(200, "POST /api/flows/"+step.to+"/pause")
	}
}

func TestARunFollowsASaveThatChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("flows/tick.json", `{"Nodes": [{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "1h"}}], "Wires": []}`)
	s.await("GET /api/flows", "0.LastRun.Status", "succeeded")
	s.await("GET /api/flows", "0.State", "idle")
	file := s.call(200, "GET /api/flows/tick")
	s.call(200, "PUT /api/flows/tick", `{"Revision": %q, "Flow": %s}`, file.at("Revision"), file.at("Flow").json()).expect("Revision", file.at("Revision").String())
	s.call(200, "POST /api/flows/tick/run?wait&saved="+file.at("Revision").String()).expect("Runs.#", "1")
}
