package collectfiles

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path"
	"runtime"
	"sync"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/nodes/kit/source"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store/local"
)

// smallFile is the size up to which a download is gathered in memory and written in one go.
const smallFile = 32 << 10

// collector is the node's work in one call.
type collector struct {
	*node
	scan   *source.Scan
	call   *engine.Call
	data   batch.Place
	folder string // LocalFileGroup, clean
	area   *batch.Area
	remote remoteFolders
	// disk bounds the small files being written, since each blocks a thread and they contend for one folder.
	disk    chan struct{}
	buffers sync.Pool
}

func newCollector(n *node, scan *source.Scan) (*collector, error) {
	c := &collector{node: n, scan: scan, call: scan.Call, data: scan.Call.Ledger().Data, disk: make(chan struct{}, min(runtime.GOMAXPROCS(0), 4))}
	c.buffers.New = func() any { return new(bytes.Buffer) }
	folder, err := paths.Clean(n.LocalFileGroup)
	if err != nil {
		return nil, err
	}
	c.folder = paths.ForThisSystem(folder)
	if err := c.findOwnProducts(); err != nil || c.call.DryRun() {
		return c, err
	}
	if err := c.data.MkdirAll(c.call, c.folder); err != nil {
		return nil, err
	}
	c.area, err = paths.StagingFor(c.call, c.data, c.folder, c.folder, "")
	return c, err
}

// touchesRemote reports whether a step may act on the remote file.
func (c *collector) touchesRemote() bool {
	return c.RemotePostProc != leave || c.OnFileError == source.CarryOn && !c.ErrorFolder.IsZero()
}

func (c *collector) Fetch(ctx context.Context, file *source.File) (err error) {
	if c.touchesRemote() && selection.IsRough(file.Entry) {
		if file.Entry, err = selection.Look(ctx, c.scan.At.Store, file.Entry); err != nil {
			return file.Blame(err)
		}
	}
	if err := c.download(ctx, file); err != nil {
		return err
	}
	// A file that was replaced since the listing would be taken now under the old version's size and
	// time, and then again under its own. The download itself checks a tag.
	if (c.RemotePostProc != leave && c.CheckUnchanged || c.Needs(memory.ByVersion)) && !c.SequentialReads && file.Tag == 0 {
		return c.scan.Unchanged(ctx, file)
	}
	return nil
}

func (c *collector) download(ctx context.Context, file *source.File) error {
	fetch := func(w io.Writer) error {
		hash := sha256.New()
		hashed := c.touchesRemote() || c.Needs(memory.ByContent)
		if hashed {
			w = io.MultiWriter(w, hash)
		}
		size, err := c.scan.At.Download(ctx, file.Name, file.Entry, w)
		if file.Fetched = size; hashed && err == nil {
			file.Digest = hex.EncodeToString(hash.Sum(nil))
		}
		return file.Blame(err)
	}
	if file.Size < 0 || file.Size > smallFile {
		return c.stage(file, fetch)
	}
	buffer := c.buffers.Get().(*bytes.Buffer)
	defer c.buffers.Put(buffer)
	buffer.Reset()
	if err := fetch(buffer); err != nil {
		return err
	}
	c.disk <- struct{}{}
	defer func() { <-c.disk }()
	return c.stage(file, func(staged io.Writer) error {
		_, err := staged.Write(buffer.Bytes())
		return err
	})
}

func (c *collector) stage(file *source.File, write func(io.Writer) error) error {
	staged, stagedPath, err := c.area.Create()
	if err != nil {
		return err
	}
	file.Staged = stagedPath
	writer := &local.WriteBehind{File: staged}
	if err = cmp.Or(write(writer), writer.Close()); err == nil && file.Slack == 0 && !file.Modified.IsZero() {
		_ = os.Chtimes(staged.Name(), file.Modified, file.Modified) // a courtesy that not every file system grants
	}
	return err
}

func (c *collector) Drop(file *source.File) {
	if file.Staged != "" {
		c.call.Ledger().Discard(c.area, file.Staged)
	}
}

func (c *collector) Take(file *source.File, info *pins.FileInfo, emit func() (*memory.Ref, error)) error {
	downloaded, err := os.Stat(paths.OnDisk(c.data, file.Staged))
	if err != nil {
		return err
	}
	copyPath, err := c.nameCopy(file)
	if err != nil {
		return err
	}
	onDisk := paths.OnDisk(c.data, copyPath)
	info.FileName, info.FilePath = path.Base(copyPath), onDisk
	info.Open = func(context.Context) (io.ReadCloser, error) { return openCopy(onDisk, downloaded) }
	if c.LogFileInfo {
		c.call.Log().Info("collected", "file", file.Name, "bytes", info.Size)
	}
	mark, err := emit()
	if err != nil {
		c.keepFailedCopy(file, copyPath)
		return err
	}
	if step := c.postProcess(file); step != nil {
		step.Mark = mark
		c.call.Ledger().Add(batch.Source, step)
	}
	return nil
}

func (c *collector) SetAside(file *source.File) error {
	if !c.ErrorFolder.IsZero() {
		c.call.Ledger().Add(batch.Source, c.setAside(file))
	}
	return nil
}

func (c *collector) Plan(file *source.File) string {
	copyPath, err := c.copyPath(file)
	if err != nil {
		return "fail: " + err.Error()
	}
	plan := "download it to /" + copyPath
	if step := c.postProcess(file); step != nil {
		plan += ", then " + step.String()
	}
	return plan
}
