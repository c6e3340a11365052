package tablesuite

import (
	"os"
	"path/filepath"

	"github.com/flowrun/flowrun/state"
)

// keepState copies the flow's state as a backup would, and returns what puts the copy back.
func (x *Trial) keepState() (restore func()) {
	x.MustRun()
	names, err := state.Flows(x.Options.DataDir)
	x.must(err)
	dir, kept := state.Dir(x.Options.DataDir, names[0]), filepath.Join(x.T.TempDir(), "state")
	x.must(os.CopyFS(kept, os.DirFS(dir)))
	return func() {
		x.must(os.RemoveAll(dir))
		x.must(os.CopyFS(dir, os.DirFS(kept)))
	}
}

func loadsOnceAfterRestore(x *Trial) {
	delete(x.Source, "RemotePostProc")
	beforeAnyLoad := x.keepState()
	x.Put("b.csv", "id\n1\n")
	afterOneLoad := x.keepState()
	x.Put("c.csv", "id\n2\n")
	x.Put("d.csv", "id\n3\n")
	x.MustRun()

	// A new file commits first, and the others come in later runs.
	afterOneLoad()
	x.Put("a.csv", "id\n4\n")
	x.Source["MaxFiles"], x.Source["OrderBy"] = 1, "Name"
	for range 3 {
		x.MustRun()
	}
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2", "3", "4")

	// One load now has known files, a changed one and a new one.
	beforeAnyLoad()
	delete(x.Source, "MaxFiles")
	x.Writer["BatchScope"] = "collect"
	x.Put("c.csv", "id\n55\n")
	x.Put("e.csv", "id\n6\n")
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2", "3", "4", "55", "6")
	x.Gives("SELECT source, row_count FROM flowrun_loads ORDER BY id DESC LIMIT 1", "c.csv, e.csv|2")

	// A repeat that the user asks for is still made.
	x.Source["DeduplicateFiles"], x.Source["FileNamePattern"] = false, "b.csv"
	x.MustRun()
	x.Gives("SELECT count(*) FROM t WHERE id = '1'", "2")
}

func replacesRightlyAfterRestore(x *Trial) {
	delete(x.Source, "RemotePostProc")
	x.Writer["Mode"] = "Replace"
	restore := x.keepState()
	x.Put("monday.csv", "id\n1\n")
	x.MustRun()
	x.Put("tuesday-1.csv", "id\n2\n")
	x.Put("tuesday-2.csv", "id\n3\n")
	x.MustRun()

	restore()
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "2", "3")
	x.Gives("SELECT count(*) FROM flowrun_loads", "2")

	restore()
	x.Put("tuesday-2.csv", "id\n44\n")
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "2", "44")
}

func upgradesTheLoadsTable(x *Trial) {
	delete(x.Source, "RemotePostProc")
	x.Loads("id\n1\n")
	x.Exec("ALTER TABLE flowrun_loads DROP COLUMN files")
	restore := x.keepState()
	x.Put("b.csv", "id\n2\n")
	x.MustRun()
	restore()
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2")
}
