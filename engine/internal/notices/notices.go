// Package notices remembers which failures a flow has told people of, so that a lasting one is told once.
// Each notice is an empty file in the flow's folder: all processes see it, and a full disk still has room for it.
package notices

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// remindAfter is short of a day, so that a daily feed tells of each day's failure.
	remindAfter = 20 * time.Hour
	// lockTimeout keeps a worker that hangs from silencing the others.
	lockTimeout  = time.Minute
	lockInterval = 50 * time.Millisecond

	prefix   = "notice-" // followed by the digests of the owner and of the cause
	lockFile = "notices.lock"
)

// Book is the notices of a flow, as one of its runs sees them.
type Book struct {
	Dir string
	// Owner says whose success ends a failure that is noted now, such as a trigger's.
	Owner string
}

// Once calls send, unless any owner has lately done so for this cause, and reports whether it did. Trouble
// with the folder is ignored here and in [Book.Forget], since a second notice is better than none.
func (b Book) Once(ctx context.Context, cause string, send func() error) (sent bool, err error) {
	lock := flock.New(filepath.Join(b.Dir, lockFile))
	defer lock.Close()
	waiting, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	_, _ = lock.TryLockContext(waiting, lockInterval)

	for _, name := range b.recent() {
		if strings.HasSuffix(name, digest(cause)) {
			return false, nil
		}
	}
	if err := send(); err != nil {
		return false, err
	}
	_ = os.WriteFile(filepath.Join(b.Dir, b.ownPrefix()+digest(cause)), nil, 0o666)
	return true, nil
}

// Forget has the owner's failures told again if they return.
func (b Book) Forget() {
	for _, name := range b.recent() {
		if strings.HasPrefix(name, b.ownPrefix()) {
			_ = os.Remove(filepath.Join(b.Dir, name))
		}
	}
}

// recent returns the names of the notices that need no reminder yet, and removes the others.
func (b Book) recent() (names []string) {
	entries, _ := os.ReadDir(b.Dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) < remindAfter {
			names = append(names, entry.Name())
		} else {
			_ = os.Remove(filepath.Join(b.Dir, entry.Name()))
		}
	}
	return names
}

func (b Book) ownPrefix() string { return prefix + digest(b.Owner) + "-" }

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }
