package scheduler

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
)

// handTimer is a timer that hands the test its way to come due.
type handTimer struct {
	Output engine.Output[pins.NoInputData] `doc:"Never fires."`
}

var handTimers = make(chan func())

func (*handTimer) Repeats() bool                 { return true }
func (*handTimer) Next(_, _ time.Time) time.Time { return time.Time{} }

func (*handTimer) Watch(ctx context.Context, fire func()) {
	handTimers <- fire
	<-ctx.Done()
}

func TestStopIsNotUndoneByAnOverdueTimer(t *testing.T) {
	dir, starts := t.TempDir(), make(chan string, 2)
	untilStopped := engine.Trigger("Hand", "Runs until it is stopped.", func(_ *handTimer, c *engine.Call) error {
		starts <- c.Node()
		<-c.Stopping()
		return engine.ErrStopped
	})
	if err := os.WriteFile(filepath.Join(dir, "slow.json"), []byte(`{"Nodes": [{"Id": "a", "Type": "Hand"}, {"Id": "b", "Type": "Hand"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), dir, runner.Options{Registry: nodes.Builtin().With(untilStopped),
		Options: host.Options{DataDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	f := s.Flows()[0]
	if status := f.Status(); !status.Scheduled {
		t.Fatalf("the flow has no timers: %v", status.Problems)
	}
	fireOne, fireOther := <-handTimers, <-handTimers

	fireOne()
	first := <-starts
	fireOther()
	if err := f.Stop(false); err != nil {
		t.Fatal(err)
	}
	for f.Status().State != "idle" && len(starts) == 0 {
		time.Sleep(time.Millisecond)
	}
	for len(starts) == 0 {
		fireOne()
		time.Sleep(time.Millisecond)
	}
	if second := <-starts; second != first {
		t.Errorf("the timer %s, which came due during the stopped run, has started one", second)
	}
}
