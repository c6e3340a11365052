//go:build interop && linux

package soak

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func fill(rig *Rig, count int) {
	for i := range count {
		rig.Put(fmt.Sprintf("orders-%07d.csv", i), fmt.Sprintf("id\n%d\n", i))
	}
}

func expectPeak(t *testing.T, what string, used usage, limitMiB int64) {
	t.Helper()
	t.Logf("%s: %v, %v of CPU, %d MiB", what, used.wall.Round(time.Millisecond), used.cpu.Round(time.Millisecond), used.peakMiB)
	if used.peakMiB >= limitMiB {
		t.Errorf("%s took %d MiB, want under %d", what, used.peakMiB, limitMiB)
	}
}

func TestSoakManyFiles(t *testing.T) {
	_, newRig := openSSH(t)
	rig, count := newRig(), size(5000, 1_000_000)
	fill(rig, count)
	rig.Chain("timer", rig.Collect(Settings{"Connection": "partner", "DeduplicateFiles": true}))
	flow := command(t, rig)
	expectPeak(t, fmt.Sprint(count, " files"), runOnce(t, flow("--once")), 500)
	expectPeak(t, "the same again", runOnce(t, flow("--once")), 500)
	if files, _ := tree(t, filepath.Join(rig.Options.DataDir, "inbound")); files != count {
		t.Errorf("%d files arrived, want %d", files, count)
	}
}

func TestSoakLargeFile(t *testing.T) {
	_, newRig := openSSH(t)
	rig, length := newRig(), int64(size(300_000_000, 10_000_000_000))
	source, err := os.Create(filepath.Join(rig.In, "large"))
	must(t, err)
	defer source.Close()
	const stride = 999_983 // it is sparse between marks that say where they are
	must(t, source.Truncate(length))
	for at := int64(0); at < length-20; at += stride {
		_, err := source.WriteAt(strconv.AppendInt(nil, at, 10), at)
		must(t, err)
	}
	rig.Chain("timer", rig.Collect(Settings{"Connection": "partner", "RemotePostProc": "Rename", "SettleSeconds": 0}))
	expectPeak(t, fmt.Sprint(length, " bytes"), runOnce(t, command(t, rig)("--once")), 150)
	if output, err := exec.Command("cmp", source.Name()+".processed", filepath.Join(rig.Options.DataDir, "inbound", "large")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestSoakLargeBatch(t *testing.T) {
	_, newRig := openSSH(t)
	rig, count := newRig(), size(5000, 200_000)
	fill(rig, count)
	rig.Chain("timer", rig.Collect(Settings{"Connection": "partner", "RemotePostProc": "Delete", "DeduplicateFiles": true}),
		Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Path": "/out/all.jsonl", "BatchScope": "collect"}))
	// A commit waits in memory, so this grows with the files: by at most 7 KiB for each.
	expectPeak(t, fmt.Sprint(count, " files in one commit"), runOnce(t, command(t, rig)("--once")), 150+int64(count)*7>>10)
	var want strings.Builder
	for i := range count {
		fmt.Fprintf(&want, `{"id":"%d"}`+"\n", i)
	}
	if rig.Files("out")["all.jsonl"] != want.String() {
		t.Error("the output does not hold each row once, in order")
	}
	rig.Expect(rig.In, nil)
}

// everyRunWorks is a flow that takes one file again in each run.
func everyRunWorks(t *testing.T) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Nodes[0].Settings = Settings{"Interval": "1ms"}
	rig.Put("a.csv", "id\n1\n")
	rig.Chain("timer", rig.Collect(Settings{"DeduplicateFiles": false}), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Path": "/out/a.jsonl", "IfExists": "Replace"}))
	return rig
}

// flat takes the highest values of each half of a test. Only the receipts grow once the first half has ended.
type flat struct{ memoryMiB, stateKiB [2]int64 }

func (f *flat) sample(t *testing.T, rig *Rig, half int, memoryMiB int64) {
	_, bytes := tree(t, filepath.Join(rig.Options.DataDir, ".flowrun"))
	f.memoryMiB[half], f.stateKiB[half] = max(f.memoryMiB[half], memoryMiB), max(f.stateKiB[half], bytes>>10)
}

// check allows for garbage and recent writes, which build up and are cleared in cycles.
func (f *flat) check(t *testing.T, runs int) {
	const receiptBytes = 600 // with its place in the queue for removal
	t.Logf("by halves: %v MiB of memory, %v KiB of state", f.memoryMiB, f.stateKiB)
	if f.memoryMiB[1] > f.memoryMiB[0]+24 || f.stateKiB[1] > f.stateKiB[0]+1<<10+int64(runs/2*receiptBytes>>10) {
		t.Error("it grows")
	}
}

func TestSoakRunsFromATimer(t *testing.T) {
	rig, runs := everyRunWorks(t), size(1000, 5000)
	process := command(t, rig)("--json")
	summaries, err := process.StdoutPipe()
	must(t, err)
	must(t, process.Start())
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	var growth flat
	lines := bufio.NewScanner(summaries)
	for run := range runs {
		if !lines.Scan() || !bytes.Contains(lines.Bytes(), []byte("succeeded")) {
			t.Fatalf("run %d gave %q", run, lines.Text())
		}
		if run%50 == 0 {
			var total, resident int64
			usage, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", process.Process.Pid))
			must(t, err)
			_, err = fmt.Sscan(string(usage), &total, &resident)
			must(t, err)
			growth.sample(t, rig, 2*run/runs, resident*int64(os.Getpagesize())>>20)
		}
	}
	growth.check(t, runs)
}

func TestSoakRunsFromProcesses(t *testing.T) {
	rig, runs := everyRunWorks(t), size(60, 5000)
	flow := command(t, rig)
	var growth flat
	var wall, cpu [5]time.Duration
	for run := range runs {
		used := runOnce(t, flow("--once"))
		wall[5*run/runs] += used.wall / time.Duration(runs/5)
		cpu[5*run/runs] += used.cpu / time.Duration(runs/5)
		growth.sample(t, rig, 2*run/runs, used.peakMiB)
	}
	t.Logf("a process, by fifths: %v, with %v of CPU", wall, cpu)
	growth.check(t, runs)
}
