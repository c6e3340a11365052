package scheduler

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// Revision returns a digest of a file's content. It is salted, so that no password in the file can be guessed from it.
func (s *Scheduler) Revision(content []byte) string {
	sum := sha256.Sum256(append([]byte(s.salt), content...))
	return hex.EncodeToString(sum[:12])
}

// mayHaveChanged compares the file with the last look at it. The caller holds folderLock.
func (file *flowFile) mayHaveChanged() bool {
	info, err := file.scheduler.root.Stat(fileOf(file.id))
	was := file.seen
	file.seen = info
	return err != nil || was == nil || !os.SameFile(was, info) || was.Size() != info.Size() || !was.ModTime().Equal(info.ModTime()) ||
		time.Since(info.ModTime()).Abs() < 3*scanInterval || // a coarse clock may hide a second change
		file.retryDue()
}

func (file *flowFile) read() ([]byte, error) { return file.scheduler.readFile(file.id) }

func (s *Scheduler) readFile(id string) ([]byte, error) {
	if info, err := s.root.Stat(fileOf(id)); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	file, err := s.root.Open(fileOf(id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, flows.MaxFileSize+1))
}

// reload reads the flow's file again, unless that has been taken out meanwhile. The caller holds folderLock.
func (f *Flow) reload() ([]byte, error) {
	if f.scheduler.files[f.File] != f.source || f.scheduler.closing() {
		return f.source.read()
	}
	return f.source.reload()
}

// Read returns the flow's file as it is now, with its revision. The content is nil if it cannot be
// read; the flow's status says why.
func (f *Flow) Read() (content []byte, revision string) {
	f.scheduler.folderLock.Lock()
	defer f.scheduler.folderLock.Unlock()
	content, _ = f.reload()
	return content, f.scheduler.Revision(content)
}

// Missing returns ErrNotFound if the flow's file has gone. The flow itself stays for a scan or two.
func (f *Flow) Missing() error {
	if _, err := f.scheduler.root.Lstat(fileOf(f.File)); errors.Is(err, fs.ErrNotExist) {
		return f.scheduler.notFound(f.File)
	}
	return nil
}

// Create adds a paused flow, and returns it or its first instance.
func (s *Scheduler) Create(id string, content []byte) (*Flow, error) {
	s.folderLock.Lock()
	defer s.folderLock.Unlock()
	if err := s.vacate(id); err != nil {
		return nil, err
	}
	if err := s.markPaused(id, &fingerprint{}); err != nil {
		return nil, err
	}
	if err := s.write(fileOf(id), content, func() error { return nil }); err != nil {
		return nil, err
	}
	return s.loadNew(id)
}

// vacate makes sure that a new file can have an id. The caller holds folderLock.
func (s *Scheduler) vacate(id string) error {
	_, err := s.root.Lstat(fileOf(id))
	if gone := s.files[id]; gone != nil && errors.Is(err, fs.ErrNotExist) {
		awaitHandOver(s.dropFile(gone))
	}
	for _, f := range s.Flows() {
		if strings.EqualFold(f.File, id) { // some file systems would take the two for one
			err = nil
		}
	}
	if err == nil {
		return conflictf("there is a flow %q already; choose another name", id)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if s.closing() {
		return errStopping
	}
	return nil
}

// loadNew returns the first flow of a file that has just got its id. The caller holds folderLock.
func (s *Scheduler) loadNew(id string) (*Flow, error) {
	file := s.getOrAddFile(id)
	if _, err := file.reload(); err != nil {
		return nil, err
	} else if len(file.flows) == 0 {
		return nil, conflictf("another file has taken the id %q", id)
	}
	return file.flows[0], nil
}

// Save replaces the flow's file with what edit makes of it, unless it no longer has this revision.
func (f *Flow) Save(revision string, edit func(content []byte) ([]byte, error)) error {
	f.scheduler.folderLock.Lock()
	defer f.scheduler.folderLock.Unlock()
	content, err := f.readRevision(revision)
	if err != nil {
		return err
	}
	edited, err := edit(content)
	if err != nil {
		return err
	}
	f.source.noteSave(edited)
	if string(edited) == string(content) {
		return nil
	}
	unchanged := func() error {
		_, err := f.readRevision(revision)
		return err
	}
	if err := f.scheduler.write(fileOf(f.File), edited, unchanged); err != nil {
		return err
	}
	_, err = f.reload()
	return err
}

func (f *Flow) readRevision(revision string) ([]byte, error) {
	content, err := f.source.read()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.scheduler.notFound(f.File)
	} else if err == nil && f.scheduler.Revision(content) != revision {
		return nil, conflictf("someone else has changed %s since you loaded it; load it again, and repeat your changes", fileOf(f.File))
	}
	return content, err
}

// Delete removes the flow's file, with all its instances, if it has this revision or none is given. It returns once the
// current file has committed.
func (f *Flow) Delete(revision string) error {
	ends, err := f.remove(revision)
	for _, ended := range ends {
		<-ended
	}
	return err
}

func (f *Flow) remove(revision string) (ends []<-chan struct{}, err error) {
	s := f.scheduler
	s.folderLock.Lock()
	defer s.folderLock.Unlock()
	if s.files[f.File] != f.source {
		return nil, s.notFound(f.File)
	}
	if revision != "" {
		if _, err := f.readRevision(revision); err != nil {
			return nil, err
		}
	}
	if err := s.root.Remove(fileOf(f.File)); err != nil {
		return nil, err
	}
	// The mark that it is paused stays, in case the file comes back from version control.
	return s.dropFile(f.source), state.SyncDir(s.dir)
}

// write replaces a file in one step, and keeps its mode and any link to it. A new one is private,
// as it may hold a password. allow is asked just before the rename, since a text editor takes no lock and syncing can take seconds.
func (s *Scheduler) write(name string, content []byte, allow func() error) error {
	mode := fs.FileMode(0o600)
	if info, err := s.root.Stat(name); err == nil {
		mode = info.Mode().Perm()
		if name, err = s.resolveLinks(name); err != nil {
			return err
		}
	}
	draft := filepath.Join(filepath.Dir(name), batch.Temporary(rand.Text()))
	file, err := s.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		_, err = file.Write(content)
		if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err == nil {
			if refused := allow(); refused != nil {
				return errors.Join(refused, s.root.Remove(draft))
			}
			err = s.root.Rename(draft, name)
		}
	}
	if err != nil {
		_ = s.root.Remove(draft) // if it was made at all
		return fmt.Errorf("cannot save %s: %w; check that flowrun may write to %s", name, err, s.dir)
	}
	return state.SyncDir(filepath.Join(s.dir, filepath.Dir(name)))
}

// resolveLinks returns the path, in the folder, of the file that a name leads to.
func (s *Scheduler) resolveLinks(name string) (string, error) {
	dir, err := filepath.EvalSymlinks(s.dir)
	if err == nil {
		name, err = filepath.EvalSymlinks(filepath.Join(dir, name))
	}
	if err != nil {
		return "", err
	}
	return filepath.Rel(dir, name)
}
