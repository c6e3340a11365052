package paths

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
)

// stagingAreas remembers, for one run, where the files for each folder are staged.
type stagingAreas map[stagingKey]*batch.Area

type stagingKey struct{ ref, root, dir, staging string }

// StagingFor returns the area from which a rename can put files into dir. Root is the part of dir
// that the flow spells out, and no link may lead the rest out of it. Staging is the folder that
// the user wants used, if any. All three are clean paths in at.
func StagingFor(c *engine.Call, at batch.Place, root, dir, staging string) (*batch.Area, error) {
	if at.Location().TransferProtocol != store.Local {
		return c.Ledger().Area(at, cmp.Or(staging, root))
	}
	known, key := engine.PerRunMap[stagingAreas](c), stagingKey{at.Ref, root, dir, staging}
	if area, ok := known[key]; ok {
		return area, nil
	}
	area, err := stagingOnThisMachine(c.Ledger(), at, key)
	if err != nil {
		return nil, err
	}
	known[key] = area
	return area, nil
}

func stagingOnThisMachine(ledger *batch.Ledger, at batch.Place, to stagingKey) (*batch.Area, error) {
	if err := confined(OnDisk(at, to.root), strings.TrimPrefix(strings.TrimPrefix(to.dir, to.root), "/")); err != nil {
		return nil, err
	}
	existing := nearestExisting(at, to.dir)
	if existing != to.dir { // a file in the way would stop the publish, and with it the flow
		next, _, _ := strings.Cut(strings.TrimPrefix(to.dir[len(existing):], "/"), "/")
		missing := filepath.Join(OnDisk(at, existing), next)
		if info, err := os.Stat(missing); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is a file; move it away, or choose another folder", missing)
		}
	}
	canRenameFrom := func(dir string) bool {
		return local.SameFileSystem(OnDisk(at, nearestExisting(at, dir)), OnDisk(at, existing))
	}
	switch {
	case to.staging != "" && existing != "" && !canRenameFrom(to.staging):
		return nil, fmt.Errorf("StagingFolder %s is not on the file system of %s, so files cannot be renamed into place; choose one that is",
			OnDisk(at, to.staging), OnDisk(at, to.dir))
	case to.staging != "":
		return ledger.Area(at, to.staging)
	case at.Ref == "" && canRenameFrom(ledger.Staging):
		return ledger.Private()
	}
	return ledger.Area(at, existing)
}

// confined checks that following dir from root never leaves root.
func confined(root, dir string) error {
	if dir == "" {
		return nil
	}
	opened, err := os.OpenRoot(root)
	if err == nil {
		defer opened.Close()
		_, err = opened.Stat(filepath.FromSlash(dir))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write to %s in %s: %w; remove what is in the way, such as a link that leads out of the folder", dir, root, err)
	}
	return nil
}

func nearestExisting(at batch.Place, dir string) string {
	for dir != "" {
		if info, err := os.Stat(OnDisk(at, dir)); err == nil && info.IsDir() {
			break
		}
		dir = Dir(dir)
	}
	return dir
}

// OnDisk returns the operating system's path of p in a place on this machine.
func OnDisk(at batch.Place, p string) string { return filepath.FromSlash(at.FullPath(p)) }

// Dir returns the folder of a path, which is empty for a bare name.
func Dir(p string) string { return batch.Path(p).Dir() }
