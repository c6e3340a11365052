package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
)

// turns is a cluster's state for one run at a time, each of which gets the partition next.
type turns struct {
	state.Shared
	state.Backend
	next state.Partition
	// onScan is called before a table is read.
	onScan func(state.Table)
	lost   error
}

func (c *turns) Visit(string) *state.Store { return state.New(c.Backend) }
func (c *turns) Take(context.Context, string, state.Partition) (state.Lease, error) {
	return c, nil
}
func (c *turns) Info() state.LeaseInfo   { return state.LeaseInfo{Partition: c.next, Epoch: 1} }
func (*turns) Context() context.Context  { return context.Background() }
func (*turns) Stopping() <-chan struct{} { return nil }
func (*turns) Show(string, any)          {}
func (c *turns) Lost() error             { return c.lost }

func (c *turns) Scan(table state.Table, prefix string, visit func(string, []byte) bool) error {
	if c.onScan != nil {
		c.onScan(table)
	}
	return c.Backend.Scan(table, prefix, visit)
}

func (c *turns) Write(changes []state.Change) error {
	if c.lost != nil {
		return c.lost
	}
	return c.Backend.Write(changes)
}

// byName is a cluster's state for several flows.
type byName struct {
	state.Shared
	flows map[string]*turns
}

func (c byName) of(flow string) *turns {
	if c.flows[flow] == nil {
		c.flows[flow] = &turns{Backend: state.Memory()}
	}
	return c.flows[flow]
}

func (c byName) Visit(flow string) *state.Store { return c.of(flow).Visit(flow) }
func (c byName) Take(_ context.Context, flow string, _ state.Partition) (state.Lease, error) {
	return c.of(flow), nil
}

func copying(t *testing.T, source Settings) *Rig {
	rig := New(t, nodes.Builtin())
	rig.In = filepath.Join(rig.Options.DataDir, "in")
	rig.Chain("timer", rig.Collect(source), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	return rig
}

func TestPartitionsTakeEachFileOnceAndShareTheirMarks(t *testing.T) {
	rig, want := copying(t, Settings{"Partitions": 3, "DeduplicateFiles": true, "ForgetWhenGone": true}), map[string]string{}
	for i := range 40 {
		name := fmt.Sprintf("%d.txt", i)
		rig.Put(name, name)
		want[name] = name
	}
	if run := rig.MustRun(); run.Files != 40 {
		t.Fatalf("a single machine took %d of 40 files", run.Files)
	}
	if err := os.RemoveAll(filepath.Join(rig.Options.DataDir, "out")); err != nil {
		t.Fatal(err)
	}

	cluster := &turns{Backend: state.Memory()}
	rig.Options.Shared = cluster
	for _, of := range []int{3, 2, 0} {
		for number := min(of, 1); number <= of; number++ {
			cluster.next = state.Partition{Number: number, Of: of}
			if run := rig.MustRun(); (run.Files > 0) != (of == 3) || run.Files > 25 || run.Partition != number {
				t.Errorf("partition %d of %d: %+v", number, of, run)
			}
		}
	}
	rig.Expect("out", want)
}

func TestAThawedRunLeavesItsSuccessorsStagedFiles(t *testing.T) {
	rig, cluster := copying(t, Settings{"DeduplicateFiles": true}), &turns{Backend: state.Memory()}
	rig.Options.Shared = cluster
	rig.Put("a.txt", "a")
	rig.MustRun()
	folders, _ := filepath.Glob(filepath.Join(state.ClusterDir(rig.Options.DataDir), "*"))
	staged := filepath.Join(folders[0], "staging", ".flowrun-successor-1.tmp")
	cluster.onScan = func(table state.Table) {
		if table == state.Staging { // the run has read the journal, and is frozen here
			cluster.lost = errors.Join(state.ErrLeaseLost, os.WriteFile(staged, nil, 0o600))
		}
	}
	rig.MustFail("lease")
	if _, err := os.Stat(staged); err != nil {
		t.Errorf("the successor's file is gone: %v", err)
	}
	cluster.onScan, cluster.lost = nil, nil
	rig.MustRun()
	if _, err := os.Stat(staged); err == nil {
		t.Error("a run that holds the lease left an orphan")
	}
}

func TestWhatPartitionsCannotDoIsRefused(t *testing.T) {
	write := func(more Settings) FlowNode {
		more["Path"] = "/more/%FILENAME%"
		return Node("WriteFile", more).As("more")
	}
	read, csv := Node("ReadFile", nil).As("read"), Node("CsvDecoder", nil)
	for _, c := range []struct {
		source Settings
		from   string
		nodes  []FlowNode
		want   string
	}{
		{from: "collect.Failed", nodes: []FlowNode{Node("Log", nil)}},
		{from: "collect", nodes: []FlowNode{read, csv, Node("WriteTable", nil)}},
		{from: "collect.Files", nodes: []FlowNode{Node("FileAction", Settings{"Action": "Move", "Destination": Settings{"RemotePath": "file:///archive"}})}},
		{source: Settings{"MaxFiles": 5}, want: "MaxFiles: this needs all"},
		{source: Settings{"MinFiles": "=Run.Files"}, want: "MinFiles: this needs all"},
		{source: Settings{"OrderBy": "Modified"}, want: "OrderBy: this needs all"},
		{source: Settings{"DeduplicateBy": "Content"}, want: "DeduplicateBy: this needs all"},
		{source: Settings{"DeduplicateBy": "Name"}, want: "DeduplicateBy: this needs all"},
		{source: Settings{"FlattenFolders": true}, want: "one name"},
		{source: Settings{"LocalNameTemplate": "%BASENAME%"}, want: "one name"},
		{from: "collect", nodes: []FlowNode{read, write(Settings{"BatchScope": "collect"})}, want: "gathers a whole run"},
		{from: "collect", nodes: []FlowNode{Node("Zip", nil), write(Settings{})}, want: "gathers a whole run"},
		{from: "collect", nodes: []FlowNode{read, csv, Node("WriteTable", Settings{"Mode": "Replace"})}, want: "gathers a whole run"},
		{from: "collect", nodes: []FlowNode{read, write(Settings{"IfExists": "Replace"})}, want: "overwrite"},
		{from: "collect", nodes: []FlowNode{read, csv, Node("Bookmark", Settings{"Field": "id"})}, want: "a bookmark"},
		{from: "collect.Continue", nodes: []FlowNode{Node("Log", nil)}, want: "set this node off"},
		{from: "timer", nodes: []FlowNode{Node("Log", nil)}, want: "set this node off"},
		{from: "timer", nodes: []FlowNode{Node("ListFiles", nil)}, want: "a flow of its own"},
		{from: "collect.Files", nodes: []FlowNode{Node("FileAction", Settings{"Action": "Delete", "MaxFilesToDelete": 9})}, want: "MaxFilesToDelete: this counts"},
	} {
		source := Settings{"Partitions": 2, "DeduplicateFiles": true}
		for name, value := range c.source {
			source[name] = value
		}
		rig := copying(t, source)
		rig.Chain(c.from, c.nodes...)
		if flow, problems := rig.Load(); (flow == nil) != (c.want != "") || !strings.Contains(fmt.Sprint(problems), c.want) {
			t.Errorf("%v %v: got %v, want %q", c.source, c.nodes, problems, c.want)
		}
	}
}

func TestWhatOnlyOneMachineHasIsRefusedOnACluster(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Options.Shared = &turns{Backend: state.Memory()}
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteTable", nil))
	_, problems := rig.Load()
	for _, want := range []string{"has to lie in the data folder", "SQLite"} {
		if !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("got %v, want %q", problems, want)
		}
	}
}
