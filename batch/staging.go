package batch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Staged files normally lie in the flow's private folder. Where a rename from there cannot work (a
// server, another file system), they lie in a folder that others use too. Such an area is recorded
// before its first file is made, so that a start can find this flow's leftovers and no one else's.
const areaTable = state.Staging

const (
	tempPrefix = ".flowrun-"
	tempSuffix = ".tmp"
)

// Temporary returns the hidden name, with this distinct part, of a file that no source takes.
func Temporary(distinct string) string { return tempPrefix + distinct + tempSuffix }

// IsTemporary reports whether a file's name is that of some flow's staged file.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, tempPrefix) && strings.HasSuffix(name, tempSuffix)
}

type areaRecord struct {
	Place  string
	Dir    Path
	Prefix string
}

type staging struct {
	mu    sync.Mutex
	areas map[areaRecord]*Area
}

// Area is a folder in which a run stages files. It is safe for concurrent use.
type Area struct {
	At     Place
	record areaRecord
	count  atomic.Int64
	// discarded is set once a file has been removed, and keep once one could not be.
	discarded, keep atomic.Bool
	unreachable     atomic.Bool
}

// MarkUnreachable says that the area's server does not answer, so that [Ledger.Discard] need not wait for it.
func (a *Area) MarkUnreachable() { a.unreachable.Store(true) }

// NewPath returns a hidden path in the area that has not been used.
func (a *Area) NewPath() string {
	return path.Join(string(a.record.Dir), a.record.Prefix+strconv.FormatInt(a.count.Add(1), 10)+tempSuffix)
}

// Discard removes a staged file. If that fails, the next run does it. A server that has not answered is
// not asked again, since a rollback may have thousands of files.
func (l *Ledger) Discard(a *Area, path string) {
	a.discarded.Store(true)
	if a.unreachable.Load() {
		a.keep.Store(true)
		return
	}
	err := a.At.Remove(l.cleanupContext(a.At), path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		a.keep.Store(true)
	}
	if IsOutage(err) {
		a.MarkUnreachable()
	}
}

// Create makes a new file in an area on this machine, and returns it with its path in the area's place.
func (a *Area) Create() (*os.File, string, error) {
	staged := a.NewPath()
	create := func() (*os.File, error) {
		return os.OpenFile(filepath.FromSlash(a.At.FullPath(staged)), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	}
	file, err := create()
	if errors.Is(err, fs.ErrNotExist) {
		if err = a.At.MkdirAll(context.Background(), string(a.record.Dir)); err == nil {
			file, err = create()
		}
	}
	return file, staged, err
}

// Scratch makes a file in the flow's private folder, which the next run clears if its maker does not.
func (l *Ledger) Scratch() (*os.File, string, error) {
	area, err := l.Private()
	if err != nil {
		return nil, "", err
	}
	return area.Create()
}

// Private returns the area in the flow's own folder. It is safe for concurrent use.
func (l *Ledger) Private() (*Area, error) { return l.Area(l.Data, l.Staging) }

// Area returns this run's staging area in a folder. It is safe for concurrent use.
func (l *Ledger) Area(at Place, dir string) (*Area, error) {
	l.staging.mu.Lock()
	defer l.staging.mu.Unlock()
	key := areaRecord{Place: at.Ref, Dir: Path(dir)}
	if area, ok := l.staging.areas[key]; ok {
		return area, nil
	}
	area := &Area{At: at, record: key}
	area.record.Prefix = tempPrefix + strings.ToLower(rand.Text()[:12]) + "-"
	if !l.isPrivate(key) {
		value, _ := json.Marshal(area.record) // strings only
		if err := l.config.State.Write([]state.Change{{Table: areaTable, Key: area.record.Prefix, Value: value}}); err != nil {
			return nil, err
		}
	}
	l.staging.areas[key] = area
	return area, nil
}

// isPrivate reports whether no one else stages in a folder. A flow's partitions share theirs.
func (l *Ledger) isPrivate(a areaRecord) bool {
	return a.Place == "" && string(a.Dir) == l.Staging && l.config.Lease.Of == 0
}

// releaseStaging forgets the areas of a run that left nothing in them.
func (l *Ledger) releaseStaging() {
	var changes []state.Change
	for _, area := range l.staging.areas {
		if l.isPrivate(area.record) || area.keep.Load() {
			continue
		}
		// A power cut must not bring a file back once nothing says where to look for it.
		if !area.discarded.Load() || area.At.Sync(l.ctx, []string{string(area.record.Dir)}) == nil {
			changes = append(changes, state.Change{Table: areaTable, Key: area.record.Prefix})
		}
	}
	_ = l.write(changes) // a record that stays only makes the next run look there
}

// clearStaging removes the files that earlier runs staged and never committed.
func (l *Ledger) clearStaging(journal []*entry) error {
	needed := map[string]bool{}
	for _, e := range journal {
		if step, ok := e.step.(Staged); ok && !e.done {
			needed[path.Base(step.Staged())] = true
		}
	}
	var areas []areaRecord
	if own := (areaRecord{Dir: Path(l.Staging), Prefix: tempPrefix}); l.isPrivate(own) {
		areas = append(areas, own)
	}
	err := l.config.State.Scan(areaTable, "", func(_ string, value []byte) bool {
		var area areaRecord
		if json.Unmarshal(value, &area) == nil && area.Prefix != "" {
			areas = append(areas, area)
		}
		return true
	})
	if err != nil {
		return err
	}
	var cleared []state.Change
	for _, area := range areas {
		if err := l.clearArea(area, needed); err != nil {
			l.config.Log.Warn("could not clear the temporary files of an earlier run; the next run tries again", "error", err)
		} else if area.Prefix != tempPrefix && !isNeeded(area, needed) {
			cleared = append(cleared, state.Change{Table: areaTable, Key: area.Prefix})
		}
	}
	return l.write(cleared)
}

func isNeeded(area areaRecord, needed map[string]bool) bool {
	for name := range needed {
		if strings.HasPrefix(name, area.Prefix) {
			return true
		}
	}
	return false
}

func (l *Ledger) clearArea(area areaRecord, needed map[string]bool) error {
	at, err := l.config.Find(area.Place)
	if err != nil {
		return err
	}
	entries, err := at.List(l.ctx, string(area.Dir))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, fs.ErrPermission) && !l.isPrivate(area): // a drop folder, where no later run could do better
		l.config.Log.Warn("an earlier run may have left temporary files in a folder that cannot be listed; its owner can remove them",
			"folder", at.URL(string(area.Dir)), "names", area.Prefix+"*"+tempSuffix)
		return nil
	case err != nil:
		return err
	}
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool {
		return !strings.HasPrefix(e.Name, area.Prefix) || needed[e.Name]
	})
	// If the lease still holds after the listing, nothing in the listing is a successor's.
	if len(entries) > 0 && l.config.Lease.Epoch != 0 {
		if err := l.config.State.Write(nil); err != nil {
			return err
		}
	}
	err = Each(len(entries), at.Concurrency(), func(i int) error {
		if err := at.Remove(l.ctx, path.Join(string(area.Dir), entries[i].Name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil || l.isPrivate(area) { // every run looks there anyway
		return err
	}
	return at.Sync(l.ctx, []string{string(area.Dir)}) // also for what the earlier run removed itself
}

// cleanupContext returns a context for tidying up. It outlives the run's where no server can keep it waiting.
func (l *Ledger) cleanupContext(at Place) context.Context {
	if at.Location().TransferProtocol == store.Local {
		return context.WithoutCancel(l.ctx)
	}
	return l.ctx
}
