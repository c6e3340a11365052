package identity

import (
	"bytes"
	"cmp"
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

// note lies beside a flow's state, and says what file the flow last ran from. Other flows can read it
// without opening that state.
type note struct {
	Name, File string
	Instance   string  `json:",omitempty"`
	Nodes      []*Node `json:"Members"`
}

const noteFile = "origin"

func readNote(flowDir string) (was note, ok bool) {
	text, err := os.ReadFile(filepath.Join(flowDir, noteFile))
	return was, err == nil && json.Unmarshal(text, &was) == nil
}

// saveNote does nothing for a flow that has no file, or whose state is not in the data folder.
func (f *Flow) saveNote() error {
	if info, _ := os.Stat(f.File); info == nil || f.ReadOnly {
		return nil
	}
	file, err := filepath.Abs(f.File)
	if err != nil {
		return err
	}
	text, _ := json.Marshal(note{f.Name, file, f.Instance, f.Nodes}) // only text
	path := filepath.Join(f.Dir, noteFile)
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	if err := os.WriteFile(path, text, 0o600); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkSharedName refuses a copy that was made for another partner and has kept the Name. With the
// original's receipts it would mix up the files that both partners call the same.
func (f *Flow) checkSharedName() error {
	was, _ := readNote(f.Dir)
	own, ownErr := os.Stat(f.File)
	file, err := os.Stat(was.File)
	remembers := func(n *Node) bool { return n.Account != "" && !n.Unused }
	isKnown := func(n *Node) bool {
		return remembers(n) && slices.ContainsFunc(was.Nodes, func(old *Node) bool { return old.Account == n.Account })
	}
	if errors.Join(ownErr, err) != nil || os.SameFile(own, file) || slices.ContainsFunc(f.Nodes, isKnown) ||
		!slices.ContainsFunc(f.Nodes, remembers) || !slices.ContainsFunc(was.Nodes, remembers) {
		return nil
	}
	if other, _ := flows.Read(was.File); other == nil || !slices.Contains(other.FlowNames(), f.Name) {
		return nil
	}
	return fmt.Errorf("%s is also named %q and takes its files from another server or account, so the two would mix up their receipts. "+
		"Give this flow a Name of its own; or, if it replaces that one, remove that file", was.File, f.Name)
}

// checkRenamedFlow refuses the first run of a flow that has a source of another one, whose file it has
// taken over or whose file is gone.
func (f *Flow) checkRenamedFlow() error {
	folder := filepath.Dir(f.Dir)
	others, _ := os.ReadDir(folder) // there may be none
	own, _ := os.Lstat(f.File)      // links to one file are flows of their own, named after the links
	for _, other := range others {
		was, ok := readNote(filepath.Join(folder, other.Name()))
		if !ok || was.Name == f.Name || slices.Contains(f.Siblings, was.Name) {
			continue
		}
		if f.Shared {
			was.File = filepath.Join(filepath.Dir(f.File), filepath.Base(was.File))
		}
		file, err := os.Lstat(was.File)
		gone, sameFile := errors.Is(err, fs.ErrNotExist), os.SameFile(file, own)
		for _, n := range f.Nodes {
			isFormerSelf := func(old *Node) bool { return f.mayContinue(n, old, was, sameFile) }
			if (sameFile || gone && n.Place != "") && slices.ContainsFunc(was.Nodes, isFormerSelf) {
				if err := f.checkFormerState(n, was); err != nil {
					return fmt.Errorf("%s: %w", n.ID, err)
				}
			}
		}
	}
	return nil
}

// mayContinue reports whether a node may be a former flow's node old.
func (f *Flow) mayContinue(n, old *Node, was note, sameFile bool) bool {
	switch {
	case old.Series != n.Series:
		return false
	case sameFile && was.Instance == "" && f.Instance != "":
		return true // turning literals into parameters often respells the place, so any instance may be the one
	case was.Instance != "" && f.Instance != "":
		return old.Resolved == n.Resolved
	}
	return old.Place == n.Place || cmp.Or(old.Resolved, old.Place) == n.Resolved
}

// checkFormerState refuses if the former flow's state is all that keeps a node from repeating something.
func (f *Flow) checkFormerState(n *Node, was note) error {
	if hasOwn, err := n.Memory.Exists(f.State); hasOwn || err != nil {
		return err
	}
	former, err := f.Visit(was.Name)
	if errors.Is(err, state.ErrNoState) {
		return nil
	} else if err != nil {
		return err
	}
	defer former.Close()
	steps, stepsErr := batch.PendingSteps(former)
	exists, err := n.Memory.Exists(former)
	afresh := n.Memory.Afresh
	if len(steps) > 0 {
		afresh = "give up that flow's pending steps with `flowrun state abandon`"
	} else if err = errors.Join(err, stepsErr); err != nil || !exists || n.Unused {
		return err
	}
	switch {
	case f.Instance == "":
		return fmt.Errorf("this flow seems to be %[1]q under a new name, and would repeat what that one has done. "+
			"To go on where it left off, set the flow's Name to %[1]q; its file can have any name. To start afresh, %[2]s", was.Name, afresh)
	case was.Instance == "":
		return fmt.Errorf("this has run as the flow %[1]q, and an instance would repeat what that has done. "+
			"Add %[2]q: %[1]q to the instance that is to go on where it left off. To start all of them afresh, %[3]s", was.Name, flows.StateNameKey, afresh)
	}
	return fmt.Errorf("this instance seems to be %[1]q under a new name, and would repeat what that one has done. "+
		"To go on where it left off, add %[2]q: %[1]q to its parameters. To start afresh, %[3]s", was.Name, flows.StateNameKey, afresh)
}
