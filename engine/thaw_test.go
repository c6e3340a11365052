package engine_test

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/batch"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
)

// succession is a cluster's state in which each lease ends the one before.
type succession struct {
	state.Shared
	state.Backend
	last *term
}

type term struct {
	turns
	epoch int64
	ctx   context.Context
	end   context.CancelFunc
}

func (s *succession) Visit(string) *state.Store { return state.New(s.Backend) }

func (s *succession) Take(ctx context.Context, _ string, _ state.Partition) (state.Lease, error) {
	next := &term{turns: turns{Backend: s.Backend}, epoch: 1}
	if s.last != nil {
		s.last.end()
		next.epoch += s.last.epoch
	}
	next.ctx, next.end = context.WithCancel(ctx)
	s.last = next
	return next, nil
}

func (t *term) Info() state.LeaseInfo    { return state.LeaseInfo{Epoch: t.epoch} }
func (t *term) Context() context.Context { return t.ctx }

func (t *term) Write(changes []state.Change) error {
	if t.ctx.Err() != nil {
		return state.ErrLeaseLost
	}
	return t.Backend.Write(changes)
}

// watched is the Local driver with a hook before each change. A request that the hook has let through arrives.
type watched struct {
	store.Driver
	before func(op, path string) error
}

func (d watched) Write(ctx context.Context, path string, r io.Reader, size int64) error {
	if err := d.before("write", path); err != nil {
		return err
	} else if ctx.Err() != nil {
		r = strings.NewReader("") // only its first request, which empties the file
	}
	return d.Driver.Write(context.WithoutCancel(ctx), path, r, size)
}

func (d watched) Rename(ctx context.Context, from, to string, replace bool) error {
	if err := d.before("rename", from); err != nil {
		return err
	}
	return d.Driver.Rename(context.WithoutCancel(ctx), from, to, replace)
}

func (d watched) Remove(ctx context.Context, path string) error {
	if err := d.before("remove", path); err != nil {
		return err
	}
	return d.Driver.Remove(ctx, path)
}

// watchedRig is a flow on a cluster, with the source file a.txt.
func watchedRig(t *testing.T, before func(op, path string) error) *Rig {
	registry := nodes.Builtin()
	registry.Drivers = maps.Clone(registry.Drivers)
	registry.Drivers[store.Local] = func(l store.Location, env store.Env) (store.Driver, error) {
		driver, err := local.New(l, env)
		return watched{driver, before}, err
	}
	rig := New(t, registry)
	rig.In, rig.Options.Shared = filepath.Join(rig.Options.DataDir, "in"), &succession{Backend: state.Memory()}
	rig.Put("a.txt", "whole")
	return rig
}

func copyThenDelete(rig *Rig) {
	rig.Chain("timer", rig.List(nil))
	rig.Chain("list.Files", Node("FileAction", Settings{"Action": "Copy",
		"Destination": Settings{"TransferProtocol": "Local", "RemotePath": filepath.Join(rig.Options.DataDir, "out")}}))
	rig.Chain("list.Files", Node("FileAction", Settings{"Action": "Delete", "MaxFilesToDelete": 1}).As("delete"))
}

// freezer holds the first caller of freeze until thaw, which waits for the end of that run.
type freezer struct {
	met            atomic.Bool
	frozen, thawed chan struct{}
	thaw           func()
}

func (f *freezer) freeze() {
	if !f.met.Swap(true) {
		close(f.frozen)
		<-f.thawed
	}
}

// start returns once a run is frozen.
func (f *freezer) start(t *testing.T, rig *Rig) {
	ended := make(chan struct{})
	f.frozen, f.thawed = make(chan struct{}), make(chan struct{})
	f.thaw = sync.OnceFunc(func() {
		close(f.thawed)
		<-ended
	})
	go func() {
		defer close(ended)
		rig.Run()
	}()
	select {
	case <-f.frozen:
	case <-ended:
		t.Fatalf("the run did not freeze:\n%s", rig.Log())
	}
}

func TestAThawedRunCannotCutItsSuccessorsCopyShort(t *testing.T) {
	var first freezer
	rig := watchedRig(t, func(op, path string) error {
		if temporary := batch.IsTemporary(filepath.Base(path)); temporary && op == "write" {
			first.freeze()
		} else if temporary && op == "rename" {
			first.thaw()
		}
		return nil
	})
	copyThenDelete(rig)
	first.start(t, rig)
	rig.MustRun()
	first.thaw()
	rig.Expect("out", map[string]string{"a.txt": "whole"})
	rig.Expect("in", nil)
}

func TestFailedCopiesDoNotPileUp(t *testing.T) {
	for _, refused := range []string{"rename", "rename remove"} {
		rig := watchedRig(t, func(op, path string) error {
			if strings.Contains(refused, op) && batch.IsTemporary(filepath.Base(path)) {
				return fs.ErrPermission
			}
			return nil
		})
		copyThenDelete(rig)
		if refused == "rename" { // the first run has no epoch, and so journals a name that has none
			rig.Options.Shared.(*succession).last = &term{epoch: -1, end: func() {}}
		}
		for range 3 {
			rig.MustFail("could not copy")
		}
		if left := rig.Files("out"); len(left) != strings.Count(refused, "remove") {
			t.Errorf("where %q is refused, three runs leave %v", refused, left)
		}
		refused = ""
		rig.MustRun()
		rig.Expect("out", map[string]string{"a.txt": "whole"})
		rig.Expect("in", nil)
	}
}

func TestAThawedRunStrandsNoFileThatItProbes(t *testing.T) {
	var first freezer
	rig := watchedRig(t, func(op, path string) error {
		if op == "rename" && filepath.Base(path) == "a.txt" {
			first.freeze()
		}
		return nil
	})
	rig.Chain("timer", rig.List(Settings{"ConfirmComplete": "Rename", "DeduplicateFiles": true}))
	first.start(t, rig)
	rig.MustRun()
	first.thaw()
	rig.Expect("in", map[string]string{"a.txt": "whole"})
}
