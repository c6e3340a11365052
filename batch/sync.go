package batch

import (
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/store"
)

// sync makes files and folders durable. The first time in a run, it also syncs the folders above
// them in their place: a run that created one of those may have ended before it could.
func (l *Ledger) sync(paths []placedPath) error {
	byStore := map[*store.Store][]string{}
	seen := make(map[placedPath]bool, len(paths))
	add := func(p placedPath) {
		if !seen[p] {
			seen[p] = true
			byStore[p.store] = append(byStore[p.store], p.path)
		}
	}
	above := map[placedPath]bool{}
	for _, p := range paths {
		add(p)
		for filepath.IsLocal(p.path) && p.store.Location().TransferProtocol == store.Local {
			p.path = Path(p.path).Dir()
			if above[p] {
				break
			}
			above[p] = true
			if _, done := l.syncedAbove.Load(p); !done {
				add(p)
			}
		}
	}
	var syncs errgroup.Group
	for at, paths := range byStore {
		syncs.Go(func() error { return at.Sync(l.ctx, paths) })
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	for p := range above {
		l.syncedAbove.Store(p, true)
	}
	return nil
}
