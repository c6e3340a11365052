package versions

import (
	"cmp"
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"
)

const scanInterval = time.Second

// Watch keeps the versions that arrive on disk, until stop is called. It works in the background,
// so that a start does not wait for hundreds of files to be synced.
func (f Folder) Watch(log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		w := watcher{Folder: f, kept: map[string]fs.FileInfo{}}
		for failing := false; ctx.Err() == nil; {
			err := w.scan(ctx)
			if err != nil && !failing {
				log.Error("a flow's version cannot be kept", "error", err)
			}
			failing = err != nil
			select {
			case <-ctx.Done():
			case <-time.After(scanInterval):
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

type watcher struct {
	Folder
	kept map[string]fs.FileInfo // each file as it was when it was last kept
}

func (w *watcher) scan(ctx context.Context) (failure error) {
	entries, err := os.ReadDir(w.FlowDir)
	if err != nil {
		return nil // the scheduler says so, and no file is taken for removed
	}
	for _, entry := range entries {
		if _, known := w.kept[entry.Name()]; !known && isFlowFile(entry.Name()) {
			w.kept[entry.Name()] = nil
		}
	}
	for name, was := range w.kept {
		now, _ := os.Stat(filepath.Join(w.FlowDir, name)) // nil when it is gone
		if ctx.Err() != nil || !mayHaveChanged(was, now) {
			continue
		}
		if err := w.locked(name, func() error { return w.keep(name, onDisk) }); err != nil {
			failure = cmp.Or(failure, err)
		} else if now == nil {
			delete(w.kept, name)
		} else {
			w.kept[name] = now
		}
	}
	return failure
}

func mayHaveChanged(was, now fs.FileInfo) bool {
	if was == nil || now == nil {
		return was != now
	}
	return !os.SameFile(was, now) || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime()) ||
		time.Since(now.ModTime()).Abs() < 3*scanInterval // a coarse clock may hide a second change
}
