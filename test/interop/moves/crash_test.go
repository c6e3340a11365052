//go:build interop && linux

package moves

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realbinary"
)

const name = "a.csv"

// move is a flow between two folders, whose every request and reply passes the test.
type move struct {
	t         *testing.T
	from, to  folder
	shell     realbinary.Shell
	arguments []string
	relays    map[string]*storetest.Relay

	mu        sync.Mutex
	onMessage func()
}

func (all servers) move(t *testing.T, from, to store.Protocol) *move {
	m := &move{t: t, from: all.folder(t, from), to: all.folder(t, to), relays: map[string]*storetest.Relay{}, onMessage: func() {}}
	m.shell, m.arguments = moveFlow(t, m.relayed(m.from), m.relayed(m.to), nil)
	return m
}

func (m *move) relayed(f folder) Settings {
	settings, l := f.settings(), f.Store.Location()
	if l.TransferProtocol == store.Local {
		return settings
	}
	if m.relays[l.Address()] == nil {
		m.relays[l.Address()] = storetest.NewRelay(m.t, l.Address())
		m.relays[l.Address()].Watch(func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.onMessage()
		})
	}
	if port := m.relays[l.Address()].Port(); f.Store.IsObjectStore() {
		settings["Endpoint"] = strings.Replace(l.Endpoint, l.Address(), l.RemoteHost+":"+strconv.Itoa(port), 1)
	} else {
		settings["Port"] = port
	}
	return settings
}

// run runs the flow, and calls before ahead of each message until that returns false.
func (m *move) run(before func(*realbinary.Process) bool) realbinary.Result {
	m.mu.Lock()
	process, goesOn := m.shell.Start(m.t, m.arguments...), before != nil
	m.onMessage = func() { goesOn = goesOn && before(process) }
	m.mu.Unlock()
	result := process.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	goesOn = false
	return result
}

// testCrashes tries each kind as a source and as a target. Local to Local sends nothing, and is left to test/crash.
func testCrashes(t *testing.T, all servers) {
	kinds := slices.Sorted(maps.Keys(all))
	for i, from := range kinds {
		for j, to := range kinds {
			if isFull() && (from != store.Local || to != store.Local) || j == (i+3)%len(kinds) || from == store.Azure && to == from {
				t.Run(fmt.Sprint(from, " to ", to), func(t *testing.T) {
					t.Parallel()
					all.move(t, from, to).crashAtEachMessage()
				})
			}
		}
	}
}

// crashAtEachMessage kills at each message from before the commit to the end of a run. Runs differ
// in their number of messages, so it finds both ends by trying.
func (m *move) crashAtEachMessage() {
	messages, kills, recoveries, tooEarly, tooLate := 0, 0, 0, 0, 0
	m.from.Put(m.t, name, []byte("first"))
	if result := m.run(func(*realbinary.Process) bool { messages++; return true }); result.Status != 0 {
		m.t.Fatal(result.Output())
	}
	must(m.t, m.to.Store.Remove(m.t.Context(), name))
	try := func(n int) {
		for _, readerTakes := range []bool{true, false} {
			killed, recovered, shown := m.crashAt(n, readerTakes)
			if killed {
				kills++
			} else {
				tooLate++
			}
			if recovered {
				recoveries++
			} else if killed && !shown {
				tooEarly++
			}
			if !shown || !isFull() {
				break
			}
		}
	}
	for n := messages; tooLate < 2; n++ {
		try(n)
	}
	tooEarly = 0
	for n := messages - 1; n > 0 && (tooEarly < 2 || recoveries == 0); n-- {
		try(n)
	}
	m.t.Logf("%d kills among %d messages; %d restarts found a step in the journal", kills, messages, recoveries)
	if recoveries == 0 {
		m.t.Error("no process was killed in the middle of its move")
	}
}

// crashAt moves a new file, with a kill that swallows the nth message, and then a restart.
func (m *move) crashAt(n int, readerTakes bool) (killed, recovered, shown bool) {
	t, content, left := m.t, fmt.Sprintln("the file that crashes at", n, readerTakes), n
	m.from.Put(t, name, []byte(content))
	first := m.run(func(process *realbinary.Process) bool {
		if left--; left == 0 {
			process.Signal(os.Kill)
			for _, relay := range m.relays {
				relay.Cut()
			}
		}
		return left > 0
	})
	source, inSource := m.from.read(name)
	target, shown := m.to.read(name)
	if first.Status > 0 || !inSource && !shown || inSource && source != content || shown && target != content {
		t.Fatalf("after a kill at message %d, the source has %q and the target %q:\n%s", n, source, target, first.Output())
	}
	want := []string{name}
	if shown && readerTakes {
		must(t, m.to.Store.Remove(t.Context(), name))
		want = nil
	}
	second := m.run(nil)
	for tries := 0; strings.Contains(second.Stderr, locked) && tries < 100; tries++ {
		second = m.run(nil)
	}
	target, stays := m.to.read(name)
	if from, to := m.from.names(), m.to.names(); second.Status != 0 || from != nil || !slices.Equal(to, want) || stays && target != content {
		t.Fatalf("after a kill at message %d and a restart, the source has %q and the target %q, want %q:\n%s", n, from, to, want, second.Output())
	}
	if stays {
		must(t, m.to.Store.Remove(t.Context(), name))
	}
	return first.Status < 0, strings.Contains(second.Stderr, "an earlier run committed"), shown
}

// testChangedSources replaces each kind of source at the moment when its copy shows.
func testChangedSources(t *testing.T, all servers) {
	for kind := range all {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			target := store.S3
			if kind == store.S3 {
				target = store.Azure
			}
			m := all.move(t, kind, target)
			m.from.Put(t, name, []byte("listed"))
			result := m.run(func(*realbinary.Process) bool {
				if _, err := m.to.Store.Stat(t.Context(), name); err != nil {
					return true
				}
				if err := m.from.Store.Upload(t.Context(), name, storetest.Source([]byte("a newer one")), -1); err != nil {
					t.Error(err)
				}
				return false
			})
			m.from.Holds(t, name, []byte("a newer one"))
			m.to.Holds(t, name, []byte("listed"))
			if result.Status != 0 || !strings.Contains(result.Stderr, "the file has changed") {
				t.Errorf("want a warning:\n%s", result.Output())
			}
		})
	}
}
