package runflow_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
)

// A caller that is always overdue, as one with a silent host is, comes back the moment that its turn ends.
func TestCallersTakeTurns(t *testing.T) {
	const healthy = 12
	t.Chdir(t.TempDir())
	options := New(t, nodes.Builtin()).Options
	err := os.WriteFile("child.json", []byte(`{"Nodes": [{"Id": "timer", "Type": "Timer"}]}`), 0o666)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	var turns []string
	load := func(name string) *runner.Flow {
		own := options
		own.Observe = func(event host.Event) {
			if event.Flow == "child" && event.Kind == host.RunStarted {
				mu.Lock()
				turns = append(turns, name)
				mu.Unlock()
				if name == "silent" {
					time.Sleep(150 * time.Millisecond)
				}
			}
		}
		flow, problems := runner.Load(name+".json", []byte(`{"Nodes": [{"Id": "timer", "Type": "Timer"},
			{"Id": "call", "Type": "RunFlow", "Settings": {"Flow": "child.json"}}], "Wires": [{"From": "timer", "To": "call"}]}`), own)
		if flow == nil || flow.OpenWith(state.Memory()) != nil {
			t.Fatal(problems)
		}
		return flow
	}
	served, _ := runner.LoadFile("child.json", options)
	if err := served.OpenWith(state.Memory()); err != nil {
		t.Fatal(err)
	}
	options.Opened = func(string) *runner.Flow { return served }

	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	var background, callers sync.WaitGroup
	silent := load("silent")
	background.Go(func() {
		for ctx.Err() == nil {
			silent.RunOnce(ctx)
		}
	})
	for i := range healthy {
		flow := load(fmt.Sprint(i))
		callers.Go(func() {
			for range 3 {
				flow.RunOnce(ctx)
			}
		})
	}
	callers.Wait()
	stop()
	background.Wait()
	// Three rounds give it three turns. The rest allows for goroutines that a loaded machine is late to start.
	if got := strings.Count(strings.Join(turns, " "), "silent"); got > 8 || len(turns)-got != 3*healthy {
		t.Errorf("the silent caller had %d turns, and the others %d of %d", got, len(turns)-got, 3*healthy)
	}
}

func TestACallerCountsItsChildsFiles(t *testing.T) {
	r := newParent(t)
	r.Chain("timer", run("child.json", nil))
	if got := r.MustRun().TotalWithCalled(); got.Files != 1 || got.Bytes != 1 {
		t.Errorf("the caller's run has %d files and %d bytes, want 1 and 1", got.Files, got.Bytes)
	}
}
