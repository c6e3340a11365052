package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// What a flow's folder holds.
const (
	nameFile      = "name"        // the flow's name as written
	sealFile      = "seal"        // see seal
	stagedFile    = "large-write" // see stagedWrite
	migratingFile = "migrating"   // see disk.migrate
	badgerFolder  = "db"          // the keys and values
	storeLockFile = "store.lock"  // held by whoever has Badger open
	ownerLockFile = "owner.lock"  // held while the flow runs
	pidFile       = "owner.pid"
	socketFile    = "owner.sock"    // see server
	requestsFile  = "requests.sock" // see LazyStore.Answer
)

// Dir returns the folder of a flow's state. Only [Own] may create it: a folder without its content
// counts as damaged.
func Dir(dataDir, flow string) string {
	const longest = 40
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(flow))
	hash := sha256.Sum256([]byte(flow))
	return filepath.Join(flowsDir(dataDir), fmt.Sprintf("%.*s-%x", longest, readable, hash[:8]))
}

// ClusterDir returns the folder in which a cluster keeps its own files.
func ClusterDir(dataDir string) string { return filepath.Join(dataDir, ".flowrun", "cluster") }

// CreateSynced creates an empty file, and the folders above it, durably.
func CreateSynced(path string) error {
	if err := MakeDirs(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return errors.Join(writeSynced(path, nil), SyncDir(filepath.Dir(path)))
}

func flowsDir(dataDir string) string { return filepath.Join(dataDir, ".flowrun", "flows") }

// Flows returns, in order, the names of the flows that have state in a data folder.
func Flows(dataDir string) ([]string, error) {
	entries, err := os.ReadDir(flowsDir(dataDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		dir := filepath.Join(flowsDir(dataDir), entry.Name())
		name, err := os.ReadFile(filepath.Join(dir, nameFile))
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w; run as the user who runs the flows", err)
		}
		if err == nil && Dir(dataDir, string(name)) == dir { // not a copy, nor a folder in the making
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return names, nil
}

// createFolder makes a flow's folder appear whole, so that an empty one can only be damage.
func createFolder(dir, flow string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := MakeDirs(parent, 0o777); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(parent, ".new-") // mode 0700
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	err = errors.Join(
		writeSynced(filepath.Join(draft, nameFile), []byte(flow)),
		writeSynced(filepath.Join(draft, sealFile), seal{}.encode()),
		os.Mkdir(filepath.Join(draft, badgerFolder), 0o700),
		SyncDir(draft),
	)
	if err != nil {
		return err
	}
	if err := os.Rename(draft, dir); err != nil {
		if _, statErr := os.Stat(dir); statErr != nil { // otherwise another process was faster
			return err
		}
	}
	return SyncDir(parent)
}

// MakeDirs is os.MkdirAll with each new folder synced to its parent. The mode is for the last folder alone.
func MakeDirs(dir string, mode fs.FileMode) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := MakeDirs(parent, 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncDir(parent)
}

func writeSynced(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

// SyncDir makes the names in a folder durable.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// spaceReserve is what Badger may write on its own, as it flushes and merges tables.
const spaceReserve = 32 << 20

func freeSpace(dir string) (uint64, error) {
	free, _, err := DiskSpace(dir)
	return free, err
}

// checkSpace comes before any write, because Badger writes to mapped files, where a full disk
// kills the process.
func checkSpace(free func(dir string) (uint64, error), dir string, need uint64) error {
	if have, err := free(dir); err == nil && have < need { // not every file system can tell
		return fmt.Errorf("%w: the state in %s needs %d MiB and %d MiB are free; make room and run again", ErrDiskFull, dir, need>>20, have>>20)
	}
	return nil
}
