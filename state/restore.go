package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// replacedFolder, in a flow's folder, keeps the state that the latest [Restore] has replaced.
const replacedFolder = "before-restore"

// Restore puts an export in the place of its flow's state in a data folder. A process may own the flow
// meanwhile: the state changes between two of its runs. State that is missing, empty or damaged always
// gives way, and other state only with replace.
func Restore(dataDir string, e *Exported, replace bool) error {
	dir := Dir(dataDir, e.Flow)
	if err := createFolder(dir, e.Flow); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(dir, ".restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft, err := Own(scratch, e.Flow)
	if err != nil {
		return err
	}
	if err := errors.Join(draft.Import(e, false), draft.Close()); err != nil {
		return err
	}

	unlock, err := lockBetweenRuns(dir)
	if err != nil {
		return err
	}
	defer unlock()
	current, err := openDisk(dir)
	if err == nil {
		err = errors.Join(New(current).checkReplaceable(replace), current.Close())
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		return err
	}
	return swapState(dir, Dir(scratch, e.Flow))
}

// lockBetweenRuns takes the lock of a flow's store, which its owner gives up on request unless it is in a run.
func lockBetweenRuns(dir string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(dir, storeLockFile))
	release := func() { _ = lock.Close() }
	locked := make(chan error, 1)
	go func() { locked <- lock.Lock() }() // a wait in the kernel gets its turn even between runs that follow closely
	for start := time.Now(); time.Since(start) < lockPatience; {
		if owner, err := dial(dir); err == nil {
			_, _ = owner.call(request{Verb: verbRelease}) // the lock shows whether that has worked
			owner.Close()
		}
		select {
		case err := <-locked:
			if err != nil {
				return nil, lockError(dir, err)
			}
			return release, nil
		case <-time.After(2 * lockRetry):
		}
	}
	go func() {
		if <-locked == nil {
			release()
		}
	}()
	return nil, fmt.Errorf("the flow is %w; try again when its run has ended, or stop it", ErrRunning)
}

// swapState moves the files of the state in draft into dir. The seal leaves first and arrives last, so
// a crash leaves damaged state, on which no flow runs, and never a mixture.
func swapState(dir, draft string) error {
	replaced := filepath.Join(dir, replacedFolder)
	if err := errors.Join(os.RemoveAll(replaced), os.Mkdir(replaced, 0o700)); err != nil {
		return err
	}
	move := func(from, to string, names ...string) error {
		for _, name := range names {
			err := os.Rename(filepath.Join(from, name), filepath.Join(to, name))
			if err == nil {
				err = SyncDir(dir)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	}
	if err := move(dir, replaced, sealFile, badgerFolder, stagedFile, migratingFile, summaryFile, namesFile); err != nil {
		return err
	}
	return move(draft, dir, badgerFolder, sealFile)
}
