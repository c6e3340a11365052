package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

const (
	// copiesTable maps each download's path to its copyRecord.
	copiesTable state.Table = "copies"
	// tidiedTable holds, by node, when its records were last compared with the disk.
	tidiedTable state.Table = "copies-tidied"
	day                     = 24 * time.Hour
)

// copyRecord says whose a local copy is. It is stored as its fields with spaces between them.
type copyRecord struct {
	origin      string // a digest of the remote file's URL
	taken, size int64  // taken is 0 if the file failed
	node        string
	// hasOriginal is stored as a + before the size. Format 1 kept no originals.
	hasOriginal bool
}

func (r copyRecord) encode() []byte {
	return []byte(r.origin + " " + strconv.FormatInt(r.taken, 10) + " +" + strconv.FormatInt(r.size, 10) + " " + r.node)
}

func decodeCopy(value []byte) (r copyRecord) {
	if fields := strings.SplitN(string(value), " ", 4); len(fields) == 4 {
		r.origin, r.node, r.hasOriginal = fields[0], fields[3], strings.HasPrefix(fields[2], "+")
		r.taken, _ = strconv.ParseInt(fields[1], 10, 64)
		r.size, _ = strconv.ParseInt(fields[2], 10, 64)
	}
	return r
}

// nameCopy gives a download its name, and stages the record of that. The copy outlives a rollback,
// since a server may hand out a file only once.
func (f *Folder) nameCopy(staged, copyPath, original string, record copyRecord, download fs.FileInfo) (string, error) {
	ledger := f.call.Ledger()
	if _, err := paths.StagingFor(f.call, f.data, f.Path, paths.Dir(copyPath), ""); err != nil {
		return "", pins.BadFile(err)
	}
	err := f.data.Rename(f.call, staged, copyPath, false)
	if errors.Is(err, fs.ErrExist) {
		var owner []byte
		if owner, err = ledger.Get(copiesTable, paths.Key(copyPath)); err != nil {
			return "", err
		}
		if owner != nil && decodeCopy(owner).origin != record.origin {
			copyPath = paths.WithSuffix(copyPath, record.origin)
			f.call.Log().Info("another remote file has this local name, so the download gets a suffix", "file", f.call.File().RelativePath, "path", "/"+copyPath)
			owner, err = ledger.Get(copiesTable, paths.Key(copyPath))
		}
		if err = cmp.Or(err, f.keepDisplaced(copyPath, owner, download)); err == nil {
			err = f.data.Rename(f.call, staged, copyPath, true)
		}
	}
	if err != nil {
		return "", err
	}
	ledger.Set(state.Change{Table: copiesTable, Key: paths.Key(copyPath), Value: record.encode()})
	if f.KeepLocalDays != nil && *f.KeepLocalDays == 0 {
		ledger.Add(batch.Source, &clearCopy{Path: batch.Path(copyPath), Original: batch.Path(original)})
	} else {
		ledger.Sync(f.data, copyPath, record.size)
		ledger.Sync(f.data, paths.Dir(original), 0)
	}
	if f.Irreplaceable {
		err = f.data.Sync(f.call, []string{copyPath, paths.Dir(copyPath)})
	}
	return copyPath, err
}

// keepFailedCopy records a download outside its unit, which is about to be rolled back, so that the
// download of another remote path does not replace it.
func (f *Folder) keepFailedCopy(copyPath string, record copyRecord) {
	record.taken = 0
	if err := f.call.Ledger().WriteNow(state.Change{Table: copiesTable, Key: paths.Key(copyPath), Value: record.encode()}); err != nil {
		f.call.Log().Warn("could not record the download of a failed file", "error", err)
	}
}

// openCopy opens a download, unless a program has changed it in place: its content must not pass for
// that of the source file, which would then be deleted unread.
func openCopy(onDisk, copyPath string, downloaded fs.FileInfo) (io.ReadCloser, error) {
	file, err := os.Open(onDisk)
	if err != nil {
		return nil, err
	}
	now, err := file.Stat()
	if err == nil && (now.Size() != downloaded.Size() || !now.ModTime().Equal(downloaded.ModTime())) {
		err = fmt.Errorf("another program has replaced the download /%s; give this flow a LocalFileGroup of its own", copyPath)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// tidyCopies removes the downloads that are past KeepLocalDays and, once a day, the records of those
// that someone else has taken away.
func (f *Folder) tidyCopies() error {
	ledger, node, now := f.call.Ledger(), f.call.Node(), time.Now()
	if ledger.InUnit() && f.KeepLocalDays == nil {
		return nil
	}
	last, err := ledger.Get(tidiedTable, node)
	lastTidied, _ := strconv.ParseInt(string(last), 10, 64)
	due := now.Sub(time.Unix(lastTidied, 0)).Abs() > day
	if err != nil || !due && f.KeepLocalDays == nil {
		return err
	}
	var changes []state.Change
	if due {
		changes = append(changes, state.Change{Table: tidiedTable, Key: node, Value: strconv.AppendInt(nil, now.Unix(), 10)})
	}
	err = ledger.Scan(copiesTable, "", func(copyPath string, value []byte) bool {
		record := decodeCopy(value)
		expired := f.KeepLocalDays != nil && record.taken != 0 && now.Sub(time.Unix(record.taken, 0)) >= time.Duration(*f.KeepLocalDays*float64(day))
		if record.node == node && (expired || due) && f.clearIf(expired, copyPath, record) {
			changes = append(changes, state.Change{Table: copiesTable, Key: copyPath})
		}
		return f.call.Err() == nil
	})
	if err != nil || len(changes) == 0 {
		return err
	}
	return ledger.WriteNow(changes...)
}

// clearIf removes a copy if it has expired, and reports whether its record can go.
func (f *Folder) clearIf(expired bool, copyPath string, record copyRecord) bool {
	if staged, _ := f.call.Ledger().Get(copiesTable, copyPath); decodeCopy(staged) != record {
		return false // this run has downloaded it again
	}
	onDisk := paths.OnDisk(f.data, copyPath)
	info, err := os.Lstat(onDisk)
	if err == nil && expired && info.Size() == record.size { // otherwise it is someone else's by now
		if err = os.Remove(onDisk); err != nil {
			f.call.Log().Warn("could not remove an old download", "error", err)
		}
	}
	return errors.Is(err, fs.ErrNotExist) || err == nil && expired
}

// clearCopy is the step that removes a download once its commit is published.
type clearCopy struct {
	Path     batch.Path
	Original batch.Path `json:",omitempty"`
}

// NewStep makes an empty step, for engine.NodeType.WithSteps.
func NewStep() batch.Step { return &clearCopy{} }

func (*clearCopy) Kind() string     { return "clear-copy/1" }
func (*clearCopy) Place() string    { return "" }
func (s *clearCopy) String() string { return "remove the download /" + string(s.Path) }

func (s *clearCopy) Do(ctx context.Context, a *batch.Attempt) error {
	for _, file := range []batch.Path{s.Path, s.Original} {
		if file == "" { // format 1 kept no originals
			continue
		}
		if err := a.At.Remove(ctx, string(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		a.Changed(a.At, file.Dir())
	}
	a.Then(state.Change{Table: copiesTable, Key: paths.Key(string(s.Path))})
	return nil
}
