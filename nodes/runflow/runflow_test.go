package runflow_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
)

func save(t *testing.T, name string, r *Rig) {
	content := strings.Replace(string(r.JSON()), `"Name": "test"`, `"Params": {"To": "out"}, "Name": "`+name+`"`, 1)
	if err := os.WriteFile(name+".json", []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

// newParent returns a rig beside which child.json copies new files to the folder Params.To.
func newParent(t *testing.T) *Rig {
	t.Chdir(t.TempDir())
	parent, child := New(t, nodes.Builtin()), New(t, nodes.Builtin())
	child.Put("a", "1")
	child.Chain("timer", child.List(Settings{"DeduplicateFiles": true, "MinFiles": 1}), Node("ReadFile", nil),
		Node("WriteFile", Settings{"Path": "=Params.To + '/%FILENAME%'"}))
	save(t, "child", child)
	return parent
}

func run(flow string, params Settings) FlowNode {
	return Node("RunFlow", Settings{"Flow": flow, "Params": params})
}

func TestTheChildCommitsByItself(t *testing.T) {
	for _, served := range []bool{false, true} {
		r := newParent(t)
		if served {
			child, _ := runner.LoadFile("child.json", r.Options)
			if err := child.Open(); err != nil {
				t.Fatal(err)
			}
			defer child.Close()
			r.Options.Opened = func(string) *runner.Flow { return child }
		}
		r.Chain("timer", run("child.json", Settings{"To": "eu"}))
		r.Chain("runflow.Continue", run("child.json", nil).As("again"))
		r.Chain("again.Failed", Node("Log", Settings{"Message": "alarm"}))
		r.MustFail("again", "the flow child failed", "MinFiles")
		r.Expect("eu", map[string]string{"a": "1"})
		if !strings.Contains(r.Log(), "alarm") {
			t.Error("Failed did not fire")
		}
	}
}

func TestAChildWaitsForARunElsewhere(t *testing.T) {
	r := newParent(t)
	r.Chain("timer", run("child.json", nil))
	options, started := r.Options, make(chan struct{})
	options.Observe = func(event host.Event) {
		if event.Kind == host.NodeStatus {
			close(started)
			for !strings.Contains(r.Log(), "waiting for") {
				time.Sleep(time.Millisecond)
			}
		}
	}
	other, _ := runner.LoadFile("child.json", options)
	if err := other.Open(); err != nil {
		t.Fatal(err)
	}
	go func() {
		other.RunOnce(t.Context())
		other.Close()
	}()
	<-started
	r.MustFail("MinFiles") // the other run has taken the file
	r.Expect("out", map[string]string{"a": "1"})
}

func TestAChildFollowsItsFlowToANewVersion(t *testing.T) {
	r := newParent(t)
	r.Chain("timer", run("child.json", nil))
	old, _ := runner.LoadFile("child.json", r.Options)
	current, _ := runner.LoadFile("child.json", r.Options)
	if err := errors.Join(old.Open(), old.Close(), current.Open()); err != nil {
		t.Fatal(err)
	}
	defer current.Close()
	next := old
	r.Options.Opened = func(string) (found *runner.Flow) {
		found, next = next, current
		return found
	}
	r.MustRun()
	r.Expect("out", map[string]string{"a": "1"})

	r.Options.Opened = nil
	r.MustFail("another process keeps the flow child")
}

func TestValidation(t *testing.T) {
	behindWriter := func(scope string) func(*Rig) {
		return func(r *Rig) {
			r.Chain("timer", r.List(nil), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/%FILENAME%", "BatchScope": scope}))
			r.Chain("writefile.Continue", run("child.json", nil))
		}
	}
	for want, build := range map[string]func(*Rig){
		"":                  behindWriter("list"),
		"inside a unit":     behindWriter(""),
		"missing.json":      func(r *Rig) { r.Chain("timer", run("missing.json", nil)) },
		"or below it":       func(r *Rig) { r.Chain("timer", run("../child.json", nil)) },
		"unknown parameter": func(r *Rig) { r.Chain("timer", run("child.json", Settings{"Too": "x"})) },
		"loop -> loop": func(r *Rig) {
			r.Chain("timer", run("loop.json", nil))
			save(t, "loop", r)
		},
	} {
		r := newParent(t)
		build(r)
		if flow, problems := r.Load(); (flow != nil) != (want == "") || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("want %q, got %v", want, problems)
		}
	}
}
