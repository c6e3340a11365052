package batch_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
)

// bench is what a flow's runs share.
type bench struct {
	batch.Config
	t    *testing.T
	done chan string
	// before is called as each step is tried, and can fail it.
	before func(name string) error
}

func newBench(t *testing.T) *bench {
	at := store.Defaults()
	at.TransferProtocol, at.RemotePath = store.Local, t.TempDir()
	data, err := store.Open(at, store.Drivers{store.Local: local.New}, store.Env{})
	must(t, err)
	b := &bench{t: t, done: make(chan string, 100), before: func(string) error { return nil }}
	b.Config = batch.Config{State: state.Memory(), Data: batch.Place{Store: data}, Staging: "staging",
		Find:   func(string) (batch.Place, error) { return b.Data, nil },
		Steps:  map[string]func() batch.Step{"note/1": func() batch.Step { return &note{bench: b} }},
		Redact: func(text string) string { return text }, Log: slog.New(slog.DiscardHandler)}
	return b
}

type note struct {
	Name  string
	bench *bench
}

func (*note) Kind() string      { return "note/1" }
func (*note) Place() string     { return "" }
func (n *note) String() string  { return "note " + n.Name }
func (n *note) Subject() string { return n.Name }

func (n *note) Do(context.Context, *batch.Attempt) error {
	err := n.bench.before(n.Name)
	if err == nil {
		n.bench.done <- n.Name
	}
	return err
}

func (b *bench) run(work func(batch.Coordinator) error) error {
	l := batch.NewCoordinator(b.t.Context(), b.Config)
	return l.Run(func() error { return work(l) })
}

func idle(batch.Coordinator) error { return nil }

// take stages a file's mark, its output and its removal in a unit, which ends as more says.
func (b *bench) take(l batch.Coordinator, name string, more func(*batch.Batch) error) error {
	return l.Within(batch.Unit, func(unit *batch.Batch) error {
		l.Set(state.Change{Table: "marks", Key: name, Value: []byte("taken")})
		l.Add(batch.Publish, &note{"publish " + name, b})
		l.Add(batch.Source, &note{"remove " + name, b})
		return more(unit)
	})
}

func well(*batch.Batch) error { return nil }

// expect checks the steps done since the last call.
func (b *bench) expect(want ...string) {
	b.t.Helper()
	var got []string
	for len(b.done) > 0 {
		got = append(got, <-b.done)
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("done: %q, want %q", got, want)
	}
}

func (b *bench) failOn(step string) {
	b.before = func(name string) error {
		if name == step {
			return errors.New("refused")
		}
		return nil
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustSay(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error %v lacks %q", err, text)
	}
}

func TestAGroupIsFlushedAfterASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		must(t, b.run(func(l batch.Coordinator) error {
			for _, name := range []string{"a", "b"} {
				b.expect()
				must(t, b.take(l, name, well))
				time.Sleep(600 * time.Millisecond)
			}
			b.expect("publish a", "publish b", "remove a", "remove b")
			return nil
		}))
	})
}

func TestLookupsSeeStagedAndQueuedCommits(t *testing.T) {
	b := newBench(t)
	must(t, b.run(func(l batch.Coordinator) error {
		look := func(when, name string, marked bool, pending int) {
			value, err := l.Get("marks", name)
			if steps := l.Pending("remove " + name); err != nil || (value != nil) != marked || len(steps) != pending {
				t.Errorf("%s: mark %q, pending %v, error %v", when, value, steps, err)
			}
		}
		must(t, b.take(l, "a", func(*batch.Batch) error { look("staged", "a", true, 1); return nil }))
		look("queued", "a", true, 1)
		b.before = func(string) error { look("journalled", "a", true, 1); return nil }
		must(t, l.Flush())
		look("done", "a", true, 0)
		mustSay(t, b.take(l, "b", func(*batch.Batch) error { return errors.New("bad") }), "bad")
		look("rolled back", "b", false, 0)
		return nil
	}))
}

type participant struct{ finish, abort func() }

func (p participant) Finish() error { p.finish(); return nil }
func (p participant) Abort()        { p.abort() }

