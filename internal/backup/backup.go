// Package backup writes all that a data folder or a cluster remembers to one file, and puts it back.
// Flows may run meanwhile.
//
// A backup is a ZIP archive. It has an export of each flow's state under state/, and the service's own
// files under files/, by their paths in the data folder.
package backup

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/flowrun/flowrun/state"
)

const (
	statePrefix, stateSuffix = "state/", ".jsonl"
	filesPrefix              = "files/"
)

// Site is where the state is kept.
type Site struct {
	DataDir string
	// Shared is the cluster's state, or nil.
	Shared state.Shared
}

// Saved is one flow in a backup.
type Saved struct {
	Flow    string
	Records int
	// Error says why the backup lacks the flow.
	Error string `json:",omitempty"`
}

// Write writes a backup of every flow and, with serviceFiles, of the accounts, the audit log and the
// like. A flow whose state cannot be read is left out, and does not cost the others their backup.
func (s Site) Write(to io.Writer, serviceFiles bool) (saved []Saved, err error) {
	names, err := s.flows()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is %w in %s, and so nothing to back up; check --data, or --state for a cluster", state.ErrNoState, s.DataDir)
	}
	// Each export goes here first: that is quick, so it does not keep its flow waiting, and it can be repeated.
	scratch, err := os.CreateTemp("", "flowrun-backup-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	archive := zip.NewWriter(to)
	for _, name := range names {
		records, size, err := s.exportPatiently(name, scratch)
		if err != nil {
			saved = append(saved, Saved{Flow: name, Error: err.Error()})
			continue
		}
		if err := add(archive, statePrefix+url.QueryEscape(name)+stateSuffix, io.NewSectionReader(scratch, 0, size)); err != nil {
			return nil, err
		}
		saved = append(saved, Saved{Flow: name, Records: records})
	}
	if serviceFiles {
		err = s.addServiceFiles(archive)
	}
	return saved, errors.Join(err, archive.Close())
}

func (s Site) flows() ([]string, error) {
	if s.Shared != nil {
		return s.Shared.Flows()
	}
	return state.Flows(s.DataDir)
}

// exportPatiently starts again when the flow's run ends, and takes the state from under the export.
func (s Site) exportPatiently(flow string, to *os.File) (records int, size int64, err error) {
	const attempts = 5
	for range attempts {
		out := io.NewOffsetWriter(to, 0)
		records, err = s.export(flow, out)
		size, _ = out.Seek(0, io.SeekCurrent) // it cannot fail
		if !errors.Is(err, state.ErrOwnerLeft) {
			break
		}
	}
	return records, size, err
}

func (s Site) export(flow string, to io.Writer) (records int, err error) {
	if s.Shared != nil {
		return s.Shared.Visit(flow).Export(flow, to)
	}
	visited, err := state.Visit(s.DataDir, flow)
	if err != nil {
		return 0, err
	}
	defer visited.Close()
	return visited.Export(flow, to)
}

func (s Site) addServiceFiles(archive *zip.Writer) error {
	data := os.DirFS(s.DataDir)
	return fs.WalkDir(data, ".flowrun", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // removed meanwhile
			return nil
		case err != nil:
			return err
		case entry.IsDir() && !mayHoldServiceFiles(path):
			return fs.SkipDir
		case !entry.Type().IsRegular() || serviceUnit(path) == "":
			return nil
		}
		file, err := os.Open(filepath.Join(s.DataDir, path))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		defer file.Close()
		return add(archive, filesPrefix+path, file)
	})
}

func add(archive *zip.Writer, name string, content io.Reader) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
	header.SetMode(0o600)
	out, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(out, content)
	}
	return err
}
