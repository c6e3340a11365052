package placement

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// register is the names that a run's outputs and copies have claimed.
type register struct {
	claimed     map[[16]byte]bool // digests, since a run may have a million
	realFolders map[string]string
	suffixes    int
}

// Suffix returns a suffix for a [Target] that no other of the run has.
func Suffix(c *engine.Call) string {
	names := engine.PerRun[register](c)
	names.suffixes++
	return expr.Timestamp(c.Names().Time) + "-" + strconv.Itoa(names.suffixes)
}

// Claim reserves the name for the rest of the run, or until release is called. Steps run side by side, so
// a clash between two files of one run is settled here: the later one fails, is not wanted or gets a
// suffix, and never replaces the earlier.
func (t *Target) Claim(c *engine.Call, at batch.Place) (wanted bool, release func(), err error) {
	names := engine.PerRun[register](c)
	if names.claimed == nil {
		names.claimed, names.realFolders = map[[16]byte]bool{}, map[string]string{}
	}
	t.At, t.Suffix = at.Ref, Suffix(c)
	key := names.key(at, string(t.Path))
	switch {
	case !names.claimed[key]:
		names.claimed[key] = true
		return true, func() { delete(names.claimed, key) }, nil
	case t.IfExists == Fail:
		return false, nil, fmt.Errorf("this run has already written %s, and IfExists is Fail; put a token such as %%BASENAME%% or %%RELDIR%% into the name, "+
			"or choose KeepBoth", at.URL(string(t.Path)))
	case t.IfExists == Skip:
		c.Log().Info("skipping a file, because this run has already written its name", "path", at.URL(string(t.Path)))
		return false, nil, nil
	}
	t.addSuffix(c.Log(), at)
	return true, func() {}, nil
}

// key is the same for two spellings of one name. Two accounts on a server may each have a root of their own,
// and one address may be another server behind each jump host.
func (r *register) key(at batch.Place, name string) [16]byte {
	var address string
	if l := at.Location(); l.TransferProtocol == store.Local {
		folder, base := filepath.Split(paths.OnDisk(at, name))
		address = r.realFolder(filepath.Clean(folder)) + "/" + base
	} else {
		address = l.Place().UserName + "\x00" + l.Place().JumpHost + "\x00" + at.URL(name)
	}
	sum := sha256.Sum256([]byte(paths.Key(address)))
	return [16]byte(sum[:])
}

// realFolder follows the links in as much of a local folder's path as exists.
func (r *register) realFolder(folder string) string {
	resolved, known := r.realFolders[folder]
	if known {
		return resolved
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if parent := filepath.Dir(folder); err != nil && parent != folder {
		resolved = filepath.Join(r.realFolder(parent), filepath.Base(folder))
	}
	r.realFolders[folder] = resolved
	return resolved
}
