package scheduler

import (
	"errors"
	"fmt"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// Rename gives the flow's file another id, and returns the flow, or its first instance, under that.
// What was paused stays so. The state goes along only if the file has a Name.
func (f *Flow) Rename(id string) (*Flow, error) {
	s := f.scheduler
	s.folderLock.Lock()
	defer s.folderLock.Unlock()
	if s.files[f.File] != f.source {
		return nil, s.notFound(f.File)
	}
	if err := s.vacate(id); err != nil {
		return nil, err
	}
	var formerlyPaused []string
	for _, flow := range f.source.flows {
		status := flow.Status()
		if status.Run != nil {
			return nil, conflictf("%s is in a run; rename it when that has ended, or stop it", flow.ID)
		}
		var like *fingerprint
		if status.Paused {
			like, formerlyPaused = &flow.fingerprint, append(formerlyPaused, flow.ID)
		}
		if err := s.markPaused(flows.QualifyName(id, flow.Instance), like); err != nil {
			return nil, err
		}
	}
	if err := s.root.Rename(fileOf(f.File), fileOf(id)); err != nil {
		return nil, fmt.Errorf("cannot rename %s: %w; check that flowrun may write to %s", fileOf(f.File), err, s.dir)
	}
	err := state.SyncDir(s.dir)
	for _, former := range formerlyPaused {
		err = errors.Join(err, s.markPaused(former, nil))
	}
	awaitHandOver(s.dropFile(f.source))
	renamed, loadErr := s.loadNew(id)
	return renamed, errors.Join(err, loadErr)
}
