package scheduler

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
)

// likeness is the content of the mark that a flow is paused. By it, the mark follows a renamed file.
type likeness struct{ Name, Logic string }

// SetPaused switches the flow's timers and uploads off or on. The run in hand goes on.
func (f *Flow) SetPaused(paused bool) error {
	f.scheduler.editing.Lock()
	defer f.scheduler.editing.Unlock()
	var like *likeness
	if paused {
		like = &f.like
	}
	if err := f.scheduler.markPaused(f.ID, like); err != nil {
		return err
	}
	f.change(func() {
		if f.paused != paused {
			f.paused = paused
			f.watch()
		}
	})
	return nil
}

// followPauses takes in what the cluster's other processes have marked.
func (s *Scheduler) followPauses() {
	marks, err := os.ReadDir(s.pausedFolder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return // the flows stay as they are
	}
	marked := map[string]bool{}
	for _, mark := range marks {
		marked[mark.Name()] = true
	}
	for _, f := range s.Flows() {
		if paused := marked[fileOf(f.ID)]; paused != f.paused { // which changes only under the editing lock
			f.change(func() { f.paused = paused })
		}
	}
}

// keepPause brings a paused flow's mark up to date, and pauses a flow that is a paused one under a new
// file name. It is for whoever holds the scheduler's editing lock.
func (f *Flow) keepPause(like likeness) {
	s := f.scheduler
	f.like = like
	var err error
	if _, missing := os.Stat(s.pausedMark(f.ID)); missing == nil {
		if readLikeness(s.pausedMark(f.ID)) != like {
			err = s.markPaused(f.ID, &like)
		}
	} else if f.inUse() == nil {
		if former := s.strayMark(like); former != "" {
			f.change(func() { f.paused = true })
			if err = s.markPaused(f.ID, &like); err == nil {
				err = os.RemoveAll(former)
			}
		}
	}
	if err != nil {
		s.options.Log.Error("a flow is paused, but may not stay so", "file", fileOf(f.ID), "error", err)
	}
}

// strayMark returns the path of the mark of such a flow whose file is gone, or "".
func (s *Scheduler) strayMark(like likeness) string {
	marks, _ := os.ReadDir(s.pausedFolder()) // there may be none
	for _, mark := range marks {
		if _, err := s.root.Lstat(mark.Name()); errors.Is(err, fs.ErrNotExist) {
			path := filepath.Join(s.pausedFolder(), mark.Name())
			if was := readLikeness(path); was.Name == like.Name || was.Logic == like.Logic {
				return path
			}
		}
	}
	return ""
}

func readLikeness(path string) (like likeness) {
	content, _ := os.ReadFile(path)
	_ = json.Unmarshal(content, &like) // an empty one is like no flow
	return like
}

func (s *Scheduler) pausedFolder() string {
	name := "paused"
	if shared, ok := s.options.Shared.(Queued); ok && shared.Queue() != DefaultQueue {
		name += "-" + url.QueryEscape(shared.Queue())
	}
	return filepath.Join(s.options.DataDir, ".flowrun", name)
}

func (s *Scheduler) pausedMark(id string) string { return filepath.Join(s.pausedFolder(), fileOf(id)) }

// markPaused records that a flow is paused or, if like is nil, that it is not.
func (s *Scheduler) markPaused(id string, like *likeness) (err error) {
	folder := s.pausedFolder()
	if err = os.MkdirAll(folder, 0o777); err == nil && like != nil {
		content, _ := json.Marshal(like) // only text
		err = os.WriteFile(s.pausedMark(id), content, 0o600)
	} else if err == nil {
		err = os.RemoveAll(s.pausedMark(id))
	}
	if err != nil {
		return fmt.Errorf("cannot record whether the flow is paused: %w", err)
	}
	return errors.Join(syncFolder(folder), syncFolder(filepath.Dir(folder)))
}
