package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Why a store cannot be opened or written; test for them with errors.Is.
var (
	ErrRunning     = errors.New("already running")
	ErrNoState     = errors.New("no state")
	ErrDamaged     = errors.New("damaged")
	ErrNewerFormat = errors.New("written by a newer flowrun")
	ErrDiskFull    = errors.New("the disk is nearly full")
	ErrOwnerLeft   = errors.New("the flow stopped while its state was in use")
)

// MaxKeySize is the limit, in bytes, for a table's name and a key together.
const MaxKeySize = 60_000

const (
	lockPatience = 10 * time.Second
	lockRetry    = 5 * time.Millisecond
)

// Store is one flow's state: a Backend, with typed access to host keys and history.
type Store struct {
	Backend
	served bool // by the owner, in another Store
	// activePartitions returns the numbers of the partitions in which a run can be under way.
	activePartitions func() (map[int]bool, error)
	retention        retention
	recordingEnds    sync.Mutex
}

// New returns a Store over any Backend.
func New(b Backend) *Store {
	return NewShared(b, func() (map[int]bool, error) { return map[int]bool{0: true}, nil })
}

// NewShared is New for [Shared.Visit]. ActivePartitions returns the numbers of the partitions that are leased.
func NewShared(b Backend, activePartitions func() (map[int]bool, error)) *Store {
	return &Store{Backend: b, activePartitions: activePartitions, retention: retention{runs: KeepRuns, idleRuns: KeepIdleRuns, receipts: KeepReceipts}}
}

func noneActive() (map[int]bool, error) { return nil, nil }

// Owned reports whether this Store came from [Visit] and is served by the running flow.
func (s *Store) Owned() bool { return s.served }

// Own opens a flow's state in order to run the flow, and creates it if need be. While the Store is
// open it serves visitors, and another Own, in any process, fails with [ErrRunning].
func Own(dataDir, flow string) (store *Store, err error) {
	dir, h := Dir(dataDir, flow), &diskStore{}
	if err = h.claim(dir, flow); err == nil {
		store, err = h.openAsOwner(dir, flow, func() {})
	}
	if err != nil {
		h.Close()
	}
	return store, err
}

// openAsOwner opens the store for its owner, and serves visitors. One that needs the store to itself has release called.
func (h *diskStore) openAsOwner(dir, flow string, release func()) (*Store, error) {
	lock := flock.New(filepath.Join(dir, storeLockFile))
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the state of flow %q is in use by a command such as `flowrun runs` or `flowrun backup`; let that command finish and try again", flow)
	} else if err != nil {
		return nil, lockError(dir, err)
	}
	if err := h.open(dir, lock); err != nil {
		return nil, err
	}
	store := New(h)
	if err := store.recordEndedRuns(nil); err != nil {
		return nil, err
	}
	// A file system without sockets keeps visitors out while the flow runs, but need not stop the flow.
	if server, err := serve(dir, h.disk, release); err == nil {
		h.onClose(server.close)
	}
	return store, nil
}

// Visit opens a flow's state to look at it or edit it: through the flow's owner while there is one,
// and otherwise directly. It fails with [ErrNoState] when the flow has never run.
func Visit(dataDir, flow string) (*Store, error) {
	dir := Dir(dataDir, flow)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("flow %q has %w in %s; run it first, or check its Name and --data", flow, ErrNoState, dataDir)
	}
	if sealed, err := readSeal(dir); err == nil && sealed.format < formatVersion {
		// Opening the state migrates it, which must not happen under an older flowrun's feet.
		owner := flock.New(filepath.Join(dir, ownerLockFile))
		if locked, err := owner.TryLock(); err == nil && !locked {
			return nil, fmt.Errorf("flow %q is being run by an older flowrun; use that one for this command, or restart the flow with this one", flow)
		}
		defer owner.Unlock() //nolint:errcheck // the lock also ends with the process
	}
	lock := flock.New(filepath.Join(dir, storeLockFile))
	for start := time.Now(); time.Since(start) < lockPatience; time.Sleep(lockRetry) {
		locked, err := lock.TryLock()
		if err != nil {
			return nil, lockError(dir, err)
		}
		if locked {
			h := &diskStore{}
			if err := h.open(dir, lock); err != nil {
				h.Close()
				return nil, err
			}
			return NewShared(h, noneActive), nil
		}
		// Whoever holds the lock may be a visitor, or an owner that is just starting or stopping.
		if client, err := dial(dir); err == nil {
			store := New(client)
			store.served = true
			return store, nil
		} else if errors.Is(err, ErrNewerFormat) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the state of flow %q is held by another process, which does not answer; try again when it has ended", flow)
}

// diskStore is a store on disk with everything that was taken to open it.
type diskStore struct {
	*disk
	releases []func() error
	closing  sync.Once
}

func (h *diskStore) onClose(release func() error) { h.releases = append(h.releases, release) }

// claim takes the lock that only owners touch, so that a visitor never looks like a second owner.
func (h *diskStore) claim(dir, flow string) error {
	if err := createFolder(dir, flow); err != nil {
		return fmt.Errorf("cannot create the state of flow %q: %w; give --data a folder that you can write to", flow, err)
	}
	lock, pidPath := flock.New(filepath.Join(dir, ownerLockFile)), filepath.Join(dir, pidFile)
	if locked, err := lock.TryLock(); err != nil {
		return lockError(dir, err)
	} else if !locked {
		return fmt.Errorf("flow %q is %w in %s; stop that one first, or give this one another Name or --data folder", flow, ErrRunning, ownerProcess(pidPath))
	}
	h.onClose(lock.Unlock)
	if err := checkSpace(freeSpace, dir, spaceReserve); err != nil {
		return err
	}
	if err := os.WriteFile(pidPath, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return lockError(dir, err)
	}
	h.onClose(func() error { return os.Remove(pidPath) })
	return nil
}

func ownerProcess(pidPath string) string {
	for range 10 { // the owner writes its id just after it has the lock
		if pid, _ := os.ReadFile(pidPath); len(pid) > 0 {
			return "process " + string(pid)
		}
		time.Sleep(lockRetry)
	}
	return "another process"
}

func (h *diskStore) open(dir string, lock *flock.Flock) (err error) {
	h.onClose(lock.Unlock)
	if h.disk, err = openDisk(dir); err == nil {
		h.onClose(h.disk.Close)
	}
	return err
}

func (h *diskStore) Close() (err error) {
	h.closing.Do(func() {
		for i := len(h.releases) - 1; i >= 0; i-- {
			err = errors.Join(err, h.releases[i]())
		}
	})
	return err
}

func lockError(dir string, err error) error {
	return fmt.Errorf("cannot lock the state in %s: %w; run as the user who owns that folder", dir, err)
}

// CheckKeys refuses a write with a key beyond MaxKeySize, as every Backend has to.
func CheckKeys(changes []Change) error {
	for _, c := range changes {
		if size := len(c.Table) + len(c.Key); size > MaxKeySize {
			return fmt.Errorf("a key of %d bytes in the table %s is beyond the limit of %d", size, c.Table, MaxKeySize)
		}
	}
	return nil
}
