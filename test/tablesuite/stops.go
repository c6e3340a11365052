package tablesuite

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/state"
)

// seam is a flow's state, which shows each write to a hook first.
type seam struct {
	state.Backend
	mu   sync.Mutex
	hook func(changes []state.Change, write func() error) error
}

func (s *seam) Write(changes []state.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hook(changes, func() error { return s.Backend.Write(changes) })
}

var errStopped = errors.New("the process has stopped")

func (x *Trial) must(err error) {
	x.T.Helper()
	if err != nil {
		x.T.Fatal(err)
	}
}

func (x *Trial) runThrough(hook func(changes []state.Change, write func() error) error) state.Run {
	x.T.Helper()
	flow, problems := x.Load()
	if flow == nil {
		x.T.Fatal(problems)
	}
	owned, err := state.Own(x.Options.DataDir, flow.Name())
	x.must(err)
	defer owned.Close()
	x.must(flow.OpenWith(&seam{Backend: owned, hook: hook}))
	defer flow.Close()
	return flow.RunOnce(x.T.Context())[0]
}

// RunAndThen runs the flow, and calls then when the journal has a commit and the database has not.
// If then returns an error, the run goes no further.
func (x *Trial) RunAndThen(then func() error) state.Run {
	x.T.Helper()
	once := sync.OnceValue(then)
	return x.runThrough(func(changes []state.Change, write func() error) error {
		err := write()
		if err == nil && slices.ContainsFunc(changes, func(c state.Change) bool { return c.Table == "journal" && c.Value != nil }) {
			return once()
		}
		return err
	})
}

// LeaveALoad stops a run with its load in the journal.
func (x *Trial) LeaveALoad() {
	x.T.Helper()
	if run := x.RunAndThen(func() error { return errStopped }); run.Status != state.Failed {
		x.T.Fatal("the run committed nothing")
	}
}

// stopAt runs the flow, and lets no write of state through from some point on: each write has one before
// it and one after. It reports whether the run came so far.
func (x *Trial) stopAt(point int) (stopped bool) {
	passed := 0
	x.runThrough(func(_ []state.Change, write func() error) error {
		passed += 2
		if passed-1 <= point {
			if err := write(); err != nil || passed <= point {
				return err
			}
		}
		stopped = true
		return errStopped
	})
	return stopped
}

// survivesStops stops a run at each point, which includes
// the instant between the database's commit and the journal's record of it.
func survivesStops(x *Trial) {
	x.Loads("id\nfirst\n")
	between := false
	for point, stopped := 0, true; stopped; point++ {
		x.Put("a.csv", fmt.Sprintf("id\na%d\n", point))
		x.Put("b.csv", fmt.Sprintf("id\nb%d\n", point))
		stopped = x.stopAt(point)
		want := fmt.Sprint(2*point + 3)
		loaded, left := x.Exec("SELECT count(*) FROM t") == want, len(x.Files(x.In))
		between = between || loaded && left > 0
		if !loaded && left == 0 {
			x.T.Fatalf("at point %d, the files went before their rows came", point)
		}
		x.MustRun()
		x.Expect(x.In, map[string]string{})
		x.Gives("SELECT count(*), count(DISTINCT id), (SELECT count(*) FROM flowrun_loads) FROM t", want+"|"+want+"|"+want)
	}
	if !between {
		x.T.Error("no stop fell between the database's commit and its record")
	}
}

func (x *Trial) refuseIDsOfOneLength() (undo func()) {
	add, remove := "CREATE UNIQUE INDEX blocker ON t (length(id))", "DROP INDEX blocker"
	if x.IsMySQL {
		add, remove = "ALTER TABLE t ADD blocker int AS (length(id)) UNIQUE", "ALTER TABLE t DROP blocker"
	}
	x.Exec(add)
	return func() { x.Exec(remove) }
}

func findsItsDatabase(x *Trial) {
	x.Loads("id\n1\n")
	x.Put("a.csv", "id\n2\n")
	x.LeaveALoad()
	x.Gives("SELECT id FROM t", "1")

	x.Writer["Database"] = "/other.db"
	x.MustFail("load 1 rows", "put its settings back")
	x.Writer["Database"] = x.Setting
	unblock := x.refuseIDsOfOneLength()
	x.MustFail("passed its trial", "flowrun state abandon")
	x.Expect(x.In, map[string]string{"a.csv": "id\n2\n"})

	unblock()
	x.Nodes[len(x.Nodes)-1].Disabled = true
	x.Chain("csvdecoder", Node("WriteTable", Settings{"Database": x.Setting, "Table": "renamed"}).As("renamed"))
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2")
	x.Expect(x.In, map[string]string{})
}

func replacesInOneTransaction(x *Trial) {
	x.Loads("id\nold\n")
	x.Writer["Mode"], x.Writer["BatchScope"] = "='Re' + 'place'", "readfile"
	x.Put("a.csv", "id\n1\n")
	x.Put("b.csv", "id\n\"never closed\n")
	x.MustFail("b.csv")
	x.Gives("SELECT id FROM t", "old")

	x.Put("b.csv", "id\n2\n")
	x.LeaveALoad()
	unblock := x.refuseIDsOfOneLength() // it admits the first load, and not the second
	x.MustFail("passed its trial")
	x.Gives("SELECT id FROM t", "old")
	unblock()
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2")
}
