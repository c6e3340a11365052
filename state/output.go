package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// DeliveredRejects returns the outputs with rejected rows that are neither pending nor given up.
func (r Receipt) DeliveredRejects() []string {
	return slices.DeleteFunc(slices.Clone(r.Rejects), func(output string) bool { return !slices.Contains(r.Outputs, output) })
}

// ErrNotLocal is the kind of error for an output that is no file on this machine, or is one no longer.
var ErrNotLocal = errors.New("is no file on this machine")

// OpenOutput opens an output as a receipt names it, if it is in the data folder or in a Local one. It has
// whatever content the name has now. A link is not followed, since an output's reader may have put it there.
func OpenOutput(dataDir, output string) (*os.File, error) {
	dir, name := dataDir, strings.TrimPrefix(output, "/")
	if at, err := url.Parse(output); err == nil && at.Scheme == "file" {
		if filepath.VolumeName(strings.TrimPrefix(at.Path, "/")) != "" {
			at.Path = at.Path[1:]
		}
		dir, name = at.Path, ""
	} else if name == output {
		return nil, fmt.Errorf("%s %w; get it from where it was delivered", output, ErrNotLocal)
	}
	dir, name = filepath.Split(filepath.Join(dir, filepath.FromSlash(name)))
	if info, err := os.Lstat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s %w; it is a table, or has been taken away", output, ErrNotLocal)
	}
	return os.OpenInRoot(cmp.Or(dir, "."), name)
}
