package local

import (
	"context"
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"
)

// parallelSyncs is how many syncs wait at once, so that the file system can flush them together.
const parallelSyncs = 32

func (*driver) Sync(ctx context.Context, paths []string) error {
	paths, err := syncInBulk(paths)
	if err != nil {
		return err
	}
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(parallelSyncs)
	for _, path := range paths {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error {
			if err := syncPath(path); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