func TestAParticipantsPanicRollsAllBack(t *testing.T) {
	b, aborted := newBench(t), false
	mustSay(t, b.run(func(l batch.Coordinator) error {
		return b.take(l, "a", func(unit *batch.Batch) error {
			unit.Join(1, participant{func() { panic("in Finish") }, func() { panic("in Abort") }})
			unit.Join(2, participant{func() { t.Error("a later participant finished") }, func() { aborted = true }})
			return nil
		})
	}), "in Finish")
	b.expect()
	if !aborted {
		t.Error("the later participant was not aborted")
	}
}

func TestAPanicInTheBackgroundFailsOnlyTheRun(t *testing.T) {
	b, undone := newBench(t), false
	mustSay(t, b.run(func(l batch.Coordinator) error {
		must(t, b.take(l, "a", well))
		return b.take(l, "b", func(*batch.Batch) error {
			l.Await(func() error { panic("in a wait") })
			l.Undo(func() { undone = true })
			return nil
		})
	}), "in a wait")
	if b.expect("publish a", "remove a"); !undone {
		t.Error("the commit was not rolled back")
	}

	b.before = func(string) error { panic("in a step") }
	mustSay(t, b.run(func(l batch.Coordinator) error { return b.take(l, "c", well) }), "in a step")
	b.failOn("")
	must(t, b.run(idle))
	b.expect("publish c", "remove c")
}

func TestAFailedPublishGoesFirstNextTime(t *testing.T) {
	b := newBench(t)
	b.failOn("publish b")
	err := b.run(func(l batch.Coordinator) error {
		return errors.Join(b.take(l, "a", well), b.take(l, "b", well), b.take(l, "c", well))
	})
	if !errors.As(err, new(*batch.CommitError)) {
		t.Errorf("%v is no CommitError", err)
	}
	b.expect("publish a", "remove a")
	takeD := func(l batch.Coordinator) error { return b.take(l, "d", well) }
	mustSay(t, b.run(takeD), "could not note publish b")
	b.expect()
	b.failOn("")
	must(t, b.run(takeD))
	b.expect("publish b", "publish c", "remove b", "remove c", "publish d", "remove d")
}

func TestAFailureAfterAUnitsEndIsNotThatFilesAlone(t *testing.T) {
	b := newBench(t)
	mustSay(t, b.run(func(l batch.Coordinator) error {
		_ = b.take(l, "a", func(unit *batch.Batch) error {
			unit.After(func() error { return errors.New("too late") })
			return nil
		})
		return nil // as a source does that carries on
	}), "too late")
	b.expect("publish a", "remove a")
}

func TestAStepOfAnUnknownKindStopsTheRunAndIsKept(t *testing.T) {
	b := newBench(t)
	b.failOn("remove a")
	must(t, b.run(func(l batch.Coordinator) error { return b.take(l, "a", well) }))
	known := b.Steps
	b.Steps = nil
	mustSay(t, b.run(func(l batch.Coordinator) error { return b.take(l, "b", well) }), `"note/1"`)
	b.Steps = known
	b.failOn("")
	must(t, b.run(idle))
	b.expect("publish a", "remove a")
}

func TestAbandonGivesUpOneCommit(t *testing.T) {
	b := newBench(t)
	b.failOn("publish a")
	mustSay(t, b.run(func(l batch.Coordinator) error { return errors.Join(b.take(l, "a", well), b.take(l, "b", well)) }), "refused")
	steps, err := batch.PendingSteps(b.State)
	if err != nil || len(steps) != 4 || steps[0].Attempts != 1 || steps[0].LastError != "refused" {
		t.Fatalf("pending: %+v, %v", steps, err)
	}
	for _, want := range []int{2, 0} {
		if n, err := batch.Abandon(b.State, steps[0].Commit); n != want || err != nil {
			t.Errorf("abandoned %d steps, want %d; %v", n, want, err)
		}
	}
	must(t, b.run(idle))
	b.expect("publish b", "remove b")
}

func TestWriteNowOutlivesARollbackAndSparesTheJournal(t *testing.T) {
	b := newBench(t)
	mustSay(t, b.run(func(l batch.Coordinator) error {
		must(t, l.WriteNow(state.Change{Table: "own", Key: "a", Value: []byte("kept")}))
		return l.WriteNow(state.Change{Table: state.Journal, Key: "a"})
	}), "is the engine's")
	if value, err := b.State.Get("own", "a"); string(value) != "kept" {
		t.Errorf("the state has %q (error: %v)", value, err)
	}
}
