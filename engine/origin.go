package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// origin is a note beside a flow's state, which says what file the flow last ran from.
type origin struct {
	Name, File string
	Members    []*member
}

const originFile = "origin"

func readOrigin(flowDir string) (was origin, ok bool) {
	note, err := os.ReadFile(filepath.Join(flowDir, originFile))
	return was, err == nil && json.Unmarshal(note, &was) == nil
}

// noteOrigin does nothing for a flow that has no file, or whose state is not in the data folder.
func (f *Flow) noteOrigin(members []*member) error {
	if info, _ := os.Stat(f.file.File); info == nil || f.sandbox.DropCommits {
		return nil
	}
	file, err := filepath.Abs(f.file.File)
	if err != nil {
		return err
	}
	note, _ := json.Marshal(origin{f.Name(), file, members}) // only text
	path := filepath.Join(f.ownDir(f.options.DataDir), originFile)
	if old, _ := os.ReadFile(path); bytes.Equal(old, note) {
		return nil
	}
	if err := os.WriteFile(path, note, 0o600); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// refuseNamesake refuses a copy that was made for another partner and has kept the Name. With the
// original's marks it would pass over every file that both partners call the same.
func (f *Flow) refuseNamesake(members []*member) error {
	was, _ := readOrigin(f.ownDir(f.options.DataDir))
	own, ownErr := os.Stat(f.file.File)
	file, err := os.Stat(was.File)
	remembers := func(m *member) bool { return m.Account != "" && !m.Unused }
	isKnown := func(m *member) bool {
		return remembers(m) && slices.ContainsFunc(was.Members, func(old *member) bool { return old.Account == m.Account })
	}
	if errors.Join(ownErr, err) != nil || os.SameFile(own, file) || slices.ContainsFunc(members, isKnown) ||
		!slices.ContainsFunc(members, remembers) || !slices.ContainsFunc(was.Members, remembers) {
		return nil
	}
	if other, _ := flows.Read(was.File); other == nil || other.Name != f.Name() {
		return nil
	}
	return fmt.Errorf("%s is also named %q and takes its files from another server or account, so the two would mix up their marks. "+
		"Give this flow a Name of its own; or, if it replaces that one, remove that file", was.File, f.Name())
}

// refuseRenamed refuses the first run of a flow that has a source of another one, whose file it has
// taken over or whose file is gone.
func (f *Flow) refuseRenamed(members []*member) error {
	folder := filepath.Dir(f.ownDir(f.options.DataDir))
	others, _ := os.ReadDir(folder) // there may be none
	own, _ := os.Lstat(f.file.File) // links to one file are flows of their own, named after the links
	for _, other := range others {
		was, ok := readOrigin(filepath.Join(folder, other.Name()))
		if !ok || was.Name == f.Name() {
			continue
		}
		if f.options.Shared != nil { // another worker may have its copy of the folder at another path
			was.File = filepath.Join(filepath.Dir(f.file.File), filepath.Base(was.File))
		}
		file, err := os.Lstat(was.File)
		gone := errors.Is(err, fs.ErrNotExist)
		for _, m := range members {
			if (os.SameFile(file, own) || gone && m.Place != "") && slices.ContainsFunc(was.Members, m.sameSource) {
				if err := f.refuseHeir(m, was); err != nil {
					return m.node.blame(err)
				}
			}
		}
	}
	return nil
}

// refuseHeir refuses if the former flow's state is all that keeps a node from repeating something.
func (f *Flow) refuseHeir(m *member, was origin) error {
	if hasOwn, err := hasRecords(f.state, m.memory.Table); hasOwn || err != nil {
		return err
	}
	former, err := f.visit(was.Name)
	if errors.Is(err, state.ErrNoState) {
		return nil
	} else if err != nil {
		return err
	}
	defer former.Close()
	steps, stepsErr := batch.PendingSteps(former)
	used, err := hasRecords(former, m.memory.Table)
	afresh := m.memory.Afresh
	if len(steps) > 0 {
		afresh = "give up that flow's pending steps with `flowrun state abandon`"
	} else if err = errors.Join(err, stepsErr); err != nil || !used || m.Unused {
		return err
	}
	return fmt.Errorf("this flow seems to be %[1]q under a new name, and would repeat what that one has done. "+
		"To go on where it left off, set the flow's Name to %[1]q; its file can have any name. To start afresh, %[2]s", was.Name, afresh)
}
