package backup

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/datafile"
)

// Backup is a backup that has been opened.
type Backup struct {
	states map[string]*zip.File   // by flow
	files  map[string][]*zip.File // by their serviceUnit
}

// Open reads a backup's table of contents.
func Open(from io.ReaderAt, size int64) (*Backup, error) {
	archive, err := zip.NewReader(from, size)
	if err != nil {
		return nil, fmt.Errorf("this is no backup, or one that is cut short (%w); give a file that `flowrun backup` has written", err)
	}
	b := &Backup{states: map[string]*zip.File{}, files: map[string][]*zip.File{}}
	for _, file := range archive.File {
		if escaped, ok := strings.CutPrefix(file.Name, statePrefix); ok && strings.HasSuffix(escaped, stateSuffix) {
			name, _ := url.QueryUnescape(strings.TrimSuffix(escaped, stateSuffix)) // the export has the name too
			b.states[name] = file
		} else if unit := serviceUnit(strings.TrimPrefix(file.Name, filesPrefix)); unit != "" && file.Mode().IsRegular() {
			b.files[unit] = append(b.files[unit], file)
		}
	}
	if len(b.states) == 0 {
		return nil, errors.New("this archive has no flow's state; give a file that `flowrun backup` has written")
	}
	return b, nil
}

// Restored says what has become of one flow of a backup.
type Restored struct {
	Flow string
	// Saved is when the backup of the flow was made. It is zero unless the flow has been restored.
	Saved time.Time `json:",omitzero"`
	// Kept says that the flow has sound state of its own, which has stayed.
	Kept  bool   `json:",omitzero"`
	Error string `json:",omitempty"`
}

// Restore puts back the state of the named flows, or of all. Without replace, it keeps state that is sound.
func (b *Backup) Restore(to Site, names []string, replace bool) (results []Restored, err error) {
	all := slices.Sorted(maps.Keys(b.states))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if b.states[name] == nil {
			return nil, fmt.Errorf("in the backup: %s", flows.Unknown("flow", name, all))
		}
	}
	for _, name := range names {
		result := Restored{Flow: name}
		switch err := to.restore(b.states[name], replace); {
		case errors.Is(err, state.ErrHasState):
			result.Kept = true
		case err != nil:
			result.Error = err.Error()
		default:
			result.Saved = b.states[name].Modified
		}
		results = append(results, result)
	}
	return results, nil
}

func (s Site) restore(file *zip.File, replace bool) error {
	in, err := file.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	exported, err := state.ReadExport(in)
	if err == nil {
		_, err = io.Copy(io.Discard, in) // the checksum is compared at the end
	}
	if err != nil {
		return fmt.Errorf("cannot read it from the backup: %w", err)
	}
	if s.Shared != nil {
		return s.Shared.Import(exported, replace)
	}
	return state.Restore(s.DataDir, exported, replace)
}

// RestoreServiceFiles puts back those of the service's files and folders that the data folder lacks, and
// returns their paths. It replaces none, since that would bring back removed accounts and cut the audit log.
func (b *Backup) RestoreServiceFiles(dataDir string) (restored []string, err error) {
	for _, unit := range slices.Sorted(maps.Keys(b.files)) {
		if _, err := os.Stat(filepath.Join(dataDir, unit)); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		for _, file := range b.files[unit] {
			if err := restoreFile(file, dataDir); err != nil {
				return restored, fmt.Errorf("cannot restore %s: %w", unit, err)
			}
		}
		restored = append(restored, unit)
	}
	return restored, nil
}

func restoreFile(file *zip.File, dataDir string) error {
	local, err := filepath.Localize(strings.TrimPrefix(file.Name, filesPrefix))
	if err != nil {
		return err
	}
	in, err := file.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	content, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	return datafile.Replace(filepath.Join(dataDir, local), content)
}
