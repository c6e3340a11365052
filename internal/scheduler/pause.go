package scheduler

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/state"
)

// fingerprint is the content of a flow's pause marker. It lets the marker follow a renamed file.
type fingerprint struct{ Name, Logic string }

// SetPaused switches the flow's timers and uploads off or on. The current run goes on.
func (f *Flow) SetPaused(paused bool) error {
	f.scheduler.folderLock.Lock()
	defer f.scheduler.folderLock.Unlock()
	var like *fingerprint
	if paused {
		like = &f.fingerprint
	}
	if err := f.scheduler.markPaused(f.ID, like); err != nil {
		return err
	}
	f.change(func() {
		if f.paused != paused {
			f.paused = paused
			f.current.forgetMissedTimes() // a pause is no downtime
			f.restartTimers()
		}
	})
	return nil
}

// reloadPauses applies the markers that the cluster's other processes have written or removed.
func (s *Scheduler) reloadPauses() {
	marks, err := os.ReadDir(s.pausedFolder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return // the flows stay as they are
	}
	marked := map[string]bool{}
	for _, mark := range marks {
		marked[mark.Name()] = true
	}
	for _, f := range s.Flows() {
		if paused := marked[fileOf(f.ID)]; paused != f.paused { // which changes only under folderLock
			f.change(func() { f.paused = paused })
		}
	}
}

// updatePause brings a paused flow's mark up to date, and pauses a flow that is a paused one under a new
// file name. The caller holds folderLock.
func (f *Flow) updatePause(like fingerprint) {
	s := f.scheduler
	isFirstLoad := f.fingerprint == fingerprint{}
	f.fingerprint = like
	var err error
	if _, missing := os.Stat(s.pauseMarker(f.ID)); missing == nil {
		if readFingerprint(s.pauseMarker(f.ID)) != like {
			err = s.markPaused(f.ID, &like)
		}
	} else if isFirstLoad {
		if former := s.orphanedMarker(like); former != "" {
			f.change(func() { f.paused = true })
			if err = s.markPaused(f.ID, &like); err == nil {
				err = os.RemoveAll(former)
			}
		}
	}
	if err != nil {
		s.options.Log.Error("a flow is paused, but may not stay so", "flow", f.ID, "error", err)
	}
}

// passPauseToInstances pauses each instance of a file that was paused before it had any, as a new file is.
func (file *flowFile) passPauseToInstances() {
	s := file.scheduler
	if len(file.flows) == 0 || file.flows[0].Instance == "" || !s.isMarkedPaused(file.id) {
		return
	}
	var err error
	for _, f := range file.flows {
		f.change(func() { f.paused = true })
		err = errors.Join(err, s.markPaused(f.ID, &fingerprint{}))
	}
	if err == nil {
		err = s.markPaused(file.id, nil)
	}
	if err != nil {
		s.options.Log.Error("a flow is paused, but may not stay so", "file", fileOf(file.id), "error", err)
	}
}

func (s *Scheduler) isMarkedPaused(id string) bool {
	_, err := os.Stat(s.pauseMarker(id))
	return !errors.Is(err, fs.ErrNotExist)
}

// orphanedMarker returns the path of the mark of such a flow whose file or instance is gone, or "".
// If the Name has an owner, only its mark counts: any other is that of a copy.
func (s *Scheduler) orphanedMarker(like fingerprint) string {
	who, isOwned := s.owners.of(like.Name)
	marks, _ := os.ReadDir(s.pausedFolder()) // there may be none
	for _, mark := range marks {
		if (!isOwned || mark.Name() == fileOf(who.ID)) && s.isGone(mark.Name()) {
			path := filepath.Join(s.pausedFolder(), mark.Name())
			if was := readFingerprint(path); was.Name == like.Name || was.Logic == like.Logic {
				return path
			}
		}
	}
	return ""
}

// isGone reports whether the flow that a marker is named after has left the folder.
func (s *Scheduler) isGone(marker string) bool {
	if _, err := s.root.Lstat(marker); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	f, _ := s.Flow(strings.TrimSuffix(marker, ".json"))
	if f == nil {
		return true
	}
	_, err := s.root.Lstat(fileOf(f.File))
	return errors.Is(err, fs.ErrNotExist)
}

func readFingerprint(path string) (like fingerprint) {
	content, _ := os.ReadFile(path)
	_ = json.Unmarshal(content, &like) // an empty one is like no flow
	return like
}

func (s *Scheduler) pausedFolder() string {
	return filepath.Join(s.options.DataDir, ".flowrun", s.ofQueue("paused"))
}

// ofQueue names a file or a folder that each of a cluster's queues has for itself.
func (s *Scheduler) ofQueue(name string) string {
	if shared, ok := s.options.Shared.(Queued); ok && shared.Queue() != DefaultQueue {
		name += "-" + url.QueryEscape(shared.Queue())
	}
	return name
}

func (s *Scheduler) pauseMarker(id string) string { return filepath.Join(s.pausedFolder(), fileOf(id)) }

// markPaused records that a flow is paused or, if like is nil, that it is not.
func (s *Scheduler) markPaused(id string, like *fingerprint) (err error) {
	folder := s.pausedFolder()
	if err = os.MkdirAll(folder, 0o777); err == nil && like != nil {
		content, _ := json.Marshal(like) // only text
		err = os.WriteFile(s.pauseMarker(id), content, 0o600)
	} else if err == nil {
		err = os.RemoveAll(s.pauseMarker(id))
	}
	if err != nil {
		return fmt.Errorf("cannot record whether the flow is paused: %w", err)
	}
	return errors.Join(state.SyncDir(folder), state.SyncDir(filepath.Dir(folder)))
}
