package pollfiles_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
)

func poll(r *Rig, settings Settings) FlowNode {
	n := r.List(settings).As("poll")
	n.Type = "PollFiles"
	return n
}

// afterPolls calls do with the number of each poll that has ended.
func afterPolls(r *Rig, do func(n int)) {
	polls := 0
	r.Options.Observe = func(e host.Event) {
		if e.Kind == host.NodeStatus && e.Node == "poll" {
			polls++
			do(polls)
		}
	}
}

func TestEachPollCommitsWhatHasChanged(t *testing.T) {
	r := New(t, nodes.Builtin())
	r.Chain("timer", poll(r, Settings{"PollingInterval": "1ms", "PollingTimeout": -1}), Node("ReadFile", nil),
		Node("WriteFile", Settings{"Path": "/out/%FILENAME%", "IfExists": "Replace", "BatchScope": "poll"}))
	var flow *runner.Flow
	afterPolls(r, func(n int) {
		switch n {
		case 1:
			r.Put("a", "1")
		case 4:
			r.Expect("out", map[string]string{"a": "1"})
			r.Put("a", "22")
		case 7:
			flow.Stop()
		}
	})
	if run := runUntilStopped(t, r, &flow); run.Files != 2 {
		t.Errorf("took %d files", run.Files)
	}
	r.Expect("out", map[string]string{"a": "22"})
}

func runUntilStopped(t *testing.T, r *Rig, flow **runner.Flow) state.Run {
	*flow, _ = r.Load()
	if err := (*flow).Open(); err != nil {
		t.Fatal(err)
	}
	defer (*flow).Close()
	run := (*flow).RunOnce(t.Context())[0]
	if run.Status != state.Stopped {
		t.Fatalf("the run was not stopped: %+v", run)
	}
	return run
}

func TestAStopEndsTheWait(t *testing.T) {
	r := New(t, nodes.Builtin())
	r.Chain("timer", poll(r, Settings{"PollingInterval": "1h", "PollingTimeout": "2h"}))
	var flow *runner.Flow
	afterPolls(r, func(int) { flow.Stop() })
	runUntilStopped(t, r, &flow)
}

func TestWaitsForMinFiles(t *testing.T) {
	r := New(t, nodes.Builtin())
	r.Chain("timer", poll(r, Settings{"PollingInterval": "1ms", "MinFiles": 3, "ExitOnFirstMatches": true}))
	afterPolls(r, func(n int) { r.Put(fmt.Sprint(n), "") })
	if run := r.MustRun(); run.Files != 3 {
		t.Errorf("took %d files", run.Files)
	}
}

func TestTimeout(t *testing.T) {
	for _, timeout := range []any{0, "20ms"} {
		r := New(t, nodes.Builtin())
		r.Chain("timer", poll(r, Settings{"PollingTimeout": timeout, "FailOnTimeout": true}))
		r.MustFail("no new file has come")
		r.Put("a", "")
		r.MustRun()
	}
}

func TestRefusedInsideAUnit(t *testing.T) {
	r := New(t, nodes.Builtin())
	r.Chain("timer", r.List(nil), poll(r, nil))
	if flow, problems := r.Load(); flow != nil || !strings.Contains(fmt.Sprint(problems), "inside a unit") {
		t.Errorf("got %v", problems)
	}
}
