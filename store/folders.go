package store

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/singleflight"
)

// folders tracks the folders that a Store creates.
type folders struct {
	making singleflight.Group

	mu       sync.Mutex
	made     int
	unsynced map[string]int // a folder with new entries, and the value of made at its last one
}

// MkdirAll creates a folder and those above it, unless they exist.
func (s *Store) MkdirAll(ctx context.Context, dir string) error {
	return s.on(ctx, "create folder", dir, "the folder above it does not exist; check RemotePath", func(full string) error {
		return s.mkdirAll(ctx, full)
	})
}

// mkdirAll lets the many calls that miss one folder at once share the work.
func (s *Store) mkdirAll(ctx context.Context, dir string) error {
	for {
		result := s.folders.making.DoChan(dir, func() (any, error) {
			err := s.mkdirWithParents(ctx, dir)
			return ctx.Err() != nil, err
		})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case r := <-result:
			if cancelled := r.Val.(bool); !cancelled || ctx.Err() != nil {
				return r.Err
			}
		}
	}
}

func (s *Store) mkdirWithParents(ctx context.Context, dir string) error {
	missing, err := s.ensure(ctx, dir)
	if parent := s.parent(dir); missing && parent != dir {
		if err = s.mkdirAll(ctx, parent); err == nil {
			_, err = s.ensure(ctx, dir)
		}
	}
	return err
}

// ensure creates one folder unless it is there, and says whether it may be missing still. In a drop
// folder, a server cannot say that it is.
func (s *Store) ensure(ctx context.Context, dir string) (missing bool, err error) {
	refusal := s.mkdir(ctx, dir)
	if !refused(refusal) {
		return false, refusal
	}
	switch entry, err := s.driver.Stat(ctx, dir); {
	case refused(err):
		return true, refusal
	case err == nil && entry.Kind != Folder:
		return false, fmt.Errorf("%s is a file; move it away, or choose another folder", dir)
	default:
		return false, err
	}
}

func (s *Store) mkdir(ctx context.Context, dir string) error {
	if _, ok := s.driver.(Syncer); !ok {
		return s.driver.Mkdir(ctx, dir)
	}
	// Under the lock, so that nobody can use the folder and sync before it is on the list.
	f := &s.folders
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := s.driver.Mkdir(ctx, dir); err != nil {
		return err
	}
	if f.unsynced == nil {
		f.unsynced = map[string]int{}
	}
	f.made++
	f.unsynced[dir], f.unsynced[s.parent(dir)] = f.made, f.made
	return nil
}

// Sync makes the named files' content and the named folders' entries durable, and with them every
// folder that this Store has created. A path that is gone is passed over. On a server it does nothing.
func (s *Store) Sync(ctx context.Context, paths []string) error {
	syncer, ok := s.driver.(Syncer)
	if !ok {
		return nil
	}
	f := &s.folders
	f.mu.Lock()
	made, created := f.made, maps.Clone(f.unsynced)
	f.mu.Unlock()
	all := make([]string, 0, len(paths)+len(created))
	for _, p := range paths {
		full, err := s.locate(p)
		if err != nil {
			return err
		}
		delete(created, full)
		all = append(all, full)
	}
	for dir := range created {
		all = append(all, dir)
	}
	// Never retried: after a failed sync, a second one can report success for data that is lost.
	if err := syncer.Sync(ctx, all); err != nil {
		return s.describe("sync", s.FullPath(""), noFolder, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.unsynced, func(_ string, at int) bool { return at <= made })
	return nil
}
