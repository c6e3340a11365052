package pool

import (
	"context"
	"strings"
	"sync"
)

// NameLocks lets renames to one name take turns, on a protocol where they have to look whether it is free.
// Names that differ only in case count as one. The zero value is ready for use.
type NameLocks struct{ locked sync.Map }

// Lock waits for the name, and returns the function that frees it.
func (n *NameLocks) Lock(ctx context.Context, name string) (unlock func(), err error) {
	key, freed := strings.ToLower(name), make(chan struct{})
	for {
		other, taken := n.locked.LoadOrStore(key, freed)
		if !taken {
			return func() {
				n.locked.Delete(key)
				close(freed)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
