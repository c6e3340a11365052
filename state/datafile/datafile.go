// Package datafile keeps the small files in a data folder that belong to no single flow, such as accounts
// and alerts. Commands, servers and a cluster's workers may all read and change them at the same time.
// Only their owner can read them.
package datafile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/flowrun/flowrun/state"
)

// Path returns where a data folder keeps the file or folder of this name.
func Path(dataDir string, name ...string) string {
	return filepath.Join(dataDir, ".flowrun", "service", filepath.Join(name...))
}

// Read decodes a JSON file. One that does not exist gives the zero value.
func Read[T any](path string) (value T, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	if err := json.Unmarshal(content, &value); err != nil {
		return value, fmt.Errorf("%s is damaged: %w; restore it from a backup", path, err)
	}
	return value, nil
}

// Update has edit change a JSON file, while no other Update of it runs in any process. If edit
// returns an error, the file stays as it was.
func Update[T any](path string, edit func(*T) error) error {
	unlock, err := Lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	value, err := Read[T](path)
	if err != nil {
		return err
	}
	if err := edit(&value); err != nil {
		return err
	}
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return Replace(path, content)
}

// Lock waits until nobody else has locked a path, which need not exist.
func Lock(path string) (unlock func(), err error) {
	if err := makeFolder(path); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	if err := InheritOwner(lock.Path()); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

// Replace gives a file new content, durably and in one step, so that readers need no lock.
func Replace(path string, content []byte) error {
	if err := makeFolder(path); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, InheritOwner(draft.Name()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return state.SyncDir(filepath.Dir(path))
}

// makeFolder makes the folders that a path lacks.
func makeFolder(path string) error {
	dir := filepath.Dir(path)
	var missing []string
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(at); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, at)
	}
	err := state.MakeDirs(dir, 0o700)
	for _, made := range slices.Backward(missing) {
		err = cmp.Or(err, InheritOwner(made))
	}
	return err
}
