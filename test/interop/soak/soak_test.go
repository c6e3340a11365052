//go:build interop && linux

package soak

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestMain(m *testing.M) { realbinary.Main(m) }

func size(short, full int) int {
	if os.Getenv("FLOWRUN_SOAK") == "full" {
		return full
	}
	return short
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openSSH starts a server, and returns it with a function that makes rigs whose connection
// "partner" reaches it and whose data folder is the same.
func openSSH(t *testing.T) (*realserver.Server, func() *Rig) {
	server, err := realserver.Start(realserver.OpenSSH)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	data := t.TempDir()
	return server, func() *Rig {
		rig := New(t, nodes.Builtin())
		rig.In, rig.Options.DataDir = server.Dir, data
		partner := Connection(server.Location)
		partner["Password"], partner["ClientCredentials"] = "", server.KeyFile
		rig.Connections["partner"] = partner
		return rig
	}
}

// command returns a function that prepares `flowrun run` on the rig's flow.
func command(t *testing.T, rig *Rig) func(flags ...string) *exec.Cmd {
	path := filepath.Join(t.TempDir(), "flow.json")
	must(t, os.WriteFile(path, rig.JSON(), 0o600))
	return func(flags ...string) *exec.Cmd {
		return exec.Command(realbinary.Path(t), append([]string{"run", path, "--data", rig.Options.DataDir}, flags...)...)
	}
}

// usage is what a process took.
type usage struct {
	wall, cpu time.Duration
	peakMiB   int64
}

func runOnce(t *testing.T, cmd *exec.Cmd) usage {
	t.Helper()
	// A direct child's peak would include this process's own, which it has until its exec.
	cmd = exec.Command("/usr/bin/time", append([]string{"--format", "\n%M"}, cmd.Args...)...)
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output[max(0, len(output)-3000):])
	}
	words := strings.Fields(string(output))
	peakKiB, err := strconv.ParseInt(words[len(words)-1], 10, 64)
	must(t, err)
	return usage{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peakKiB >> 10}
}

// tree returns how many files are under dir, and the space that they take.
func tree(t *testing.T, dir string) (files int, bytes int64) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil { // a running flow may have removed it
				files, bytes = files+1, bytes+info.Sys().(*syscall.Stat_t).Blocks*512
			}
		}
		return err
	}))
	return files, bytes
}
