package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// spy has a setting of every type, and calls back with each value.
type spy struct {
	Output engine.Output[pins.NoInputData]

	Text   string `default:"plain"`
	Count  int    `max:"5"`
	Flag   bool
	Wait   time.Duration
	Name   expr.Template
	Mode   placement.IfExists
	Limit  *float64
	List   []string
	Labels map[string]string
	Parts  []struct {
		Width int `required:"true"`
	}
}

func spyRig(t testing.TB, see func(*spy, *engine.Call) error) *Rig {
	return New(t, nodes.Builtin().With(engine.Processor("Spy", "", func(s *spy, c *engine.Call, _ pins.Value) error { return see(s, c) })))
}

func TestAnySettingMayBeAnExpression(t *testing.T) {
	var got []string
	rig := spyRig(t, func(s *spy, c *engine.Call) error {
		got = append(got, fmt.Sprintln(s.Text, s.Count, s.Flag, s.Wait, s.Name.Expand(c.Names()), s.Mode, *s.Limit, s.List, s.Labels, s.Parts))
		return nil
	})
	rig.Options.Params = map[string]string{"Wait": "5m"}
	rig.Put("%DATE%.a", "1")
	rig.Put("=1+1.b", "22")
	rig.Chain("timer", rig.List(nil), Node("Spy", Settings{
		"text": "=File.Size > 1 ? File.FileName : nil", "COUNT": "=Run.Files", "Flag": "=Input.Size == 1", "Wait": "=Params.Wait",
		"Name": "=File.FileName + '/%EXT%'", "Mode": "=File.Size + 1", "Limit": "=File.Size / 2", "List": []string{"==a", "=File.FileName"},
		"Labels": map[string]string{"k": "=string(File.Size)"}, "Parts": Settings{"width": "=File.Size"},
	}))
	rig.MustRun()
	want := []string{
		"plain 1 true 5m0s %DATE%.a/.a 2 0.5 [=a %DATE%.a] map[k:1] [{1}]\n",
		"=1+1.b 2 false 5m0s =1+1.b/.b 3 1 [=a =1+1.b] map[k:2] [{2}]\n",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	rig.Nodes[2].Settings["COUNT"] = "=File.Size * 3"
	rig.MustFail(`node "spy"`, "=1+1.b", "Count", "at most 5")
}

func TestWiresFireInOrderAndADisabledNodeSilencesWhatOnlyItFeeds(t *testing.T) {
	var got []string
	rig := spyRig(t, func(s *spy, c *engine.Call) error {
		got = append(got, c.Node())
		return s.Output.Emit(pins.NoInputData{})
	})
	off := Node("Spy", nil).As("off")
	off.Disabled = true
	rig.Chain("timer", Node("Spy", nil).As("z"), Node("Spy", nil).As("shared"))
	rig.Chain("timer", off, Node("Spy", nil).As("silent"))
	rig.Wire("silent", "shared")
	rig.Chain("timer", Node("Spy", nil).As("a"))
	rig.MustRun()
	if want := []string{"z", "shared", "a"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPanicFailsTheRunAndRollsBack(t *testing.T) {
	rig := spyRig(t, func(*spy, *engine.Call) error { panic("oops") })
	rig.Put("a", "a")
	rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete"}), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/a"}))
	rig.Chain("readfile", Node("Spy", nil))
	rig.MustFail(`node "spy"`, "oops")
	rig.Expect("out", nil)
	rig.Expect(rig.In, map[string]string{"a": "a"})
}

func TestSecretsAreRedacted(t *testing.T) {
	rig := spyRig(t, func(s *spy, c *engine.Call) error {
		c.Log().Info("about "+s.Text, "value", s.Text)
		return errors.New("cannot use " + s.Text)
	})
	rig.Options.Secrets, _ = expr.LoadSecrets([]string{"FLOWRUN_SECRET_TOKEN=swordfish"}, "")
	rig.Chain("timer", Node("Spy", Settings{"Text": "='Bearer ' + Secrets.Token"}))
	if all := rig.MustFail("cannot use Bearer").Error + rig.Log(); strings.Contains(all, "swordfish") || !strings.Contains(all, "about Bearer") {
		t.Error(all)
	}
	rig.Nodes[1].Settings["Text"] = "=upper(Secrets.Token)"
	if all := rig.MustFail("cannot use").Error + rig.Log(); strings.Contains(all, "SWORDFISH") {
		t.Error(all)
	}
}

func open(t testing.TB, rig *Rig) *runner.Flow {
	flow, problems := rig.Load()
	if flow == nil {
		t.Fatal(problems)
	}
	if err := flow.Open(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { flow.Close() })
	return flow
}

func TestStopCommitsTheFileInHandAndAbortRollsItBack(t *testing.T) {
	for _, abort := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var flow *runner.Flow
		rig := spyRig(t, func(*spy, *engine.Call) error {
			if flow.Stop(); abort {
				cancel()
			}
			return nil
		})
		rig.Put("a", "a")
		rig.Put("b", "b")
		rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete"}), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%FILENAME%", "BatchScope": "collect"}))
		rig.Chain("readfile", Node("Spy", nil))
		rig.Chain("collect.Continue", Node("Log", Settings{"Message": "all done"}))
		flow = open(t, rig)
		run := flow.RunOnce(ctx)[0]
		status, out, left := state.Stopped, map[string]string{"a": "a"}, map[string]string{"b": "b"}
		if abort {
			out, left = nil, map[string]string{"a": "a", "b": "b"}
		}
		if run.Status != status || strings.Contains(rig.Log(), "all done") {
			t.Errorf("the run is %+v, want %s and no Continue", run, status)
		}
		rig.Expect("out", out)
		rig.Expect(rig.In, left)
		rig.Expect(".flowrun/flows/test/staging", nil)
	}
}

func TestAFailedRunDoesNotStopTheTimer(t *testing.T) {
	var flow *runner.Flow
	runs := 0
	rig := spyRig(t, func(*spy, *engine.Call) error {
		if runs++; runs == 3 {
			flow.Stop()
		}
		return errors.New("again")
	})
	rig.Nodes[0].Settings = Settings{"Interval": "1ms"}
	rig.Chain("timer", Node("Spy", nil))
	flow = open(t, rig)
	flow.Serve(t.Context())
	if runs != 3 {
		t.Errorf("the flow ran %d times, want 3", runs)
	}
}

// hopper runs measure with a function that makes one hop.
func hopper(t testing.TB, measure func(hop func())) {
	rig := spyRig(t, func(s *spy, _ *engine.Call) error {
		if s.Flag {
			measure(func() { _ = s.Output.Emit(pins.NoInputData{}) })
		}
		return nil
	})
	rig.Chain("timer", Node("Spy", Settings{"Flag": true}), Node("Spy", nil).As("next"))
	rig.MustRun()
}

func TestAHopAllocatesNothing(t *testing.T) {
	allocations := -1.0
	hopper(t, func(hop func()) { allocations = testing.AllocsPerRun(1000, hop) })
	if allocations != 0 {
		t.Errorf("a hop makes %v allocations", allocations)
	}
}

func BenchmarkHop(b *testing.B) {
	b.ReportAllocs()
	hopper(b, func(hop func()) {
		for b.Loop() {
			hop()
		}
	})
}
