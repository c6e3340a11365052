package local

import (
	"cmp"
	"os"
)

// writeBehindBytes is how much has to be written before another sync starts.
const writeBehindBytes = 8 << 20

// WriteBehind writes to a file and syncs it in the background as it grows, so that a large file's final
// sync is short. Only a real sync achieves that: a hint to the kernel leaves the data in the device's cache.
type WriteBehind struct {
	File *os.File

	unsynced int
	syncing  chan error
}

func (w *WriteBehind) Write(p []byte) (int, error) {
	n, err := w.File.Write(p)
	w.unsynced += n
	select {
	case syncErr := <-w.syncing:
		w.syncing, err = nil, cmp.Or(err, syncErr)
	default:
	}
	if w.unsynced >= writeBehindBytes && w.syncing == nil && err == nil {
		done := make(chan error, 1)
		w.unsynced, w.syncing = 0, done
		go func() { done <- w.File.Sync() }()
	}
	return n, err
}

// Close closes the file, which still needs its final sync. It waits for the sync that is under way,
// because the kernel reports a lost write to one sync only.
func (w *WriteBehind) Close() (err error) {
	if w.syncing != nil {
		err = <-w.syncing
	}
	return cmp.Or(err, w.File.Close())
}
